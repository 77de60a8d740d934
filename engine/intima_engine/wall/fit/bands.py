"""The two bands that the default model reads: one follows LI and the other MA.

Each is sharp along its own curve, even where a plaque parts them, and their size is fixed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from intima_engine.arrays import Floats, Singles
from intima_engine.compiling import kernel
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM, rows_in

OUTER_ROWS = 28
"""Of lumen above LI's window, and of tissue below MA's."""
INNER_ROWS = 12
"""On the other side of each window."""
WINDOW_ROW = (OUTER_ROWS, INNER_ROWS)
WINDOW_DEPTH_MM = np.array(WINDOW_ROW)[:, None] * ROW_MM

FLOOR_DB = -60.0
"""Anything this far under the wall's echo is silence, however it was quantised."""


@dataclass(frozen=True)
class Window:
    """Where the curves are looked for, about their guides."""

    li_above_mm: float
    ma_above_mm: float
    height_mm: float

    @cached_property
    def top_above_mm(self) -> Floats:
        """From each band's row 0 down to its guide."""
        above_mm: Floats = np.array([[self.li_above_mm], [self.ma_above_mm]]) + WINDOW_DEPTH_MM
        return above_mm


@dataclass(frozen=True, slots=True)
class Bands:
    levels_db: Singles
    """`(2, columns, rows)`, with the wall's bright echoes near 0 dB whatever the gain."""
    top_mm: Floats
    """`(2, columns)`: the depth of row 0."""
    zero_db: float
    """What was taken from the frame's levels."""
    compressed: bool

    def rows_of(self, curves_mm: Floats) -> Floats:
        return (curves_mm - self.top_mm) / ROW_MM


def read_bands(echoes: Echoes, guides_mm: Floats, window: Window) -> Bands:
    rows = rows_in(window.height_mm) + OUTER_ROWS + INNER_ROWS
    top_mm = guides_mm - window.top_above_mm
    levels = echoes.levels_db(top_mm, rows)
    return Bands(levels, top_mm, _normalise(levels), echoes.compressed)


def floored_levels_db(echoes: Echoes, top_mm: Floats, rows: int, lines_per_column: int) -> Singles:
    """One band whose zero is arbitrary, with its silence at `FLOOR_DB` under its own peak."""
    levels = echoes.levels_db(top_mm, rows, ROW_MM, lines_per_column)
    np.maximum(levels, levels.max() + FLOOR_DB, out=levels)
    return levels


@kernel
def _normalise(levels_db: Singles) -> float:
    """Make 0 dB the peak that a few of MA's columns reach, and return what that was."""
    columns, rows = levels_db.shape[1:]
    peaks = np.empty(columns, np.float32)
    for column in range(columns):
        peaks[column] = levels_db[1, column, 0]
        for row in range(rows):
            peaks[column] = max(peaks[column], levels_db[1, column, row])
    for _ in range(min(columns // 4, 8)):
        peaks[peaks.argmax()] = -np.inf
    zero_db, flat = peaks[peaks.argmax()], levels_db.reshape(-1)
    for n in range(flat.size):
        flat[n] = max(flat[n] - zero_db, np.float32(FLOOR_DB))
    return float(zero_db)
