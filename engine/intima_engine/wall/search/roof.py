"""Finding the near wall. Seen from the lumen, it is the far wall's mirror image."""

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.echo import grid
from intima_engine.echo.band import Echoes
from intima_engine.model.path import best_path
from intima_engine.wall.curves import LEVEL, PARABOLA, bridge, quantile, smooth
from intima_engine.wall.search.profile import CLOSEST_MM, Edges, profile_along, rising_edges
from intima_engine.wall.search.survey import ROW_MM, Survey, window_means

DIAMETER_RANGE_MM = (2.8, 12.0)
NEAR_WALL_ROWS = 10
LUMEN_ROWS = 15
GHOST_DB = 5.0
_STEP_COSTS = (0.3 * np.arange(-4, 5) ** 2).astype(np.float32)

ECHO_ROWS = grid.rows_in(0.2)
"""From an echo's leading edge to its end, roughly."""
WIDEST_BAND_ROWS = grid.rows_in(0.5)
ROUGHLY_ALIKE, ALIKE = (0.1, 0.25), (0.06, 0.15)
"""The SD of the near wall's thickness about the far wall's: millimetres, plus a share of it."""

# These are in loudness, as `Edges` are.
PLAIN_FALL = 0.2
"""A greater fall is no more like an intima, or the adventitia would pass for one under a fascia."""
LEAST_ROOM, USUAL_ROOM = 0.55, 0.8
FAINTEST_INTIMA = 0.19
LEAST_INTIMA_RATIO = 1.12
LEAST_PAIR = 0.015
"""Against the best single line. With less, the near wall shows no intima of its own."""


def find_roof(survey: Survey, floor_mm: Floats, use: Flags) -> tuple[Floats, float]:
    """Roughly where the near wall's intima or its adventitia ends, and its level over the lumen."""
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
    gains[:, :-LUMEN_ROWS] -= np.maximum(nearer_db[:, LUMEN_ROWS:], 0)
    gains[~use] = 0
    path = best_path(gains, _STEP_COSTS)
    found_db = fall_db[np.arange(len(path)), path].astype(np.float64)
    return floor_mm - widest + bridge(path * ROW_MM, use, LEVEL), quantile(found_db, use, 0.5)


def find_near_wall(
    echoes: Echoes, roof_mm: Floats, use: Flags, imt_mm: float
) -> tuple[Floats, float]:
    """A guide to the lumen's echo, and how plainly it is part of a double line, up to 1."""
    top_mm, levels_db = profile_along(echoes, smooth(roof_mm, 4.0, PARABOLA), use)
    ends = rising_edges(mirror_db := levels_db[::-1])
    if not len(ends.rows):
        return roof_mm, 0.0
    shows = (ends.peak > FAINTEST_INTIMA) & (ends.peak > LEAST_INTIMA_RATIO * ends.foot)
    pairs = np.minimum(ends.peak - ends.foot, PLAIN_FALL) * shows
    pairs *= _adventitia_behind(ends, imt_mm, ROUGHLY_ALIKE)
    if pairs.max() > LEAST_PAIR * ends.as_adventitia.max():
        row = ends.rows[pairs.argmax()] + ECHO_ROWS
    else:  # One band, which may be thick and fade slowly.
        end = ends.rows[ends.as_adventitia.argmax()]
        row = end + mirror_db[end : end + WIDEST_BAND_ROWS].argmax() + ECHO_ROWS // 2
    # In a noisy picture nothing can fall far, so falls count against the room that they have.
    room = min(max(1 - ends.foot.min(), LEAST_ROOM) / USUAL_ROOM, 1.0)
    plain = np.minimum(ends.as_first_echo / room / PLAIN_FALL, 1)
    plain *= _adventitia_behind(ends, imt_mm, ALIKE) / room
    return top_mm + (len(levels_db) - 1 - row) * grid.ROW_MM, float(plain.max())


def _adventitia_behind(ends: Edges, imt_mm: float, spread: tuple[float, float]) -> Floats:
    """For each distinct edge, the best adventitia that lies about `imt_mm` behind it."""
    apart_mm, sd_mm = ends.apart_mm, spread[0] + spread[1] * imt_mm
    alike = np.exp(-np.square((apart_mm - imt_mm) / sd_mm) / 2) * (apart_mm > CLOSEST_MM)
    best: Floats = (alike * ends.as_adventitia).max(axis=1) * ends.distinct
    return best
