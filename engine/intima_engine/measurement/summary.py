"""What a list of beats comes to."""

from collections.abc import Sequence
from math import fsum, sqrt

from intima_engine.result import Beat, Measurements, Segment

STABLE_BEATS = 4
STABLE_IMT_SD_MM = 0.025
STABLE_DIAMETER_SD_MM = 0.2
# Sparse frames time an upstroke only to the nearest one, so the rate then needs this many beats.
SPARSE_RATE_BEATS = 4


def summarise(beats: Sequence[Beat], segment: Segment | None = None) -> Measurements:
    """The means of any number of beats, which need not follow one another.

    They are stable when at least four have an IMT, and IMT and diameter hardly vary. When most
    had too few frames for a distension, the others are not trusted to give one either.
    """
    if not beats:
        return Measurements(segment)
    imts_mm = [beat.imt_mm for beat in beats if beat.imt_mm is not None]
    maxima_mm = [beat.max_imt_mm for beat in beats if beat.max_imt_mm is not None]
    diameters_mm = [beat.min_diameter_mm for beat in beats]
    distensions_mm = [beat.distension_mm for beat in beats if beat.distension_mm is not None]
    sparse = 2 * len(distensions_mm) < len(beats)
    rate_bpm = 60 / _mean([beat.duration_s for beat in beats])
    return Measurements(
        segment,
        tuple(beats),
        imt_mm=_mean(imts_mm) if imts_mm else None,
        imt_sd_mm=_sd(imts_mm) if len(imts_mm) > 1 else None,
        max_imt_mm=_mean(maxima_mm) if maxima_mm else None,
        min_diameter_mm=_mean(diameters_mm),
        distension_mm=None if sparse else _mean(distensions_mm),
        heart_rate_bpm=None if sparse and len(beats) < SPARSE_RATE_BEATS else rate_bpm,
        stable=len(imts_mm) >= STABLE_BEATS
        and _sd(imts_mm) <= STABLE_IMT_SD_MM
        and _sd(diameters_mm) <= STABLE_DIAMETER_SD_MM,
    )


# The `statistics` module computes these in exact fractions, ten times slower.
def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def _sd(values: Sequence[float]) -> float:
    mean = _mean(values)
    return sqrt(fsum((value - mean) ** 2 for value in values) / (len(values) - 1))
