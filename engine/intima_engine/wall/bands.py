"""The two bands that the default model reads: one follows LI and the other MA.

Each is sharp along its own curve, even where a plaque parts them, and their size is fixed.
"""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Floats, Singles
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM, rows_in
from intima_engine.model.posterior import LI, MA

OUTER_ROWS = 28
"""Of lumen above LI's window, and of tissue below MA's."""
INNER_ROWS = 12
"""On the other side of each window."""
WINDOW_ROW = (OUTER_ROWS, INNER_ROWS)

FLOOR_DB = -60.0
"""Anything this far under the wall's echo is silence, however it was quantised."""


@dataclass(frozen=True, slots=True)
class Window:
    """Where the curves are looked for, about their guides."""

    li_above_mm: float
    ma_above_mm: float
    height_mm: float


@dataclass(frozen=True, slots=True)
class Bands:
    levels_db: Singles
    """`(2, columns, rows)`, with the wall's bright echoes near 0 dB whatever the gain."""
    top_mm: Floats
    """`(2, columns)`: the depth of row 0."""
    zero_db: float
    """What was taken from the frame's levels."""
    compressed: bool

    @property
    def window_rows(self) -> int:
        return int(self.levels_db.shape[2]) - OUTER_ROWS - INNER_ROWS

    def rows_of(self, curves_mm: Floats) -> Floats:
        return (curves_mm - self.top_mm) / ROW_MM


def read_bands(echoes: Echoes, guides_mm: Floats, window: Window) -> Bands:
    rows = rows_in(window.height_mm) + OUTER_ROWS + INNER_ROWS
    top_mm = guides_mm.copy()
    top_mm[LI] -= window.li_above_mm + OUTER_ROWS * ROW_MM
    top_mm[MA] -= window.ma_above_mm + INNER_ROWS * ROW_MM
    levels = np.empty((2, top_mm.shape[1], rows), np.float32)
    for curve in (LI, MA):
        levels[curve] = echoes.levels_db(top_mm[curve], rows)
    peaks = levels[MA].max(axis=1)
    peaks.sort()
    zero_db = float(peaks[-1 - min(len(peaks) // 4, 8)])
    levels -= zero_db
    np.maximum(levels, FLOOR_DB, out=levels)
    return Bands(levels, top_mm, zero_db, echoes.compressed)
