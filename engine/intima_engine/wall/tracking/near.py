"""Following the near wall: the leading edge of the last echo before the lumen."""

import numpy as np

from intima_engine.arrays import Flags, Floats, Singles
from intima_engine.compiling import inner, kernel, plain
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM, columns_in
from intima_engine.model.path import best_path
from intima_engine.wall.curves import PARABOLA, in_runs, line_through, quantile, smooth
from intima_engine.wall.fit.bands import FLOOR_DB
from intima_engine.wall.fit.edges import (
    CENTRE,
    least_mean_most,
    log_amplitude_per_db,
    profiles,
    steepest,
)
from intima_engine.wall.matching import misfits

LINES_PER_COLUMN = 2
REACH_ROWS = 22
"""How far the wall as a whole may have moved, up or down, against the far wall."""
SLACK_ROWS = 8
"""And each column beyond that. More would let it slip from the intima to the adventitia."""
ABOVE_ROWS, BAND_ROWS = 32, 66
"""The band in which the edge is read: above the wall, and in all."""
PATTERN_ABOVE_ROWS, PATTERN_ROWS = 24, 40
"""The same for the mean profile by which the next frame finds the wall."""

MOST_MISFIT_DB = 5.0
"""Root mean square."""

WIDEST_ECHO_ROWS = 10
LEAST_RISE_DB = 0.5
LEAST_FALL_DB = 5.0
DIMMEST_DB = -38.0
STRAYING_MM = 0.15
"""A stretch this far from the rest of the near wall lies on another echo."""
SHORTEST_STRETCH = plain(columns_in(3.0))

NO_PATTERN = np.zeros(0, np.float32)
_STEP_COSTS = (0.06 * np.arange(-3, 4) ** 2).astype(np.float32)


def near_wall(
    echoes: Echoes, guide_mm: Floats, pattern_db: Singles, zero_db: float
) -> tuple[Floats, Flags, Singles] | None:
    """The wall's depth, where it is seen, and its pattern; None if nothing fits `pattern_db`.

    It is sought where the last frame's `pattern_db` fits best, or with none at the guide itself.
    """
    top_mm = guide_mm - (ABOVE_ROWS + REACH_ROWS) * ROW_MM
    levels = echoes.levels_db(top_mm, BAND_ROWS + 2 * REACH_ROWS, ROW_MM, LINES_PER_COLUMN)
    band_db, first_row, misfit, gains = _band_at_pattern(levels, zero_db, pattern_db)
    if misfit > MOST_MISFIT_DB**2:
        return None
    per_db = log_amplitude_per_db(echoes.compressed)
    path = best_path(gains, _STEP_COSTS)
    rows = smooth(path + float(ABOVE_ROWS - SLACK_ROWS), 2.5, PARABOLA)
    edge_rows, seen = _last_echo(profiles(np.exp(band_db * per_db), rows), rows, per_db)
    return top_mm + (edge_rows + first_row) * ROW_MM, seen, _mean_about(band_db, rows)


@inner
def _last_echo_gains(levels_db: Singles) -> Singles:
    """For each row in the slack, whether an echo starts there with nothing but lumen under it."""
    columns, first, rows = levels_db.shape[0], ABOVE_ROWS - SLACK_ROWS, 2 * SLACK_ROWS
    gains = np.empty((columns, rows), np.float32)
    calm = np.empty(levels_db.shape[1], np.float32)
    for column in range(columns):
        left, right = levels_db[max(column - 1, 0)], levels_db[min(column + 1, columns - 1)]
        for row in range(calm.size):
            calm[row] = (left[row] + levels_db[column, row] + right[row]) * np.float32(1 / 3)
        above, below = calm[first - 4 :], calm[first:]
        for row in range(gains.shape[1]):
            echo = (below[row + 1] + below[row + 2] + below[row + 3]) * np.float32(1 / 3)
            later = below[row + 10]
            for n in range(6):
                later = max(later, below[row + 11 + 2 * n])
            rise = max(echo - (above[row] + above[row + 1]) * np.float32(0.5), np.float32(0))
            fall = max(echo - later, np.float32(0))
            moved = np.float32(row - SLACK_ROWS) * np.float32(1 / SLACK_ROWS)
            gains[column, row] = (
                rise / (rise + np.float32(6))
                + (fall + fall) / (fall + np.float32(8))
                - moved * moved * np.float32(0.5)
            )
    return gains


@kernel
def _band_at_pattern(
    levels_db: Singles, zero_db: float, pattern_db: Singles
) -> tuple[Singles, int, float, Singles]:
    """The band about the wall, its first row in `levels_db`, its misfit, and an edge's gains."""
    columns = len(levels_db)
    mean_db = np.zeros((1, PATTERN_ROWS + 2 * REACH_ROWS), np.float32)
    for line in levels_db:
        for row in range(line.size):
            line[row] = max(line[row] - np.float32(zero_db), np.float32(FLOOR_DB))
        for row in range(mean_db.shape[1]):
            mean_db[0, row] += line[ABOVE_ROWS - PATTERN_ABOVE_ROWS + row] * np.float32(1 / columns)
    first_row, misfit = REACH_ROWS, 0.0
    if pattern_db.size:
        by_row = misfits(mean_db, pattern_db)[0]
        first_row = int(by_row.argmin())
        misfit = float(by_row[first_row])
    band_db = np.empty((columns, BAND_ROWS), np.float32)
    for column in range(columns):
        source = levels_db[column, first_row:]
        for row in range(BAND_ROWS):
            band_db[column, row] = source[row]
    return band_db, first_row, misfit, _last_echo_gains(band_db)


@kernel
def _mean_about(band_db: Singles, rows: Floats) -> Singles:
    mean_db = np.zeros(PATTERN_ROWS, np.float32)
    for column in range(rows.size):
        first = int(rows[column] + 0.5) - PATTERN_ABOVE_ROWS
        source = band_db[column, min(max(first, 0), BAND_ROWS - PATTERN_ROWS) :]
        for row in range(PATTERN_ROWS):
            mean_db[row] += source[row] * np.float32(1 / rows.size)
    return mean_db


@kernel
def _last_echo(near: Singles, rows: Floats, per_db: float) -> tuple[Floats, Flags]:
    """From the profiles about `rows`: the row of the echo's leading edge, and where it shows."""
    edge_rows, seen = np.empty(len(near)), np.empty(len(near), np.bool_)
    least_rise, least_fall = np.exp(LEAST_RISE_DB * per_db), np.exp(LEAST_FALL_DB * per_db)
    dimmest = np.exp(DIMMEST_DB * per_db)
    for column in range(len(near)):
        profile = near[column]
        exact = steepest(profile, CENTRE - 3, CENTRE + 4)
        edge = int(exact + 0.5)
        echo = least_mean_most(profile, edge, edge + 5)[2]
        seen[column] = echo >= max(
            least_rise * least_mean_most(profile, edge - 6, edge)[0],
            least_fall * least_mean_most(profile, edge + 10, edge + 20)[1],
            dimmest,
        )
        # In a thick band the lumen's echo has merged with others, and only its end shows.
        half = (echo + least_mean_most(profile, edge + 12, edge + 22)[0]) / 2
        for row in range(edge + 2, edge + 22):
            if profile[row] >= half > profile[row + 1]:
                end = row + (profile[row] - half) / (profile[row] - profile[row + 1])
                exact = max(exact, end - WIDEST_ECHO_ROWS)
                break
        edge_rows[column] = rows[column] + exact - CENTRE
    strayed = line_through(edge_rows, seen)
    for column in range(len(near)):
        strayed[column] -= edge_rows[column]
    usual = quantile(strayed, seen, 0.5)
    for column in range(len(near)):
        seen[column] &= abs(strayed[column] - usual) * ROW_MM < STRAYING_MM
    return edge_rows, in_runs(seen, SHORTEST_STRETCH)
