"""A rough outline of whatever stands on the wall, for the fine passes to start from.

A dark plaque can be only a few decibels over the blood, too little for a mixture that must span
the adventitia as well. So each height is compared with the lumen at the same height elsewhere,
which also cancels reverberations.
"""

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.model.path import best_path
from intima_engine.wall.curves import LEVEL, LINE, bridge, quantile, smooth
from intima_engine.wall.fit.visibility import DIMMEST_CAP_DB
from intima_engine.wall.search.survey import ROW_MM, Survey, window_means

TALLEST_MM = 6.0
UNDER_ROOF_MM = 0.4
EXCESS_DB = (2.2, 8.0)
"""Over the lumen: where a place starts to count as tissue, and where it counts fully."""
BRIGHT_SHARE = 0.3
CAP_DB, CAP_UNDER_ROOF_MM = 20.0, 2.0
SHADOW_DB = 14.0
LIFTED_MM = 0.25
LINE_ROUNDS = 6
BEND_RIDGE = 2.0
LINE_SLACK_MM = 1.5
FADING_DB = 10.0
KEEP_PULL = 1.0
_LINE_STEP_COSTS = np.array((2.0, 0.6, 0.0, 0.6, 2.0), np.float32)

_STEPS = np.abs(np.arange(-16, 17))
_STEP_COSTS = (0.6 * _STEPS + 0.03 * _STEPS**2).astype(np.float32)


def line_under(survey: Survey, ma_mm: Floats, seen: Flags) -> Floats:
    """The wall's own line. A bright plaque lifts a floor or a first fit, and never lowers it."""
    along = np.linspace(-1, 1, len(ma_mm))
    powers = np.vander(along, 3)
    keep = seen
    for _ in range(LINE_ROUNDS):
        kept = powers[keep]
        # The ridge holds the bend back, or the line would arch over the plaque.
        ridge = np.diag((BEND_RIDGE, 1e-6, 1e-6))
        line_mm = powers @ np.linalg.solve(kept.T @ kept + ridge, kept.T @ ma_mm[keep])
        lifted_mm = line_mm - ma_mm
        keep = seen & (lifted_mm <= max(LIFTED_MM, 0.5 * lifted_mm[keep].max()))
    line_mm -= smooth(bridge(lifted_mm, keep, LEVEL), 3.0, LINE)
    # Where the line is only a guess, the media's dark band under the plaque can lead it on.
    means_db = window_means(survey.along(line_mm, -LINE_SLACK_MM - 0.3, LINE_SLACK_MM + 0.9), 3)
    # An adventitia stays bright, where a calcified cap has its shadow under it.
    bright_db = np.minimum(means_db[:, 3:-6], means_db[:, 9:] + FADING_DB)
    gains = (2 * bright_db - means_db[:, :-9]) / 10
    offsets_mm = np.arange(gains.shape[1]) * ROW_MM - LINE_SLACK_MM
    gains -= np.abs(offsets_mm) * np.where(keep, KEEP_PULL, 0.2)[:, None]
    return smooth(line_mm + offsets_mm[best_path(gains, _LINE_STEP_COSTS)], 2.0, LINE)


def surface_height_mm(survey: Survey, li_mm: Floats, roof_mm: Floats, clear: Flags) -> Floats:
    """How far tissue stands over `li_mm`, the healthy wall's LI, which is bare where `clear`."""
    levels = survey.along(li_mm, -TALLEST_MM, 0.0)[:, ::-1]
    lumen_db = np.median(levels[clear], axis=0)
    least_db, most_db = EXCESS_DB
    excess_db = levels - lumen_db
    # Over a bright plaque, a little haze is not more plaque.
    least = np.maximum(
        least_db, BRIGHT_SHARE * window_means(excess_db, 8).max(axis=1, keepdims=True)
    )
    votes = np.clip(excess_db - least, -2 * least_db, most_db)
    # Under a calcified cap the plaque is as dark as blood, which must not count against it.
    wall_db = window_means(survey.along(li_mm, 0.0, 2.5), 5).max(axis=1).astype(np.float64)
    shadowed = wall_db < quantile(wall_db, clear, 0.5) - SHADOW_DB
    votes[shadowed] = np.maximum(votes[shadowed] - 1.0, -0.4)
    under_roof_mm = (li_mm - roof_mm)[:, None] - np.arange(votes.shape[1]) * ROW_MM
    # So can the core under a fibrous cap be. That is brighter than a reverberation, and it stands
    # clear of the near wall, whose place is only guessed over a plaque.
    cap = (excess_db > CAP_DB) & (levels > quantile(wall_db, clear, 0.5) + DIMMEST_CAP_DB)
    cap &= under_roof_mm > CAP_UNDER_ROOF_MM
    under_cap = np.logical_or.accumulate(cap[:, ::-1], axis=1)[:, ::-1]
    np.maximum(votes, -0.4, out=votes, where=under_cap)
    votes[under_roof_mm < UNDER_ROOF_MM] = -most_db
    return best_path(np.cumsum(votes, axis=1) - votes, _STEP_COSTS) * ROW_MM
