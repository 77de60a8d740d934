"""What is remembered of a wall, and following it into the next frame."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats, Singles
from intima_engine.echo.grid import ROW_MM
from intima_engine.echo.receiver import Receiver
from intima_engine.model.posterior import LI, MA
from intima_engine.wall import fitting, motion
from intima_engine.wall.curves import line_through, slope_of
from intima_engine.wall.fitting import Fit, Scan
from intima_engine.wall.near import find_near_wall
from intima_engine.wall.outline import guides_for
from intima_engine.wall.search import Finding

MEMORY_S = 0.5
"""The mean age of the solutions in the prediction, as in an even average over the last second."""
SURPRISE_MM = 0.2
"""A clear stretch this far from its prediction has really changed, and is taken as it is."""
STIFFNESS_RANGE = (60.0, 200.0)


@dataclass(frozen=True, slots=True)
class Track:
    receiver: Receiver
    curves_mm: Floats
    """The average of the recent solutions, each carried along to the last frame."""
    solutions: int
    seen: Flags
    valid_columns: int
    pattern: Singles
    mixtures: Floats
    li_stiffness: float
    near_gap_mm: Floats
    """From the near wall down to MA."""
    vessel_doubt: float
    guided: bool


@dataclass(frozen=True, slots=True)
class Followed:
    fit: Fit
    match: float
    """How much this frame's wall looks like the last one's, up to 1."""
    track: Track


def begin_track(scan: Scan, finding: Finding, guided: bool) -> Track:
    fit = finding.fit
    outline = fit.outline
    near_mm = find_near_wall(
        scan.echoes, finding.vessel.roof_mm, outline.surrounding_mm, fit.bands.zero_db
    )
    return Track(
        scan.echoes.receiver,
        outline.curves_mm,
        1,
        outline.ma_seen,
        int(np.count_nonzero(outline.valid)),
        motion.pattern_about(fit.bands, outline.curves_mm),
        fit.mixtures,
        estimate_stiffness(outline.curves_mm, outline.valid),
        outline.curves_mm[MA] - near_mm,
        finding.vessel_doubt,
        guided,
    )


def estimate_stiffness(curves_mm: Floats, valid: Flags) -> float:
    """LI's beta, by maximum likelihood from the steps of its first outline about its guide."""
    steps_mm = np.diff(curves_mm[LI] - guides_for(curves_mm)[LI])[valid[1:] & valid[:-1]]
    variance = steps_mm @ steps_mm / max(len(steps_mm), 1) + ROW_MM**2
    return float(np.clip(1 / (2 * variance), *STIFFNESS_RANGE))


def follow(scan: Scan, track: Track, elapsed_s: float) -> Followed:
    """Carry the prediction along with the wall's motion, and fit the wall about it."""
    down_mm, match = motion.axial_motion_mm(
        scan.echoes, track.curves_mm[MA], track.pattern, track.seen
    )
    predicted_mm = track.curves_mm + down_mm
    bands = fitting.read(scan, guides_for(predicted_mm), fitting.FOLLOW)
    along = motion.lateral_motion(
        track.pattern, motion.pattern_about(bands, predicted_mm), track.seen
    )
    # MA is smooth, and its share of a sideways move has been measured as a move in depth.
    predicted_mm[LI] += along * slope_of(predicted_mm[MA] - predicted_mm[LI])
    fit = fitting.fit_wall(
        scan, bands, predicted_mm, fitting.FOLLOW, track.mixtures, track.li_stiffness
    )
    outline = fit.outline
    predicted_mm += line_through(outline.curves_mm[MA] - predicted_mm[MA], outline.ma_seen)
    news_mm = outline.curves_mm - predicted_mm
    share = max(1 / (track.solutions + 1), min(elapsed_s / MEMORY_S, 1.0))
    averaged_mm = predicted_mm + np.where(np.abs(news_mm) > SURPRISE_MM, news_mm, share * news_mm)
    moved = Track(
        track.receiver,
        averaged_mm,
        track.solutions + 1,
        outline.ma_seen,
        int(np.count_nonzero(outline.valid)),
        motion.pattern_about(bands, averaged_mm),
        fit.mixtures,
        track.li_stiffness,
        track.near_gap_mm,
        track.vessel_doubt,
        track.guided,
    )
    return Followed(fit, match, moved)
