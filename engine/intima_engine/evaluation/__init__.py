"""Agreement with reference curves: section IV of the 2009 paper and the 2011 supplement."""

from intima_engine.evaluation.agreement import Agreement, Reading, agree
from intima_engine.evaluation.comparison import EIGHT_MEASURES, Comparison, compare_outlines
from intima_engine.evaluation.distances import Distances, curve_distances
from intima_engine.evaluation.outline import Outline
from intima_engine.evaluation.regions import Overlap, common_offset_mm, region_overlap
from intima_engine.evaluation.statistics import Limits, limits_of_agreement, welch_p_value
from intima_engine.evaluation.summary import Case, Tracings, between_readers, summarise_study

__all__ = [
    "EIGHT_MEASURES",
    "Agreement",
    "Case",
    "Comparison",
    "Distances",
    "Limits",
    "Outline",
    "Overlap",
    "Reading",
    "Tracings",
    "agree",
    "between_readers",
    "common_offset_mm",
    "compare_outlines",
    "curve_distances",
    "limits_of_agreement",
    "region_overlap",
    "summarise_study",
    "welch_p_value",
]
