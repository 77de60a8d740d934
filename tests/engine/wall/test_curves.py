from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_engine.wall import curves

CURVE = np.random.default_rng(0).normal(size=30)
flags = st.lists(st.booleans(), min_size=30, max_size=30).map(np.array)


def test_smoothing_keeps_a_polynomial_of_its_degree_to_the_very_ends():
    parabola = np.linspace(-1, 2, 30) ** 2
    np.testing.assert_allclose(curves.smooth(parabola, 3.0, curves.PARABOLA), parabola, atol=1e-9)


@pytest.mark.parametrize("degree", [curves.LINE, curves.PARABOLA])
@pytest.mark.parametrize("width", [1.0, 2.5, 9.0])
def test_smoothing_is_a_weighted_fit_about_each_column(width, degree):
    for column, fast in enumerate(curves.smooth(CURVE, width, degree)):
        distance = (np.arange(30) - column) / width
        root_weight = np.exp(-(distance**2) / 4) * (np.abs(distance) <= curves.WINDOW_SDS)
        assert fast == pytest.approx(np.polyfit(distance, CURVE, degree, w=root_weight)[-1])


@given(flags.filter(np.any))
def test_a_bridge_is_linear_interpolation(seen):
    slow = np.interp(np.arange(30), np.flatnonzero(seen), CURVE[seen])
    np.testing.assert_allclose(curves.bridge(CURVE, seen, 0), slow, atol=1e-12)


def test_a_bridge_carries_a_line_on_beyond_its_ends():
    line, seen = np.arange(30) * 0.3, np.abs(np.arange(30) - 15) < 6
    np.testing.assert_allclose(curves.bridge(line * seen, seen, 5), line, atol=1e-12)


@given(flags, st.integers(1, 5), st.integers(0, 2))
def test_runs_are_the_long_stretches_once_small_gaps_are_filled(marked, shortest, widest_gap):
    filled, where = marked.copy(), np.flatnonzero(marked)
    for left, right in zip(where, where[1:], strict=False):  # noqa: RUF007
        filled[left:right] |= right - left - 1 <= widest_gap
    stretches = [list(group) for key, group in groupby(range(30), filled.__getitem__) if key]
    slow = [[stretch[0], stretch[-1] + 1] for stretch in stretches if len(stretch) >= shortest]
    assert curves.runs(marked, shortest, widest_gap).tolist() == slow
    if not widest_gap:
        kept = [x for start, stop in slow for x in range(start, stop)]
        assert np.flatnonzero(curves.in_runs(marked, shortest)).tolist() == kept


@given(flags, st.sampled_from([0.0, 0.2, 0.68, 1.0]))
def test_a_quantile_is_the_nearest_rank(use, share):
    chosen = CURVE[use] if use.any() else CURVE
    assert curves.quantile(CURVE, use, share) == np.quantile(chosen, share, method="nearest")


def test_the_line_and_the_slope_are_numpys():
    use = np.arange(30) % 3 > 0
    slow = np.polyval(np.polyfit(np.flatnonzero(use), CURVE[use], 1), np.arange(30))
    np.testing.assert_allclose(curves.line_through(CURVE, use), slow, atol=0.002)
    np.testing.assert_allclose(curves.slope_of(CURVE), np.gradient(CURVE))


def test_points_in_any_order_are_joined_and_carried_on_at_their_tilt():
    curve = curves.through_points(((20, 12), (10, 10), (15, 10)), np.array([5, 12.5, 25]))
    assert curve.tolist() == pytest.approx([9, 10, 13])
