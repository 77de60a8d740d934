"""Moving each curve to its echo's leading edge, and reading the layers that lie about it."""

import math
from typing import NamedTuple

import numpy as np

from intima_engine.arrays import Floats, Singles
from intima_engine.compiling import inner, kernel
from intima_engine.echo.grid import ROW_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.fit.bands import Bands

CENTRE = 28
"""A profile has this many rows on either side of its curve."""

REACH_ROWS = 6
LI_REACH_ROWS = 11
"""How far a curve may move. LI may have stopped on a side lobe, so it looks farther down."""

GREY_POWER = 0.4
"""B-mode's steepest rise is taken in this power of amplitude. People trace the rise of the grey
levels (a power near 0), which moves with contrast; the true amplitude (1) does not, but it needs
the scanner's own compression curve."""


class Layers(NamedTuple):
    """The levels in each column, in dB under the wall's bright echoes."""

    lumen_db: Floats
    intima_db: Floats
    media_db: Floats
    """The darkest place just above MA."""
    inside_db: Floats
    """The mean over the wall, from under the intima's echo to above the adventitia's."""
    adventitia_db: Floats
    beyond_db: Floats
    """The mean from 0.3 to 0.6 mm under MA, past the echo of the interface itself."""
    core_db: Floats
    """The brightest place in the wall that belongs to neither curve's echo."""
    own_db: Floats
    """The mean under MA in this column alone, which a narrow shadow darkens in full."""
    pause: Floats
    """The least slope between the two edges, over LI's own. It is negative in a dark media."""


def log_amplitude_per_db(compressed: bool) -> float:
    return (GREY_POWER if compressed else 1.0) * math.log(10) / 20


def leading_edges(bands: Bands, curves_mm: Floats) -> tuple[Floats, Layers]:
    per_db = log_amplitude_per_db(bands.compressed)
    amplitude = np.exp(bands.levels_db * per_db)
    rows = bands.rows_of(curves_mm)
    upper, lower = profiles(amplitude[LI], rows[LI]), profiles(amplitude[MA], rows[MA])
    li_reach = REACH_ROWS if bands.compressed else LI_REACH_ROWS
    edges_mm, layers = _read_layers(
        upper, lower, curves_mm, amplitude[MA], rows[MA], li_reach, per_db
    )
    return edges_mm, Layers(*layers)


@kernel
def profiles(amplitude: Singles, rows: Floats) -> Singles:
    """The amplitude about a curve, averaged along it over some 2 mm, `(columns, 2 CENTRE + 1)`."""
    columns, last = amplitude.shape[0], amplitude.shape[1] - 1
    aligned = np.empty((columns, 2 * CENTRE + 1), np.float32)
    for column in range(columns):
        row = min(max(rows[column], 0.0), last)
        top, fraction, line = int(row) - CENTRE, np.float32(row - int(row)), amplitude[column]
        for n in range(aligned.shape[1]):
            upper = line[np.uint64(min(max(top + n, 0), last))]
            lower = line[np.uint64(min(max(top + n + 1, 0), last))]
            aligned[column, n] = upper + fraction * (lower - upper)
    averaged = np.zeros_like(aligned)
    for column in range(columns):
        out = averaged[column]
        for offset in range(-2, 3):
            other = aligned[min(max(column + offset, 0), columns - 1)]
            weight = np.float32((3 - abs(offset)) / 9)
            for n in range(out.size):
                out[n] += weight * other[n]
    return averaged


@inner
def steepest(profile: Singles, first: int, last: int) -> float:
    """The row, to a fraction, of the steepest rise that peaks between `first` and `last`."""
    found, best = float(CENTRE), 0.0
    for row in range(first, last + 1):
        before = profile[row] - profile[row - 2]
        here = profile[row + 1] - profile[row - 1]
        after = profile[row + 2] - profile[row]
        nearness = 1 / (1 + ((row - CENTRE) / 6.5) ** 2)
        if here > before and here >= after and here * nearness > best:
            best = here * nearness
            found = row + (after - before) / (2 * (2 * here - before - after))
    return found


@inner
def least_mean_most(profile: Singles, first: int, last: int) -> tuple[float, float, float]:
    least, total, most = np.inf, 0.0, 0.0
    first = min(max(first, 0), profile.size - 1)
    last = min(max(last, first), profile.size - 1)
    for row in range(first, last + 1):
        least, most = min(least, profile[row]), max(most, profile[row])
        total += profile[row]
    return least, total / (last - first + 1), most


@kernel
def _read_layers(
    uppers: Singles,
    lowers: Singles,
    curves_mm: Floats,
    ma_band: Singles,
    ma_rows: Floats,
    li_reach: int,
    per_db: float,
) -> tuple[Floats, Floats]:
    edges_mm, layers = curves_mm.copy(), np.empty((9, ma_rows.size))
    for column in range(ma_rows.size):
        upper, lower = uppers[column], lowers[column]
        gap = (curves_mm[MA, column] - curves_mm[LI, column]) / ROW_MM
        room = int(min(max(gap / 2 - 0.5, 1.0), REACH_ROWS))
        li_room = int(min(max(gap - 8, room), li_reach))
        li_exact = steepest(upper, CENTRE - REACH_ROWS, CENTRE + li_room)
        ma_exact = steepest(lower, CENTRE - room, CENTRE + REACH_ROWS)
        edges_mm[LI, column] += (li_exact - CENTRE) * ROW_MM
        edges_mm[MA, column] += (ma_exact - CENTRE) * ROW_MM
        li, ma = int(li_exact + 0.5), int(ma_exact + 0.5)
        apart = int(min(max(gap + ma_exact - li_exact + 0.5, 2.0), 1000.0))

        least_slope = np.inf
        for row in range(li + 1, min(li + apart, upper.size - 1)):
            least_slope = min(least_slope, upper[row + 1] - upper[row - 1])
        own = int(ma_rows[column])
        layers[0, column] = least_mean_most(upper, li - 24, li - 7)[1]
        layers[1, column] = least_mean_most(upper, li, li + min(7, apart // 2))[2]
        layers[2, column] = least_mean_most(lower, ma - min(10, apart - 2), ma)[0]
        layers[3, column] = least_mean_most(lower, ma - max(apart - 8, apart // 3), ma - 3)[1]
        layers[4, column] = least_mean_most(lower, ma, ma + 9)[2]
        layers[5, column] = least_mean_most(lower, ma + 7, ma + 16)[1]
        inside = max(apart - 9, 0)
        layers[6, column] = max(
            least_mean_most(upper, li, li + inside)[2],
            least_mean_most(lower, ma - apart, ma - 9)[2] if apart > CENTRE else 0.0,
        )
        layers[7, column] = least_mean_most(ma_band[column], own, own + 16)[1]
        for layer in range(8):
            layers[layer, column] = math.log(layers[layer, column]) / per_db
        layers[8, column] = least_slope / max(upper[li + 1] - upper[li - 1], 1e-9)
    return edges_mm, layers
