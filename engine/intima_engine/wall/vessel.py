"""What lies around a far wall: the lumen, the near wall over it and the tissue beneath."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.path import best_path
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.curves import bridge, quantile, smooth
from intima_engine.wall.outline import Outline
from intima_engine.wall.survey import ROW_MM, Survey, window_means

DIAMETER_RANGE_MM = (2.8, 12.0)
NEAR_WALL_ROWS = 10
LUMEN_ROWS = 15
BLACK_DB = 42.0
GHOST_DB = 8.0
_STEP_COSTS = (0.3 * np.arange(-4, 5) ** 2).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Vessel:
    roof_mm: Floats
    """Roughly where the near wall ends."""
    roof_depth_mm: float
    roof_db: float
    """The near wall over the lumen."""
    diameter_mm: float
    curvature_per_mm: float
    darkness_db: float
    """The brighter tissue around the vessel, over the lumen."""
    streaks_db: float
    """The lumen's spread with depth."""
    beneath_db: float
    """The darkest layer within 5 mm under the wall, over the lumen."""


def vessel_around(survey: Survey, outline: Outline) -> Vessel:
    use = outline.valid
    ma_mm = smooth(outline.curves_mm[MA], 4.0, 2)
    roof_mm, roof_db = find_roof(survey, ma_mm - outline.surrounding_mm, use)
    diameter_mm = quantile(ma_mm - outline.surrounding_mm - roof_mm, use, 0.5)
    along_mm = np.flatnonzero(use) * COLUMN_MM
    parabola = np.polyfit(along_mm - along_mm.mean(), outline.curves_mm[MA, use], 2)
    use = outline.usable if outline.usable.any() else use
    lumen = survey.along(outline.curves_mm[LI], -2.5, -0.5)[use]
    lumen_db = float(lumen.mean())
    # Blood so dark that it is mostly rounded to zero would look streaked.
    lumen = np.maximum(lumen, np.median(survey.along(ma_mm, 0.0, 0.6)[use].max(axis=1)) - BLACK_DB)
    around = survey.along(ma_mm, -diameter_mm - 4, 4.0)[use]
    beneath = survey.along(ma_mm, 0.3, 5.0)[use].mean(axis=0, keepdims=True)
    return Vessel(
        roof_mm,
        quantile(roof_mm, use, 0.5),
        roof_db,
        diameter_mm,
        abs(2 * float(parabola[0])),
        float(np.percentile(around, 75)) - lumen_db,
        float(np.median(lumen.std(axis=1))),
        float(window_means(beneath, LUMEN_ROWS).min()) - lumen_db,
    )


def find_roof(survey: Survey, floor_mm: Floats, use: Flags) -> tuple[Floats, float]:
    narrowest, widest = DIAMETER_RANGE_MM
    above = survey.along(
        floor_mm, -widest - NEAR_WALL_ROWS * ROW_MM, -narrowest + LUMEN_ROWS * ROW_MM
    )
    wall_db = window_means(above, NEAR_WALL_ROWS)[:, :-LUMEN_ROWS]
    fall_db = wall_db - window_means(above, LUMEN_ROWS)[:, NEAR_WALL_ROWS:]
    # A reverberation has a lower edge too, but it is far dimmer than the wall that it copies.
    gains = fall_db + np.minimum(wall_db - wall_db.max(axis=1, keepdims=True) + GHOST_DB, 0)
    # A fall nearer the floor counts against one above it, which is then a vein's or a muscle's.
    nearer_db = np.maximum.accumulate(gains[:, ::-1], axis=1)[:, ::-1]
    gains[:, :-LUMEN_ROWS] -= 0.6 * np.maximum(nearer_db[:, LUMEN_ROWS:], 0)
    gains[~use] = 0
    path = best_path(gains, _STEP_COSTS)
    found_db = fall_db[np.arange(len(path)), path].astype(np.float64)
    return floor_mm - widest + bridge(path * ROW_MM, use, 0), quantile(found_db, use, 0.5)
