"""What either model makes of a frame, before it is measured."""

from dataclasses import dataclass

import numpy as np

from intima_engine import reasons
from intima_engine.arrays import Flags, Floats
from intima_engine.echo.grid import COLUMN_MM, column_x_mm
from intima_engine.frame import Geometry
from intima_engine.paper import PaperTrack
from intima_engine.result import Plaque
from intima_engine.wall.fit.outline import SHORTEST_MM
from intima_engine.wall.tracking.track import Sighting

THICKEST_MM = 1.62
"""Over 1.5 mm a wall counts as plaque; the rest allows for the error of measuring it."""


@dataclass(frozen=True, slots=True)
class Answer:
    x_mm: Floats
    curves_mm: Floats
    thickness_mm: Floats
    valid: Flags
    usable: Flags
    near_mm: Floats
    imt: float | str
    """In mm, or the reason that there is none."""
    diameter_mm: float | None = None
    plaques: tuple[Plaque, ...] = ()
    guided: bool = False
    new_view: bool = False
    """Whether the wall was found afresh, so that the earlier beats may be another's."""


def no_answer(reason: str) -> Answer:
    empty, no_flags = np.empty(0), np.empty(0, np.bool_)
    return Answer(empty, np.empty((2, 0)), empty, no_flags, no_flags, empty, reason)


def default_answer(sighting: Sighting, geometry: Geometry) -> Answer:
    outline = sighting.outline
    (shown,) = (outline.valid | outline.in_plaque).nonzero()
    span = slice(shown[0], shown[-1] + 1)
    healthy_mm = outline.thickness_mm[outline.usable]
    imt: float | str = reasons.TOO_SHORT
    if len(healthy_mm) * COLUMN_MM >= SHORTEST_MM:
        mean_mm = float(healthy_mm.sum()) / len(healthy_mm)
        imt = mean_mm if mean_mm <= THICKEST_MM else reasons.TOO_THICK
    return Answer(
        column_x_mm(geometry)[span].copy(),
        outline.curves_mm[:, span].copy(),
        outline.thickness_mm[span],
        outline.valid[span],
        outline.usable[span],
        sighting.lumen.near_mm[span],
        imt,
        sighting.lumen.diameter_mm,
        outline.plaques,
        sighting.track.guided,
        new_view=sighting.new_view,
    )


def paper_answer(track: PaperTrack, geometry: Geometry) -> Answer:
    x_mm = track.node_lines.astype(np.float64) * geometry.lateral_step_mm
    li_mm, ma_mm = curves_mm = track.curves_mm.copy()
    thickness_mm = (ma_mm - li_mm) / np.hypot(1, np.gradient(ma_mm, x_mm))
    long_enough = x_mm[-1] - x_mm[0] >= SHORTEST_MM
    imt = float(thickness_mm.mean()) if long_enough else reasons.TOO_SHORT
    valid, no_near_mm = np.ones(len(x_mm), np.bool_), np.full(len(x_mm), np.nan)
    return Answer(x_mm, curves_mm, thickness_mm, valid, valid, no_near_mm, imt, guided=True)
