"""Agreement with reference curves: section IV of the 2009 paper and the 2011 supplement."""

from intima_engine.evaluation.distances import Distances, curve_distances
from intima_engine.evaluation.outline import Outline
from intima_engine.evaluation.regions import Overlap, common_offset_mm, region_overlap

__all__ = [
    "Distances",
    "Outline",
    "Overlap",
    "common_offset_mm",
    "curve_distances",
    "region_overlap",
]
