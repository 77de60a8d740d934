"""Summaries and tests over frames or sequences. NaN stands for a value that does not exist."""

from math import nan
from typing import NamedTuple

import numpy as np

from intima_engine.result import Curve

LIMIT_SDS = 1.96
WELCH_LEVEL = 0.05


def known_mean(values: Curve) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else nan


def known_sd(values: Curve) -> float:
    known = values[np.isfinite(values)]
    return float(known.std(ddof=1)) if len(known) > 1 else nan


class Limits(NamedTuple):
    """Bland and Altman's bias and 95% limits of agreement, with the size of the errors."""

    pairs: int
    bias_mm: float
    sd_mm: float
    lower_mm: float
    upper_mm: float
    mean_absolute_mm: float
    largest_absolute_mm: float


def limits_of_agreement(ours_mm: Curve, reference_mm: Curve) -> Limits:
    """Of ours minus the reference, over the pairs that have both."""
    errors_mm = ours_mm - reference_mm
    sizes_mm = np.abs(errors_mm[np.isfinite(errors_mm)])
    bias_mm, sd_mm = known_mean(errors_mm), known_sd(errors_mm)
    return Limits(
        len(sizes_mm),
        bias_mm,
        sd_mm,
        bias_mm - LIMIT_SDS * sd_mm,
        bias_mm + LIMIT_SDS * sd_mm,
        known_mean(sizes_mm),
        float(sizes_mm.max()) if len(sizes_mm) else nan,
    )


def welch_p_value(to_reader_mm: Curve, between_readers_mm: Curve) -> float:
    """Section IV-B's one-sided test that we are no further from a reader than readers are apart.

    Each array has one distance a sequence. The test succeeds when p is `WELCH_LEVEL` or more.
    """
    from scipy.stats import ttest_ind_from_stats

    ours, theirs = (
        (known_mean(mm), known_sd(mm), int(np.isfinite(mm).sum()))
        for mm in (to_reader_mm, between_readers_mm)
    )
    if not ours[1] + theirs[1] > 0:
        return nan
    return float(ttest_ind_from_stats(*ours, *theirs, equal_var=False, alternative="greater")[1])
