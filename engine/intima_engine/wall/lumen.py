"""The lumen's diameter, from the near wall to LI."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Floats
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.curves import bridge, smooth
from intima_engine.wall.fitting import Fit
from intima_engine.wall.near import near_wall

SHORTEST_MM = 5.0


@dataclass(frozen=True, slots=True)
class Lumen:
    near_mm: Floats
    """NaN where the near wall is not seen."""
    diameter_mm: float | None
    near_gap_mm: Floats
    """From the near wall down to MA, for the next frame."""


def lumen_of(echoes: Echoes, fit: Fit, near_gap_mm: Floats) -> Lumen:
    outline = fit.outline
    ma_mm = outline.curves_mm[MA]
    near_mm, seen, _ = near_wall(echoes, smooth(ma_mm - near_gap_mm, 4.0, 2), fit.bands.zero_db)
    if np.count_nonzero(seen & outline.usable) * COLUMN_MM < SHORTEST_MM:
        return Lumen(np.full(len(seen), np.nan), None, near_gap_mm)
    # The mean is over all the usable wall, so that it does not jump when a stretch of near wall
    # comes or goes.
    near_gap_mm = bridge(ma_mm - near_mm, seen, 0)
    across_mm = ((outline.curves_mm[LI] - ma_mm + near_gap_mm) * outline.cosine)[outline.usable]
    near_mm[~seen] = np.nan
    return Lumen(near_mm, float(across_mm.sum()) / len(across_mm), near_gap_mm)
