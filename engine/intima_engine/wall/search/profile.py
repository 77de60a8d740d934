"""A wall's mean profile in depth. Averaging along the wall shows layers that speckle hides."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from intima_engine.arrays import Flags, Floats, Indices, Singles
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM, rows_in
from intima_engine.model.path import best_path
from intima_engine.wall.curves import PARABOLA, bridge, smooth
from intima_engine.wall.fit.bands import floored_levels_db
from intima_engine.wall.matching import misfits

LINES_PER_COLUMN = 3
SLACKS_MM = (1.6, 0.32)
"""How far each round may move a column. A rough guide can be on either line of a thick wall."""
_STEP_COSTS = (0.35 * np.abs(np.arange(-10, 11)) ** 1.5).astype(np.float32)

MARGIN_MM = 2.4
"""A profile reaches this far on either side of its guide."""
CLOSEST_MM, FARTHEST_MM = 0.3, 1.8
"""Between the two lines of a wall."""
EDGE_ROWS = 6
PAUSE = 0.35
"""A rise has ended when its slope falls to this share."""
LOUDNESS = 0.5
"""A power of amplitude. In decibels a side lobe rises as much as an echo, and in amplitude a faint
intima hardly rises at all."""


class Edges(NamedTuple):
    """The places where a profile rises, with their loudness against its brightest echo."""

    rows: Indices
    foot: Singles
    peak: Singles
    before: Singles
    """The loudest that comes before the rise."""
    behind: Singles
    """The mean from 0.3 to 0.6 mm past it."""
    distinct: Flags
    """Whether the rise ends, rather than run on as the skirt of a brighter echo does."""

    @property
    def apart_mm(self) -> Floats:
        """From each edge down to each other one."""
        return (self.rows - self.rows[:, None]) * ROW_MM

    @property
    def as_adventitia(self) -> Singles:
        """A high rise to a bright echo, with more tissue behind it."""
        score: Singles = (self.peak - self.foot) * np.sqrt(self.peak * self.behind)
        return score

    @property
    def as_first_echo(self) -> Singles:
        return (self.peak - self.before).clip(0)


def profile_along(echoes: Echoes, guide_mm: Floats, use: Flags) -> tuple[Floats, Singles]:
    """The depth of row 0 in each column, once it is shifted to match the rest, and their mean."""
    top_mm, rows = guide_mm - MARGIN_MM, rows_in(2 * MARGIN_MM)
    for slack in map(rows_in, SLACKS_MM):
        levels = floored_levels_db(
            echoes, top_mm - slack * ROW_MM, rows + 2 * slack, LINES_PER_COLUMN
        )
        misfit = misfits(levels, levels[use, slack:-slack].mean(axis=0))
        shifts = best_path(-misfit * use[:, None], _STEP_COSTS) - slack
        top_mm = smooth(bridge(top_mm + shifts * ROW_MM, use, 8), 2.5, PARABOLA)
    return top_mm, floored_levels_db(echoes, top_mm, rows, LINES_PER_COLUMN)[use].mean(axis=0)


def rising_edges(levels_db: Singles) -> Edges:
    loudness = 10 ** ((levels_db - levels_db.max()) * (LOUDNESS / 20))
    slope = loudness[2:] - loudness[:-2]
    steepest = (slope[1:-1] > np.maximum(slope[:-2], 0)) & (slope[1:-1] >= slope[2:])
    rows = np.flatnonzero(steepest) + 2
    padded = np.pad(loudness, (EDGE_ROWS, 3 * EDGE_ROWS), "edge")
    about = sliding_window_view(padded, EDGE_ROWS + 1)
    later = sliding_window_view(np.pad(slope, (0, 2 * EDGE_ROWS), "edge"), 2 * EDGE_ROWS)
    # A rise lasts for as long as it slows down. What steepens again is the next one.
    slowing = np.diff(later[rows - 1, :EDGE_ROWS], axis=1) <= 0
    rising = about[rows + EDGE_ROWS, 1:-1] * np.cumprod(slowing, axis=1)
    return Edges(
        rows=rows,
        foot=about[rows].min(axis=1),
        peak=np.maximum(rising.max(axis=1), loudness[rows]).astype(np.float32),
        before=np.maximum.accumulate(loudness)[np.maximum(rows - EDGE_ROWS, 0)],
        behind=about[rows + 2 * EDGE_ROWS + 2].mean(axis=1),
        distinct=later[rows].min(axis=1) < PAUSE * slope[rows - 1],
    )


def double_line_mm(echoes: Echoes, floor_mm: Floats, seen: Flags) -> Floats | None:
    """Guides for LI and MA: the first clear echo near a floor, and the best rise under it."""
    top_mm, levels_db = profile_along(echoes, floor_mm, seen)
    edges = rising_edges(levels_db)
    scores = np.outer(edges.as_first_echo, edges.as_adventitia)
    scores *= (edges.apart_mm > CLOSEST_MM) & (edges.apart_mm < FARTHEST_MM)
    if not scores.any():
        return None
    pair = np.array(np.unravel_index(scores.argmax(), scores.shape))
    guides_mm: Floats = top_mm + edges.rows[pair, None] * ROW_MM
    return guides_mm
