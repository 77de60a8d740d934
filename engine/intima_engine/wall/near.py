"""The near wall: the leading edge of the last echo before the lumen."""

from typing import NamedTuple

import numpy as np

from intima_engine.arrays import Flags, Floats, Singles
from intima_engine.compiling import kernel
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM, columns_in
from intima_engine.model.path import best_path
from intima_engine.wall import edges
from intima_engine.wall.bands import FLOOR_DB
from intima_engine.wall.curves import bridge, in_runs, line_through, quantile, smooth

MARGIN_ROWS = (8, 22)
"""Above and below the window."""
WINDOW_ROWS = 36
LINES_PER_COLUMN = 3

ECHO_MM = 0.25
"""From an echo's leading edge to its end, roughly."""
PARALLEL_MM = 0.45
FAINTEST_INTIMA_DB = 20.0
"""Under the adventitia. A fainter echo is its side lobe or its reverberation."""

LEAST_RISE_DB = 0.5
LEAST_FALL_DB = 5.0
DIMMEST_DB = -38.0
STRAYING_MM = 0.15
"""A stretch this far from the rest of the near wall lies on another echo."""

_STEP_COSTS = (0.06 * np.arange(-3, 4) ** 2).astype(np.float32)


class NearWall(NamedTuple):
    depth_mm: Floats
    seen: Flags
    echo_db: Floats


def find_near_wall(echoes: Echoes, roof_mm: Floats, imt_mm: float, zero_db: float) -> Floats:
    """A guide for the near wall, given the roof: the end of either its intima or its adventitia."""
    roof_mm = smooth(roof_mm, 4.0, 2) - ECHO_MM
    upper = near_wall(echoes, roof_mm, zero_db)
    lower = near_wall(echoes, roof_mm + max(imt_mm, 0.6) + ECHO_MM / 2, zero_db)
    fainter_db = quantile(upper.echo_db - lower.echo_db, lower.seen, 0.5)
    apart_mm = lower.depth_mm - upper.depth_mm
    uneven_mm = quantile(apart_mm, lower.seen, 0.85) - quantile(apart_mm, lower.seen, 0.15)
    is_intima = (
        lower.seen.sum() > 0.4 * upper.seen.sum()
        and fainter_db < FAINTEST_INTIMA_DB
        and uneven_mm < PARALLEL_MM
    )
    found = lower if is_intima else upper
    return roof_mm + bridge(found.depth_mm - roof_mm, found.seen, 0)


def near_wall(echoes: Echoes, guide_mm: Floats, zero_db: float) -> NearWall:
    """The near wall within 0.7 mm of `guide_mm`."""
    above, below = MARGIN_ROWS
    top_mm = guide_mm - (above + WINDOW_ROWS / 2) * ROW_MM
    levels = echoes.levels_db(top_mm, above + WINDOW_ROWS + below, ROW_MM, LINES_PER_COLUMN)
    levels -= zero_db
    np.maximum(levels, FLOOR_DB, out=levels)
    path = best_path(_last_echo_gains(levels, above, WINDOW_ROWS), _STEP_COSTS)
    rows = smooth(path + float(above), 2.5, 2)
    per_db = edges.log_amplitude_per_db(echoes.compressed)
    moved, shown = edges.read_last_echo(edges.profiles(np.exp(levels * per_db), rows))
    before_db, echo_db, after_db = np.log(shown) / per_db
    seen = (
        (echo_db - before_db >= LEAST_RISE_DB)
        & (echo_db - after_db >= LEAST_FALL_DB)
        & (echo_db >= DIMMEST_DB)
    )
    near_mm = top_mm + (rows + moved) * ROW_MM
    strayed_mm = near_mm - guide_mm
    strayed_mm -= line_through(strayed_mm, seen)
    seen &= np.abs(strayed_mm - quantile(strayed_mm, seen, 0.5)) < STRAYING_MM
    return NearWall(near_mm, in_runs(seen, columns_in(3.0)), echo_db)


@kernel
def _last_echo_gains(levels_db: Singles, first: int, rows: int) -> Singles:
    """For each row, whether an echo starts there with nothing but lumen under it.

    The window's middle is favoured, or the bright adventitia would draw the curve off the intima.
    """
    columns = levels_db.shape[0]
    gains = np.empty((columns, rows), np.float32)
    calm = np.empty(levels_db.shape[1], np.float32)
    for column in range(columns):
        left, right = levels_db[max(column - 1, 0)], levels_db[min(column + 1, columns - 1)]
        for row in range(calm.size):
            calm[row] = (left[row] + levels_db[column, row] + right[row]) * np.float32(1 / 3)
        above, below = calm[first - 4 :], calm[first:]
        for row in range(rows):
            echo = (below[row + 1] + below[row + 2] + below[row + 3]) * np.float32(1 / 3)
            later = below[row + 10]
            for n in range(6):
                later = max(later, below[row + 11 + 2 * n])
            rise = max(echo - (above[row] + above[row + 1]) * np.float32(0.5), np.float32(0))
            fall = max(echo - later, np.float32(0))
            moved = np.float32(2 * row / rows - 1)
            gains[column, row] = (
                rise / (rise + np.float32(6)) + 2 * fall / (fall + np.float32(8)) - moved * moved
            )
    return gains
