"""The numbers that a clinician writes down: segment, beats, stiffness and percentiles."""

from intima_engine.measurement.history import History
from intima_engine.measurement.indices import Stiffness, stiffness
from intima_engine.measurement.measuring import measure
from intima_engine.measurement.populations import POPULATIONS, Percentile, percentiles
from intima_engine.measurement.summary import summarise

__all__ = [
    "POPULATIONS",
    "History",
    "Percentile",
    "Stiffness",
    "measure",
    "percentiles",
    "stiffness",
    "summarise",
]
