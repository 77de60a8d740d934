"""How the wall has moved since the last frame, from the echoes about MA."""

import numpy as np

from intima_engine.arrays import Flags, Floats, Singles
from intima_engine.compiling import kernel
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM
from intima_engine.model.posterior import MA
from intima_engine.wall.fit.bands import INNER_ROWS, OUTER_ROWS, Bands, floored_levels_db

PATTERN_ROWS = INNER_ROWS + OUTER_ROWS
REACH_ROWS = 24
"""Up or down. A wall that moves farther between two frames is searched for afresh."""
REACH_COLUMNS = 3
TILT_ROWS = 6


def pattern_about(bands: Bands, curves_mm: Floats) -> Singles:
    """The levels from just above MA to a millimetre under it, `(columns, PATTERN_ROWS)`."""
    return _cut(bands.levels_db[MA], bands.rows_of(curves_mm)[MA] - INNER_ROWS, PATTERN_ROWS)


def axial_motion_mm(
    echoes: Echoes, ma_mm: Floats, pattern: Singles, seen: Flags
) -> tuple[Floats, float]:
    """How far each column has moved down, and how well the pattern matches there, up to 1."""
    top_mm = ma_mm - (INNER_ROWS + REACH_ROWS) * ROW_MM
    levels = floored_levels_db(echoes, top_mm, PATTERN_ROWS + 2 * REACH_ROWS, lines_per_column=1)
    rows, match = _match_depths(pattern, levels, seen)
    return rows * ROW_MM, match


@kernel
def _cut(levels: Singles, first_rows: Floats, rows: int) -> Singles:
    cut = np.empty((len(levels), rows), np.float32)
    for column in range(len(levels)):
        source = levels[
            column, max(0, min(int(first_rows[column] + 0.5), levels.shape[1] - rows)) :
        ]
        for row in range(rows):
            cut[column, row] = source[row]
    return cut


@kernel
def _match_depths(pattern: Singles, levels: Singles, seen: Flags) -> tuple[Floats, float]:
    """Correlate the mean profiles of the wall's two halves; their shifts give its tilt too."""
    rows, shifts = pattern.shape[1], levels.shape[1] - pattern.shape[1] + 1
    before, now = np.zeros((2, rows), np.float32), np.zeros((2, levels.shape[1]), np.float32)
    centres, counts = np.zeros(2), np.zeros(2)
    total = 0
    for column in range(seen.size):
        total += seen[column]
    for column in range(seen.size):
        if seen[column]:
            half = int(2 * counts[0] >= total)
            centres[half] += column
            counts[half] += 1
            for row in range(rows):
                before[half, row] += pattern[column, row]
            for row in range(levels.shape[1]):
                now[half, row] += levels[column, row]
    scores = np.empty((2, shifts))
    for half in range(2):
        for shift in range(shifts):
            moved = now[half, shift:]
            a = b = aa = bb = ab = 0.0
            for row in range(rows):
                x, y = float(before[half, row]), float(moved[row])
                a, b, aa, bb, ab = a + x, b + y, aa + x * x, bb + y * y, ab + x * y
            spread = max((aa - a * a / rows) * (bb - b * b / rows), 1e-9)
            scores[half, shift] = (ab - a * b / rows) / np.sqrt(spread)
    match, left, right = -2.0, shifts // 2, shifts // 2
    for one in range(shifts):
        for other in range(max(one - TILT_ROWS, 0), min(one + TILT_ROWS + 1, shifts)):
            score = (scores[0, one] + scores[1, other]) / 2 - 0.002 * (one - other) ** 2
            if score > match:
                match, left, right = score, one, other
    left_x, right_x = centres[0] / max(counts[0], 1), centres[1] / max(counts[1], 1)
    slope = (right - left) / max(right_x - left_x, 12.0)
    moved_rows = np.empty(seen.size)
    for column in range(seen.size):
        moved_rows[column] = (left + right) / 2 + slope * (column - (left_x + right_x) / 2)
        moved_rows[column] -= shifts // 2
    return moved_rows, match


@kernel
def lateral_motion(before: Singles, now: Singles, seen: Flags) -> float:
    """How many columns the speckle under MA has moved to the right."""
    columns, rows = before.shape
    scores = np.zeros(2 * REACH_COLUMNS + 1)
    for n in range(scores.size):
        shift, pairs = n - REACH_COLUMNS, 0
        for column in range(max(0, -shift), min(columns, columns - shift)):
            if seen[column] and seen[column + shift]:
                old, new = before[column], now[column + shift]
                total = np.float32(0)
                for row in range(rows):
                    total += (old[row] - new[row]) * (old[row] - new[row])
                scores[n] += total
                pairs += 1
        scores[n] = scores[n] / pairs if pairs else 1e30
    best = REACH_COLUMNS
    for n in range(1, scores.size - 1):
        if scores[n] < scores[best]:
            best = n
    # A column is a box average, so the mismatch is V-shaped about its least, not a parabola.
    left, right = scores[best - 1], scores[best + 1]
    fraction = (left - right) / max(2 * (max(left, right) - scores[best]), 1e-9)
    return float(best - REACH_COLUMNS + min(max(fraction, -0.5), 0.5))
