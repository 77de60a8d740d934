"""From an outline to the frame's result: IMT, and the diameter from the near wall."""

from dataclasses import dataclass

import numpy as np

from intima_engine import reasons
from intima_engine.arrays import Floats
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.curves import bridge, smooth
from intima_engine.wall.fitting import Fit, Scan
from intima_engine.wall.near import near_wall
from intima_engine.wall.outline import Outline

SHORTEST_MM = 5.0
THICKEST_MM = 1.62
"""Over 1.5 mm a wall counts as plaque; the rest allows for the error of measuring it."""


@dataclass(frozen=True, slots=True)
class Lumen:
    near_mm: Floats
    """NaN where the near wall is not seen."""
    diameter_mm: float | None
    near_gap_mm: Floats
    """From the near wall down to MA, for the next frame."""


def imt_of(outline: Outline) -> float | str:
    """The mean IMT, or the reason that there is none."""
    thickness_mm = outline.thickness_mm[outline.usable]
    if len(thickness_mm) * COLUMN_MM < SHORTEST_MM:
        return reasons.TOO_SHORT
    imt_mm = float(thickness_mm.sum()) / len(thickness_mm)
    return imt_mm if imt_mm <= THICKEST_MM else reasons.TOO_THICK


def lumen_of(scan: Scan, fit: Fit, near_gap_mm: Floats) -> Lumen:
    outline = fit.outline
    ma_mm = outline.curves_mm[MA]
    near_mm, seen, _ = near_wall(
        scan.echoes, smooth(ma_mm - near_gap_mm, 4.0, 2), fit.bands.zero_db
    )
    both = seen & outline.usable
    if np.count_nonzero(both) * COLUMN_MM < SHORTEST_MM:
        return Lumen(np.full(len(seen), np.nan), None, near_gap_mm)
    # The mean is over all the usable wall, so that it does not jump when a stretch of near wall
    # comes or goes.
    near_gap_mm = bridge(ma_mm - near_mm, seen, 0)
    across_mm = (outline.curves_mm[LI] - ma_mm + near_gap_mm) * outline.cosine
    diameter_mm = float(across_mm @ outline.usable) / np.count_nonzero(outline.usable)
    return Lumen(np.where(seen, near_mm, np.nan), float(diameter_mm), near_gap_mm)
