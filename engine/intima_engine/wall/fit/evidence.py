"""What the mixtures cannot see: that each curve lies on a rising edge, and near its prediction."""

import math

import numpy as np

from intima_engine.arrays import Floats, Singles
from intima_engine.compiling import inner, kernel
from intima_engine.echo.grid import ROW_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.fit.bands import WINDOW_ROW, Bands

LI_EDGE_NATS = 6.0
HALF_CONVINCED_DB = 6.0
"""Any clear rise out of the lumen will do for LI, since an intima can be faint."""

SIDE_LOBE_DB = 19.0
"""An echo this much fainter than one just under it may be that one's range side lobe."""

MA_EDGE_NATS = 10.0
"""MA's evidence keeps growing with brightness, so the adventitia beats echoes in the media."""

BRIGHTNESS_POWER = {False: 0.75, True: 0.6}
"""Of amplitude, by whether the frame is B-mode, whose grey map may stretch the bright end."""

TEMPORAL_SD_MM = 0.12
TEMPORAL_MOST_NATS = 1.0
"""The prediction settles close calls, and cannot hold a curve against the picture."""


def window_costs(
    bands: Bands, tissue_costs: Singles, predicted_mm: Floats, trust: float
) -> Singles:
    """`(2, columns, window rows)`: the tissue costs, less the edges' evidence, with Eq. 17."""
    calm_db = _calm(bands.levels_db)
    brightness = np.exp(calm_db[MA] * (BRIGHTNESS_POWER[bands.compressed] * math.log(10) / 20))
    return _add_evidence(
        tissue_costs,
        calm_db[LI],
        brightness,
        bands.compressed,
        bands.rows_of(predicted_mm),
        ROW_MM,
        trust,
        WINDOW_ROW,
    )


@kernel
def _calm(levels_db: Singles) -> Singles:
    """Average each column with its neighbours, 1-2-1."""
    calm = np.empty_like(levels_db)
    columns = levels_db.shape[1]
    for curve in range(2):
        for column in range(columns):
            left, here = levels_db[curve, max(column - 1, 0)], levels_db[curve, column]
            right, out = levels_db[curve, min(column + 1, columns - 1)], calm[curve, column]
            for row in range(out.size):
                out[row] = (left[row] + right[row] + here[row] + here[row]) * np.float32(0.25)
    return calm


@inner
def _reward_first_rise(levels_db: Singles, first: int, costs: Singles) -> None:
    """Compare the echo just under each row with the mean over half a millimetre above it."""
    for column in range(costs.shape[0]):
        above, below = levels_db[column, first - 14 :], levels_db[column, first:]
        for row in range(costs.shape[1]):
            lumen = np.float32(0)
            for n in range(6):
                lumen += above[row + 2 * n]
            lumen = max(lumen * np.float32(1 / 6), (above[row + 9] + above[row + 10]) / 2)
            echo = (below[row + 1] + below[row + 2] + below[row + 3]) * np.float32(1 / 3)
            rise = max(echo - lumen, np.float32(0))
            costs[column, row] -= (
                np.float32(LI_EDGE_NATS) * rise / (rise + np.float32(HALF_CONVINCED_DB))
            )


@inner
def _charge_side_lobes(levels_db: Singles, first: int, costs: Singles) -> None:
    for column in range(costs.shape[0]):
        below = levels_db[column, first:]
        for row in range(costs.shape[1]):
            echo = max(below[row + 1], below[row + 2], below[row + 3])
            ahead = below[row + 6]
            for n in range(8, 18, 2):
                ahead = max(ahead, below[min(row + n, below.size - 1)])
            excess = (ahead - echo - np.float32(SIDE_LOBE_DB)) * np.float32(0.2)
            costs[column, row] += np.float32(LI_EDGE_NATS) * min(
                max(excess, np.float32(0)), np.float32(0.6)
            )


@inner
def _reward_bright_rise(brightness: Singles, first: int, costs: Singles) -> None:
    for column in range(costs.shape[0]):
        above, below = brightness[column, first - 4 :], brightness[column, first + 1 :]
        brightest = np.float32(0)
        for value in brightness[column]:
            brightest = max(brightest, value)
        # A dim stretch of wall counts nearly as much as a bright one; a shadow hardly at all.
        weight = np.float32(MA_EDGE_NATS / 3 / (0.75 * brightest + 0.25))
        for row in range(costs.shape[1]):
            rise = below[row] + below[row + 1] + below[row + 2]
            rise -= above[row] + above[row + 1] + above[row + 2]
            costs[column, row] -= weight * max(rise, np.float32(0))


@kernel
def _add_evidence(
    tissue_costs: Singles,
    li_levels_db: Singles,
    ma_brightness: Singles,
    compressed: bool,
    predicted_rows: Floats,
    row_mm: float,
    trust: float,
    first_rows: tuple[int, int],
) -> Singles:
    _, columns, rows = tissue_costs.shape
    costs = np.empty((2, columns, rows - first_rows[0] - first_rows[1]), np.float32)
    weight, most = np.float32((row_mm / TEMPORAL_SD_MM) ** 2 / 2), trust * TEMPORAL_MOST_NATS
    for curve, first in enumerate(first_rows):
        for column in range(columns):
            for row in range(costs.shape[2]):
                distance = np.float32(first + row - predicted_rows[curve, column])
                temporal = min(weight * distance * distance, np.float32(most))
                costs[curve, column, row] = tissue_costs[curve, column, first + row] + temporal
    _reward_first_rise(li_levels_db, first_rows[0], costs[0])
    if not compressed:
        _charge_side_lobes(li_levels_db, first_rows[0], costs[0])
    _reward_bright_rise(ma_brightness, first_rows[1], costs[1])
    return costs
