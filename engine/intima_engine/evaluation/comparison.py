"""Every measure of agreement between two outlines of one frame."""

from typing import NamedTuple

import numpy as np

from intima_engine.evaluation.distances import curve_distances
from intima_engine.evaluation.outline import Outline
from intima_engine.evaluation.regions import region_overlap

# The supplement's names for its eight measures, and their fields in `Comparison`.
EIGHT_MEASURES = {
    "se": "sensitivity",
    "sp": "specificity",
    "KI": "dice",
    "ov": "overlap",
    "EArea": "area_error",
    "AEArea": "absolute_area_error",
    "D": "mean_distance_mm",
    "HD": "hausdorff_mm",
}


class Comparison(NamedTuple):
    """Distances are over the stretch that both traced; areas are over all of the reference."""

    covered_fraction: float
    """How much of the reference's length the other outline has."""
    li_mean_mm: float
    li_hausdorff_mm: float
    ma_mean_mm: float
    ma_hausdorff_mm: float
    mean_distance_mm: float
    hausdorff_mm: float
    sensitivity: float
    specificity: float
    dice: float
    overlap: float
    area_error: float
    absolute_area_error: float


def compare_outlines(ours: Outline, reference: Outline) -> Comparison | None:
    """None when the two share no stretch of wall."""
    overlap = region_overlap(ours, reference)
    reference = reference.on_grid()
    ours = ours.at(reference.x_mm)
    li = curve_distances(reference.x_mm, ours.li_mm, reference.li_mm)
    ma = curve_distances(reference.x_mm, ours.ma_mm, reference.ma_mm)
    if overlap is None or li is None or ma is None:
        return None
    return Comparison(
        float(np.mean(ours.traced[reference.traced])),
        *li,
        *ma,
        (li.mean_mm + ma.mean_mm) / 2,
        max(li.hausdorff_mm, ma.hausdorff_mm),
        *overlap,
    )
