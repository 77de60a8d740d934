"""The grid on which the default model works, whatever the scanner's sampling."""

from functools import lru_cache

import numpy as np

from intima_engine.arrays import Floats, Indices
from intima_engine.frame import Geometry

COLUMN_MM = 0.75
"""About two beam widths: averaging over it calms speckle and still follows a plaque's flank."""

ROW_MM = 0.04
"""About a third of the shortest pulse in use."""

LINES_PER_COLUMN = 5
"""Lines closer together than a fifth of a column repeat each other."""


def column_count(geometry: Geometry) -> int:
    return max(1, round(geometry.lines * geometry.lateral_step_mm / COLUMN_MM))


@lru_cache(maxsize=256)
def column_x_mm(geometry: Geometry) -> Floats:
    """The columns' centres, placed evenly about the picture's middle. Shared: do not change it."""
    columns = column_count(geometry)
    return geometry.width_mm / 2 + (np.arange(columns) - (columns - 1) / 2) * COLUMN_MM


@lru_cache(maxsize=1024)
def column_lines(geometry: Geometry, at_most: int) -> tuple[Indices, Floats]:
    """The lines that each column averages, and their distances from its centre, in columns."""
    count = min(at_most, max(1, round(COLUMN_MM / geometry.lateral_step_mm)))
    centres_mm = column_x_mm(geometry)[:, None]
    wanted_mm = centres_mm + ((np.arange(count) + 0.5) / count - 0.5) * COLUMN_MM
    nearest = np.floor(wanted_mm / geometry.lateral_step_mm + 0.5)
    lines = nearest.clip(0, geometry.lines - 1).astype(np.int64)
    return lines, (lines * geometry.lateral_step_mm - centres_mm) / COLUMN_MM


def columns_in(length_mm: float) -> int:
    return round(length_mm / COLUMN_MM)


def rows_in(depth_mm: float) -> int:
    return round(depth_mm / ROW_MM)
