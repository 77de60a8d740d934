"""A beat's minimum and maximum diameter, which fall between frames.

Successive beats have nearly one shape, and the frames catch each at other moments. So the rises of
the last few are laid over one another, and one smooth curve is fitted through them all, by
Gaussian-process regression. Each beat may differ from that curve in level, drift, height and
timing. Of the shape, only this is assumed: it rises, and bends most sharply around the upstroke.

Heights in this module are shares of the mean rise, and times count from each rise's halfway point.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from intima_engine.measurement.history import Table, Upstroke

# What is fitted around the rise, and at most this share of the beat on either side.
BEFORE_FOOT_S = 0.2
AFTER_PEAK_S = 0.22
MARGIN_SHARE = 0.3
# A rise that differs by more is another kind of beat, or has a slip of the track in it.
ALIKE_RATIO = 1.3
# A sample is a slip if it lies this far below its own foot, or above its own peak.
STRAY_SHARE = 0.15

# How far the curve may be from a plain step, and how soon it can turn: within TURN_S at the
# upstroke, and ever more slowly beyond BRISK_S from there.
SHAPE_SD = 0.6
TURN_S = 0.08
BRISK_S = 0.12
# How one beat differs from the next.
LEVEL_SD = 0.15
DRIFT_SD_PER_S = 0.14
HEIGHT_SD = 0.04
TIMING_SD_FRAMES = 0.17
# The noise is learnt from what the curve leaves unexplained.
FIRST_NOISE_SD = 0.02
LEAST_NOISE_SD = 0.005

ALIGNMENTS = 3
CURVE_POINTS = 80
# Further beats add time, but little else.
ENOUGH_SAMPLES = 40


def extremes_mm(
    samples: Table, beat: Upstroke, others: Sequence[Upstroke], duration_s: float
) -> tuple[float, float]:
    """The foot and the peak of `beat`, helped by what `samples` still holds of the `others`.

    Those come nearest first.
    """
    alike = [o for o in others if 1 / ALIKE_RATIO < o.rise_mm / beat.rise_mm < ALIKE_RATIO]
    rises = [beat, *alike]
    first_s = beat.foot_s - beat.clock_s - min(BEFORE_FOOT_S, MARGIN_SHARE * duration_s)
    last_s = beat.peak_s - beat.clock_s + min(AFTER_PEAK_S, MARGIN_SHARE * duration_s)
    since_s = samples[:, 0] - np.array([[rise.clock_s] for rise in rises])
    if since_s[0, 0] > beat.foot_s - beat.clock_s:
        return beat.foot_mm, beat.foot_mm + beat.rise_mm  # A long beat has outlasted the samples.
    above_mm = samples[:, 1] - np.array([[rise.foot_mm] for rise in rises])
    shares = above_mm / np.array([[rise.rise_mm] for rise in rises])
    fitted = (since_s >= first_s) & (since_s <= last_s) & (abs(shares - 0.5) <= 0.5 + STRAY_SHARE)
    fitted[1:][fitted.sum(axis=1).cumsum()[:-1] >= ENOUGH_SAMPLES] = False

    scale_mm = fmean(rise.rise_mm for rise in rises)
    curve_s, curve = _first_owners_curve(
        since_s[fitted],
        above_mm[fitted] / scale_mm,
        owners=fitted.nonzero()[0],
        middle_s=fmean(rise.middle_s for rise in rises),
        frame_s=beat.frame_s,
    )
    curve_mm = beat.foot_mm + scale_mm * curve
    return float(curve_mm[curve_s <= 0].min()), float(curve_mm[curve_s >= 0].max())


def _first_owners_curve(
    times_s: Table,
    heights: Table,
    owners: NDArray[np.intp],
    middle_s: float,
    frame_s: float,
) -> tuple[Table, Table]:
    """Times and heights of the common curve, with the level, drift and height of owner 0."""
    curve_s, spacing_s = np.linspace(times_s.min(), times_s.max(), CURVE_POINTS, retstep=True)
    between_s = curve_s[1:] - spacing_s / 2
    curve = step = _step(curve_s, middle_s)
    same_beat = owners[:, None] == owners
    noise_variance = FIRST_NOISE_SD**2
    timing_sd_s = TIMING_SD_FRAMES * frame_s
    aligned_s = times_s
    # Timing acts through the curve's slope, so curve, timings and noise are found by turns.
    for _ in range(ALIGNMENTS):
        slopes = np.interp(aligned_s, between_s, (curve[1:] - curve[:-1]) / spacing_s)
        ways = _ways_to_differ(times_s, np.interp(aligned_s, curve_s, curve))
        differences = ways.T @ ways + timing_sd_s**2 * np.outer(slopes, slopes)
        shape = _shape_covariance(np.concatenate((curve_s, aligned_s)), aligned_s)
        covariance = shape[CURVE_POINTS:] + same_beat * differences
        precision = np.linalg.inv(covariance + noise_variance * np.eye(len(owners)))
        unexplained = heights - _step(aligned_s, middle_s) + slopes * (aligned_s - times_s)
        weights = precision @ unexplained
        curve = step + shape[:CURVE_POINTS] @ weights
        aligned_s = times_s + timing_sd_s**2 * np.bincount(owners, weights * slopes)[owners]
        # The likeliest noise is the one at which this ratio is 1.
        noise_variance *= weights @ weights / precision.trace()
        noise_variance = max(noise_variance, LEAST_NOISE_SD**2)
    own = ways @ (weights * (owners == 0))
    return curve_s, curve + own @ _ways_to_differ(curve_s, curve)


def _step(times_s: Table, middle_s: float) -> Table:
    return 0.5 + 0.5 * np.tanh(times_s / middle_s)


def _ways_to_differ(times_s: Table, heights: Table) -> Table:
    """Three rows: what one SD of a beat's level, drift and height adds at these points."""
    return np.array(
        (np.full(len(times_s), LEVEL_SD), DRIFT_SD_PER_S * times_s, HEIGHT_SD * heights)
    )


def _shape_covariance(rows_s: Table, columns_s: Table) -> Table:
    """Matérn's of order 3/2, which allows a corner at the foot and a pointed peak."""
    rows, columns = (np.arcsinh(s / BRISK_S) * (BRISK_S / TURN_S) for s in (rows_s, columns_s))
    apart = np.abs(rows[:, None] - columns)
    covariance: Table = SHAPE_SD**2 * (1 + apart) * np.exp(-apart)
    return covariance
