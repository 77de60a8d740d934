"""The likelihood of a pair of curves (Eq. 8 to 12), as one table for each curve.

Levels are binned, so densities are needed once a bin and not once a sample. Summing log density
ratios down each column leaves one look-up a column as the cost of a curve.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from intima_engine.arrays import Floats, Indices, Singles
from intima_engine.compiling import kernel

LUMEN, WALL, ADVENTITIA = range(3)
TISSUES = 3

Bins = NDArray[np.uint16]


class Binning:
    """Equal bins of level, and the intensity at each one's centre."""

    def __init__(self, lowest_db: float, highest_db: float, bin_db: float) -> None:
        self.lowest_db, self.bin_db = lowest_db, bin_db
        self.count = round((highest_db - lowest_db) / bin_db)
        self.intensity: Floats = 10 ** ((lowest_db + (np.arange(self.count) + 0.5) * bin_db) / 10)
        self.log_intensity: Floats = np.log(self.intensity)

    def of(self, levels_db: Singles) -> Bins:
        return _bins(levels_db, self.lowest_db, self.bin_db, self.count)


@kernel
def _bins(levels_db: Singles, lowest_db: float, bin_db: float, count: int) -> Bins:
    bins = np.empty(levels_db.shape, np.uint16)
    flat_bins, flat_levels = bins.reshape(-1), levels_db.reshape(-1)
    for j in range(flat_levels.size):
        position = (flat_levels[j] - np.float32(lowest_db)) * np.float32(1 / bin_db)
        flat_bins[j] = np.int32(min(max(position, np.float32(0)), np.float32(count - 1)))
    return bins


@lru_cache(maxsize=256)
def strip_layout(columns: int, columns_per_strip: float) -> tuple[Indices, Floats]:
    """Each column's strip, and `(columns, strips)`: Eq. 11's share of each strip in a column."""
    strips = min(columns, max(1, round(columns / columns_per_strip)))
    position = (np.arange(columns) + 0.5) * strips / columns
    distance = np.abs((position - 0.5).clip(0, strips - 1)[:, None] - np.arange(strips))
    return position.astype(np.int64), np.maximum(1 - distance, 0)


@kernel
def count_tissues(bins: Bins, borders: Floats, strip_of_column: Indices, counts: Floats) -> None:
    """Add to `counts`, `(strips, TISSUES, bins)`. Tissue t has rows `borders[t:t + 2, column]`."""
    rows = bins.shape[1]
    for column in range(bins.shape[0]):
        for tissue in range(TISSUES):
            histogram = counts[strip_of_column[column], tissue]
            first = max(0, min(rows, int(borders[tissue, column] + 0.5)))
            last = max(0, min(rows, int(borders[tissue + 1, column] + 0.5)))
            for level in bins[column, first:last]:
                histogram[level] += 1


@kernel
def tissue_weights(densities: Floats, counts: Floats, expected: Floats, trust: float) -> Floats:
    """Each tissue's own weighting of the components, by EM, `(strips, TISSUES, components)`.

    The tissues are labelled by predicted curves, so the weights would confirm a wrong prediction.
    Only the share `trust` of each is therefore learnt; the rest stays at `expected`.
    """
    strips, _, values = counts.shape
    weights = np.empty((strips, TISSUES, 3))
    for strip in range(strips):
        dark, grey, bright = densities[strip, 0], densities[strip, 1], densities[strip, 2]
        for tissue in range(TISSUES):
            histogram = counts[strip, tissue]
            a, b, c = expected[tissue, 0], expected[tissue, 1], expected[tissue, 2]
            for _ in range(3):
                sum_a = sum_b = sum_c = 0.0
                for j in range(values):
                    share = histogram[j] / (a * dark[j] + b * grey[j] + c * bright[j])
                    sum_a += share * dark[j]
                    sum_b += share * grey[j]
                    sum_c += share * bright[j]
                total = a * sum_a + b * sum_b + c * sum_c
                if total > 0:
                    a, b, c = a * sum_a / total, b * sum_b / total, c * sum_c / total
            for i, learnt in enumerate((a, b, c)):
                weights[strip, tissue, i] = trust * learnt + (1 - trust) * expected[tissue, i]
    return weights


@kernel
def _tissue_densities(densities: Floats, weights: Floats, blend: Floats) -> Singles:
    blended = np.zeros((len(blend), TISSUES, densities.shape[2]), np.float32)
    mixed = np.empty(densities.shape[2], np.float32)
    for strip in range(len(densities)):
        dark, grey, bright = densities[strip, 0], densities[strip, 1], densities[strip, 2]
        for tissue in range(TISSUES):
            a, b, c = weights[strip, tissue]
            for j in range(mixed.size):
                mixed[j] = a * dark[j] + b * grey[j] + c * bright[j]
            for column in range(len(blend)):
                share = np.float32(blend[column, strip])
                for j in range(mixed.size if share else 0):
                    blended[column, tissue, j] += share * mixed[j]
    return blended


def tissue_log_densities(densities: Floats, weights: Floats, blend: Floats) -> Singles:
    """Eq. 8 to 11: the log density of each bin in each tissue, `(columns, TISSUES, bins)`."""
    blended = _tissue_densities(densities, weights, blend)
    np.log(blended, out=blended)
    return blended


@kernel
def curve_costs(
    bins: Bins, log_densities: Singles, above: int, weight: float, limit: float, out: Singles
) -> None:
    """Eq. 12: minus the log likelihood, up to a constant, of the curve under the tissue `above`
    lying at each row. Each sample's say is held to `limit` and multiplied by `weight`.
    """
    bound = np.float32(limit)
    for column in range(bins.shape[0]):
        upper, lower = log_densities[column, above], log_densities[column, above + 1]
        total = np.float32(0)
        for row in range(bins.shape[1]):
            level = bins[column, row]
            ratio = min(max(lower[level] - upper[level], -bound), bound) * np.float32(weight)
            out[column, row] = total + ratio * np.float32(0.5)
            total += ratio
