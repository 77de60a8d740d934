"""Section IV-A: do mixtures of gamma, or of exponential, distributions fit the echo?"""

from collections.abc import Iterator
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, gammaln

from intima_engine.evaluation.outline import Outline
from intima_engine.frame import Frame, Geometry
from intima_engine.result import Curve
from intima_engine.settings import Mixture

BINS = 20
STRIP_MM = 3.0
POINTS_PER_STRIP = 800
# The region that section III-D-4 estimates in.
ABOVE_LI_MM = 3.0
BELOW_MA_MM = 2.0
MIXTURES: tuple[Mixture, ...] = get_args(Mixture)


def log_bayes_factor(counts: NDArray[np.int64]) -> float:
    """Eq. 24, for equally likely bins against any others; the fit is accepted from 0 up.

    The Dirichlet integral gives Gamma(N_i + 1/2) and Gamma(N + M/2). The paper prints both
    arguments with the counts halved, which is a slip.
    """
    bins, total = len(counts), counts.sum()
    log_prior = gammaln(bins / 2) - bins * gammaln(0.5)
    log_marginal = log_prior + gammaln(counts + 0.5).sum() - gammaln(total + bins / 2)
    return float(-total * np.log(bins) - log_marginal)


def mixture_log_bayes_factor(
    intensity: Curve, weights: Curve, shapes: Curve, scales: Curve, bins: int = BINS
) -> float:
    """Count the sample between the mixture's quantiles, and test the counts."""
    kept = weights > 0
    shares = gammainc(shapes[kept], intensity[:, None] / scales[kept]) @ weights[kept]
    places = np.minimum((shares * bins).astype(np.int64), bins - 1)
    return log_bayes_factor(np.bincount(places, minlength=bins))


def fit_test(
    frame: Frame, wall: Outline, seed: int = 0, bins: int = BINS
) -> dict[Mixture, list[float]]:
    """Each mixture's log Bayes factor in every strip along `wall`, on the same random points."""
    from intima_engine.echo.band import intensity_of
    from intima_engine.model.mixtures import fit_mixture

    random = np.random.default_rng((seed, frame.seq))
    factors: dict[Mixture, list[float]] = {mixture: [] for mixture in MIXTURES}
    for strip in _strips(intensity_of(frame), frame.geometry, wall):
        sample = random.choice(strip, min(POINTS_PER_STRIP, len(strip)), replace=False)
        sample = sample.astype(np.float64)
        for mixture in MIXTURES:
            fitted = fit_mixture(sample, mixture, seed)
            factors[mixture].append(mixture_log_bayes_factor(sample, *fitted, bins))
    return factors


def _strips(
    intensity: NDArray[np.float32], geometry: Geometry, wall: Outline
) -> Iterator[NDArray[np.float32]]:
    """The intensities around the wall in each strip that has enough to fill the bins."""
    wall = wall.at(np.arange(geometry.lines, dtype=float) * geometry.lateral_step_mm)
    depths_mm = geometry.depth_origin_mm + np.arange(geometry.samples) * geometry.axial_step_mm
    traced = np.flatnonzero(wall.traced)
    count = max(round(len(traced) * geometry.lateral_step_mm / STRIP_MM), 1)
    for lines in np.array_split(traced, count):
        inside = depths_mm >= wall.li_mm[lines, None] - ABOVE_LI_MM
        inside &= depths_mm <= wall.ma_mm[lines, None] + BELOW_MA_MM
        values = intensity[lines][inside]
        values = values[np.isfinite(values)]
        if len(values) >= POINTS_PER_STRIP // 4 and np.ptp(values) > 0:
            yield values
