"""What is remembered of a wall, and following it into the next frame."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats, Singles
from intima_engine.compiling import kernel
from intima_engine.echo.grid import ROW_MM
from intima_engine.echo.receiver import Receiver
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.curves import line_through, slope_of
from intima_engine.wall.fit import fitting
from intima_engine.wall.fit.fitting import Scan
from intima_engine.wall.fit.outline import Outline, guides_for
from intima_engine.wall.search.doubt import wall_doubt
from intima_engine.wall.search.finding import Finding
from intima_engine.wall.tracking import motion
from intima_engine.wall.tracking.lumen import Lumen, NearWall, lumen_of
from intima_engine.wall.tracking.near import NO_PATTERN

MEMORY_S = 0.5
"""The mean age of the solutions in the prediction, as in an even average over the last second."""
SURPRISE_MM = 0.2
"""A stretch this far from its prediction has really changed, and is taken as it is."""
STIFFNESS_RANGE = (60.0, 200.0)


@dataclass(frozen=True, slots=True)
class Track:
    receiver: Receiver
    curves_mm: Floats
    """The average of the recent solutions, each carried along to the last frame."""
    solutions: int
    seen: Flags
    valid_columns: int
    has_plaque: bool
    pattern: Singles
    mixtures: Floats
    li_stiffness: float
    near_wall: NearWall
    vessel_doubt: float
    guided: bool


@dataclass(frozen=True, slots=True)
class Sighting:
    """The wall in this frame, and the track that it leaves."""

    outline: Outline
    lumen: Lumen
    doubt: float
    match: float
    """How much its echoes look like the last frame's, up to 1."""
    track: Track
    new_view: bool = False
    """Whether it may be another wall than the last frame's, or the same from elsewhere."""


def begin_track(scan: Scan, finding: Finding) -> Sighting:
    fit, outline = finding.fit, finding.fit.outline
    gap_mm = outline.curves_mm[MA] - finding.vessel.near_mm
    lumen = lumen_of(scan.echoes, fit, NearWall(gap_mm, NO_PATTERN))
    track = Track(
        receiver=scan.echoes.receiver,
        curves_mm=outline.curves_mm,
        solutions=1,
        seen=outline.ma_seen,
        valid_columns=outline.traits.valid_columns,
        has_plaque=bool(outline.plaques),
        pattern=motion.pattern_about(fit.bands, outline.curves_mm),
        mixtures=fit.mixtures,
        li_stiffness=estimate_stiffness(outline.curves_mm, outline.valid),
        near_wall=lumen.near_wall,
        vessel_doubt=finding.vessel_doubt,
        guided=finding.guided,
    )
    return Sighting(outline, lumen, finding.doubt, 0.0, track, new_view=True)


def estimate_stiffness(curves_mm: Floats, valid: Flags) -> float:
    """LI's beta, by maximum likelihood from the steps of its first outline about its guide."""
    steps_mm = np.diff(curves_mm[LI] - guides_for(curves_mm)[LI])[valid[1:] & valid[:-1]]
    # A row's worth of variance is added: beta must leave room for a step that the grid can show.
    variance = np.square(steps_mm).sum() / max(len(steps_mm), 1) + ROW_MM**2
    return float(np.clip(1 / (2 * variance), *STIFFNESS_RANGE))


def follow(scan: Scan, track: Track, elapsed_s: float) -> Sighting:
    """Carry the prediction along with the wall's motion, and fit the wall about it."""
    down_mm, match = motion.axial_motion_mm(
        scan.echoes, track.curves_mm[MA], track.pattern, track.seen
    )
    predicted_mm = track.curves_mm + down_mm
    bands = fitting.read(scan, guides_for(predicted_mm), fitting.FOLLOW)
    if track.has_plaque:
        # A healthy wall looks the same when it slides, and MA's share was measured as depth.
        pattern = motion.pattern_about(bands, predicted_mm)
        along = motion.lateral_motion(track.pattern, pattern, track.seen)
        predicted_mm[LI] += along * slope_of(predicted_mm[MA] - predicted_mm[LI])
    fit = fitting.fit_wall(
        scan, bands, predicted_mm, fitting.FOLLOW, track.mixtures, track.li_stiffness
    )
    outline = fit.outline
    lumen = lumen_of(scan.echoes, fit, track.near_wall)
    share = max(1 / (track.solutions + 1), min(elapsed_s / MEMORY_S, 1.0))
    averaged_mm = _averaged(predicted_mm, outline.curves_mm, outline.ma_seen, share)
    moved = Track(
        receiver=track.receiver,
        curves_mm=averaged_mm,
        solutions=track.solutions + 1,
        seen=outline.ma_seen,
        valid_columns=outline.traits.valid_columns,
        has_plaque=bool(outline.plaques),
        pattern=motion.pattern_about(bands, averaged_mm),
        mixtures=fit.mixtures,
        li_stiffness=track.li_stiffness,
        near_wall=lumen.near_wall,
        vessel_doubt=track.vessel_doubt,
        guided=track.guided,
    )
    return Sighting(outline, lumen, wall_doubt(outline) + track.vessel_doubt, match, moved)


@kernel
def _averaged(predicted_mm: Floats, curves_mm: Floats, ma_seen: Flags, share: float) -> Floats:
    """The prediction's shape, with `share` of the new one's, laid where the wall now is.

    Laying it there keeps the errors of the measured motion from adding up to a drift.
    """
    was_mm, now_mm = line_through(predicted_mm[MA], ma_seen), line_through(curves_mm[MA], ma_seen)
    averaged_mm = curves_mm.copy()
    for curve in range(2):
        for x in range(ma_seen.size):
            news_mm = curves_mm[curve, x] - (predicted_mm[curve, x] + now_mm[x] - was_mm[x])
            if abs(news_mm) <= SURPRISE_MM:
                averaged_mm[curve, x] -= (1 - share) * news_mm
    return averaged_mm
