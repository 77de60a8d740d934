import numpy as np
import pytest

from intima_engine.model import likelihood

BINNING = likelihood.Binning(-20.0, 20.0, 2.0)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_levels_fall_in_their_bins_and_outliers_in_the_end_ones():
    levels = np.array([[-99, -19.5, -0.1, 0.1, 19.9, 99]], np.float32)
    assert BINNING.of(levels).tolist() == [[0, 0, 9, 10, 19, 19]]


def test_a_column_blends_the_strips_that_a_strip_centred_on_it_overlaps():
    strip_of_column, blend = likelihood.strip_layout(12, 4.0)
    assert strip_of_column.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    np.testing.assert_allclose(blend[[0, 3, 6]], [[1, 0, 0], [0.625, 0.375, 0], [0, 0.875, 0.125]])


def test_each_sample_is_counted_in_one_tissue(random):
    bins = random.integers(0, 20, (6, 30)).astype(np.uint16)
    borders = np.sort(random.integers(-5, 36, (4, 6)), axis=0)
    strips, fast, slow = np.arange(6) // 3, np.zeros((2, 3, 20)), np.zeros((2, 3, 20))
    likelihood.count_tissues(bins, borders * 1.0, strips, fast)
    for (column, row), level in np.ndenumerate(bins):
        for tissue in range(3):
            inside = borders[tissue, column] <= row < borders[tissue + 1, column]
            slow[strips[column], tissue, level] += inside
    np.testing.assert_array_equal(fast, slow)


def test_tissue_weights_are_three_steps_of_em_pulled_back_to_the_expected(random):
    densities, counts = random.random((1, 3, 20)), random.integers(0, 9, (1, 3, 20)) * 1.0
    slow = expected = random.dirichlet(np.ones(3), 3)
    for _ in range(3):
        shares = slow[:, :, None] * densities[0]
        slow = (shares / shares.sum(axis=1, keepdims=True) * counts[0, :, None]).sum(axis=2)
        slow /= slow.sum(axis=1, keepdims=True)
    fast = likelihood.tissue_weights(densities, counts, expected, 0.4)[0]
    np.testing.assert_allclose(fast, 0.4 * slow + 0.6 * expected)


def test_the_tables_give_equation_twelve_up_to_a_constant(random):
    bins = random.integers(0, 20, (1, 30)).astype(np.uint16)
    logs = random.normal(size=(1, 3, 20)).astype(np.float32)
    costs = np.empty((2, 1, 30), np.float32)
    for curve in range(2):
        likelihood.curve_costs(bins, logs, curve, 1.0, np.inf, costs[curve])

    def slow(li, ma):
        """A curve runs through the middle of its row, which is half one tissue, half the other."""
        rows = np.arange(30)
        halves = [(rows >= li + n).astype(int) + (rows >= ma + n) for n in (0, 1)]
        return -np.mean([logs[0, tissues, bins[0]].sum() for tissues in halves])

    gaps = [
        costs[0, 0, li] + costs[1, 0, ma] - slow(li, ma) for li, ma in ((2, 9), (11, 12), (7, 28))
    ]
    assert np.ptp(gaps) < 1e-4
