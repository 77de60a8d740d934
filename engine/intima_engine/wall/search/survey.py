"""A coarse look at the whole picture, for the places where a vessel's far wall might be."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats, Indices, Singles
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import column_count, columns_in
from intima_engine.model.path import best_path
from intima_engine.wall.curves import quantile

ROW_MM = 0.1
DEEPEST_MM = 100.0
"""Below the picture's top. No carotid lies deeper, even in a picture of the whole screen."""

DARK_ROWS, GAP_ROWS, BRIGHT_ROWS = 24, 2, 7
"""A floor is judged by the mean of a dark stretch above it and a bright one below."""

SILENT_DB = 85.0
LEAST_RISE_DB = 9.0
SHORTEST_MM = 7.5
MOST_FLOORS = 4

_STEPS = np.abs(np.arange(-10, 11))
_STEP_COSTS = (0.02 * _STEPS + 0.012 * _STEPS**2).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Floor:
    """A line with darkness above it and brightness below."""

    depth_mm: Floats
    seen: Flags
    rise_db: float
    """Along its better part."""


class Survey:
    """The picture on a coarse grid, and how floor-like each place in it is."""

    def __init__(self, echoes: Echoes) -> None:
        geometry = echoes.geometry
        self._top_mm = geometry.depth_origin_mm
        rows = int(min(geometry.bottom_mm - self._top_mm, DEEPEST_MM) / ROW_MM)
        top_mm = np.full(column_count(geometry), float(self._top_mm))
        levels = echoes.levels_db(top_mm, rows, ROW_MM, lines_per_column=3)
        self.levels_db: Singles = (
            levels if echoes.compressed else np.maximum(levels, levels.max() - SILENT_DB)
        )
        bright, gap, dark = BRIGHT_ROWS, GAP_ROWS, DARK_ROWS
        self._rise_db = np.zeros_like(self.levels_db)
        self._rise_db[:, dark + gap : 1 - bright] = (
            window_means(self.levels_db, bright)[:, dark + gap :]
            - window_means(self.levels_db, dark)[:, : -bright - gap]
        )

    def rows_of(self, depth_mm: Floats) -> Indices:
        return np.rint((depth_mm - self._top_mm) / ROW_MM).astype(np.int64)

    def along(self, curve_mm: Floats, from_mm: float, to_mm: float) -> Singles:
        """The levels between two distances below a curve. The picture's edges carry on."""
        distances = np.arange(round(from_mm / ROW_MM), round(to_mm / ROW_MM))
        rows = (self.rows_of(curve_mm)[:, None] + distances).clip(0, self.levels_db.shape[1] - 1)
        levels: Singles = self.levels_db[np.arange(len(rows))[:, None], rows]
        return levels

    def floors(self, between_mm: tuple[Floats, Floats] | None = None) -> list[Floor]:
        """The best few floors, strongest first, or the one best between two curves."""
        rise = self._rise_db.copy()
        rise[1:-1] = (rise[:-2] + 2 * rise[1:-1] + rise[2:]) / 4
        rows = np.arange(rise.shape[1])
        if between_mm is not None:
            upper, lower = (self.rows_of(curve)[:, None] for curve in between_mm)
            rise[(rows < upper) | (rows > lower)] = -np.inf
        # The root keeps a short, brilliant line (text, a specular echo) from beating a long one.
        gains = np.sqrt(np.maximum(rise / LEAST_RISE_DB, 0.5))
        gains[np.isinf(rise)] = -10
        columns = np.arange(len(rise))
        floors: list[Floor] = []
        while len(floors) < (MOST_FLOORS if between_mm is None else 1):
            path = best_path(gains, _STEP_COSTS)
            seen = _best_stretch(gains[columns, path] - 1)
            if seen.sum() < columns_in(SHORTEST_MM):
                break
            rise_db = quantile(rise[columns, path].astype(np.float64), seen, 0.75)
            floors.append(Floor(self._top_mm + path * ROW_MM, seen, rise_db))
            near = np.abs(rows - path[:, None]) < 2.0 / ROW_MM
            gains[near & seen[:, None]] = 0.6
        return floors


def _best_stretch(gains: Singles) -> Flags:
    """The positive columns in the stretch with the greatest sum, which may span a shadow."""
    sums = np.concatenate(([0], np.cumsum(np.maximum(gains, -0.25))))
    stop = np.argmax(sums - np.minimum.accumulate(sums))
    start = np.argmin(sums[: stop + 1])
    columns = np.arange(len(gains))
    return (gains > 0) & (columns >= start) & (columns < stop)


def window_means(levels: Singles, rows: int) -> Singles:
    """The mean of `rows` rows from each row down, as far as they fit."""
    sums = np.zeros((len(levels), levels.shape[1] + 1), np.float32)
    np.cumsum(levels, axis=1, out=sums[:, 1:])
    means: Singles = (sums[:, rows:] - sums[:, :-rows]) / np.float32(rows)
    return means
