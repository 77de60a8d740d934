import numpy as np
import pytest
from scipy import optimize, special, stats

from intima_engine.model import mixtures

TRUE = np.array([[0.5, 0.2, 0.3], [1.0, 2.5, 0.9], [0.05, 1.2, 120.0]])


def sample(size=3000, seed=0):
    random = np.random.default_rng(seed)
    which = random.choice(3, size, p=TRUE[0])
    return random.gamma(TRUE[1, which], TRUE[2, which])


def slow_shape(excess):
    return optimize.brentq(lambda k: np.log(k) - special.digamma(k) - excess, 1e-4, 1e4)


def slow_iteration(intensity, mixture, prior_counts):
    """Table I, line by line."""
    weights, shapes, scales = mixture[:, :, None]
    shares = weights * stats.gamma.pdf(intensity, shapes, scale=scales)
    shares /= shares.sum(axis=0)
    p, q, r = shares.sum(axis=1), shares @ intensity, shares @ np.log(intensity)
    shapes = np.array([slow_shape(excess) for excess in np.log(q / p) - r / p])
    return np.array([(p + prior_counts) / (p + prior_counts).sum(), shapes, q / shapes / p])


@pytest.mark.parametrize("excess", [0.06, 0.2, 0.577, 1.5, 4.0, 12.0])
def test_one_newton_step_solves_for_the_shape(excess):
    assert mixtures.gamma_shape(excess) == pytest.approx(slow_shape(excess), rel=5e-4)


def test_em_follows_table_one_with_its_dirichlet_prior():
    intensity, prior = sample(800), np.array([100.0, 20.0, 60.0])
    slow = np.array([[0.3, 0.3, 0.4], [1.0, 1.0, 1.0], [0.1, 2.0, 50.0]])
    fast = slow[None].copy()
    fitting = mixtures.Fitting(prior, False, 0.0, 5, 0.0)
    mixtures.improve(intensity, np.log(intensity), np.ones((1, 800)), fitting, fast)
    for _ in range(5):
        slow = slow_iteration(intensity, slow, prior)
    np.testing.assert_allclose(fast[0], slow, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_random_starts_recover_a_known_mixture(seed):
    weights, shapes, scales = mixtures.fit_mixture(sample(seed=seed), seed=seed)
    np.testing.assert_allclose(weights, TRUE[0], atol=0.05)
    np.testing.assert_allclose(shapes * scales, TRUE[1] * TRUE[2], rtol=0.25)


def test_the_exponential_variant_keeps_every_shape_at_one():
    assert mixtures.fit_mixture(sample(), "exponential")[1].tolist() == [1, 1, 1]


def test_a_small_component_is_dropped_and_borrows_a_neighbours_density():
    intensity = np.array([0.9, 1.1, 9.0, 11.0, 900.0, 1100.0])
    counts = np.zeros((1, 3, 6))
    counts[0, 0, :2], counts[0, 1, 2:4], counts[0, 2, 4:] = 200, 185, 15
    fitting = mixtures.published_fitting(np.zeros(3), "gamma")
    fitted = mixtures.start_from_labels(intensity, np.log(intensity), counts, fitting)
    np.testing.assert_allclose(sorted(fitted[0, 0]), [0, 370 / 770, 400 / 770])
    densities = mixtures.component_densities(intensity, np.log(intensity), fitted)[0]
    assert len(np.unique(densities, axis=0)) == 2


def test_densities_are_those_of_log_intensity():
    intensity = np.geomspace(0.01, 100, 9)
    fast = mixtures.component_densities(intensity, np.log(intensity), TRUE[None].copy())[0]
    slow = intensity * stats.gamma.pdf(intensity, TRUE[1, :, None], scale=TRUE[2, :, None])
    np.testing.assert_allclose(fast, slow, rtol=1e-9, atol=1e-25)
