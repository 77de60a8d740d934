"""A study's figures, from the agreement of each of its sequences, as plain values."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import nan
from typing import Any

import numpy as np

from intima_engine.evaluation.agreement import Agreement, Reading, agree
from intima_engine.evaluation.comparison import Comparison
from intima_engine.evaluation.outline import Outline
from intima_engine.evaluation.statistics import (
    WELCH_LEVEL,
    known_mean,
    known_sd,
    limits_of_agreement,
    welch_p_value,
)
from intima_engine.result import Curve
from intima_engine.settings import Mixture

DISTANCE_KINDS = ("mean", "hausdorff")
IMT_FIELDS = ("imt_mm", "reference_imt_mm")
_IMT_CHOICES: dict[str, dict[str, bool]] = {
    "by_frame": {},
    "by_sequence": {"by_sequence": True},
    "reported_by_frame": {"reported": True},
}
Tracings = Mapping[int, Outline]
"""One reader's outlines, by frame index."""


@dataclass(frozen=True, slots=True)
class Case:
    """One sequence: the engine against each reader, and the readers against one another."""

    name: str
    frame_count: int
    against: Mapping[str, Agreement]
    between: Mapping[tuple[str, str], Agreement]
    log_bayes_factors: Mapping[Mixture, Sequence[float]] = field(default_factory=dict)


def between_readers(
    readers: Mapping[str, Tracings], plaque_only: bool = False
) -> dict[tuple[str, str], Agreement]:
    """Each pair of readers, on the frames that both traced."""
    agreements = {}
    for first, second in combinations(sorted(readers), 2):
        both = readers[first].keys() & readers[second].keys()
        readings = {index: Reading.traced(readers[first][index]) for index in both}
        references = {index: readers[second][index] for index in both}
        agreements[first, second] = agree(readings, references, plaque_only)
    return agreements


def summarise_study(cases: Sequence[Case]) -> dict[str, Any]:
    """Everything that `intima evaluate` prints. NaN stands for a figure that does not exist."""
    readers = sorted({reader for case in cases for reader in case.against})
    pairs = sorted({pair for case in cases for pair in case.between})
    against = {
        reader: {case.name: case.against[reader] for case in cases if reader in case.against}
        for reader in readers
    }
    between = {
        pair: {case.name: case.between[pair] for case in cases if pair in case.between}
        for pair in pairs
    }
    return {
        "sequences": len(cases),
        "frames": sum(case.frame_count for case in cases),
        "against": [{"reader": reader, **_figures(against[reader])} for reader in readers],
        "between": [{"readers": pair, **_figures(between[pair])} for pair in pairs],
        "welch": [
            _welch_test(reader, pair, kind, against[reader], between[pair])
            for pair in pairs
            for reader in pair
            for kind in DISTANCE_KINDS
        ],
        "fit": _fit_figures(cases),
    }


def pooled(arrays: Iterable[Curve]) -> Curve:
    return np.concatenate([np.empty(0), *arrays])


def imt_pairs_mm(
    agreements: Iterable[Agreement], by_sequence: bool = False, reported: bool = False
) -> tuple[Curve, Curve]:
    """Our IMT and the reference's, for each frame or as each sequence's mean."""
    fields = ("reported_imt_mm", "whole_reference_imt_mm") if reported else IMT_FIELDS
    rows = [[agreement.thicknesses(name) for name in fields] for agreement in agreements]
    if by_sequence:
        rows = [[np.array([known_mean(values)]) for values in row] for row in rows]
    return pooled(row[0] for row in rows), pooled(row[1] for row in rows)


def _figures(by_name: Mapping[str, Agreement]) -> dict[str, Any]:
    agreements = list(by_name.values())
    offsets_mm = np.array([agreement.offset_mm for agreement in agreements], float)
    return {
        **_counts(agreements),
        "imt": {
            name: limits_of_agreement(*imt_pairs_mm(agreements, **choice))._asdict()
            for name, choice in _IMT_CHOICES.items()
        },
        "offset_mm": _spread(offsets_mm),
        "as_traced": _shape_figures(agreements, aligned=False),
        "aligned": _shape_figures(agreements, aligned=True),
        "by_sequence": [_sequence_figures(*item) for item in by_name.items()],
    }


def _counts(agreements: Sequence[Agreement]) -> dict[str, Any]:
    frames = [frame for agreement in agreements for frame in agreement.frames]
    reasons = sum((agreement.reasons() for agreement in agreements), Counter[str]())
    return {
        "frames_traced": len(frames),
        "frames_with_curves": sum(frame.as_traced is not None for frame in frames),
        "frames_with_imt": len(frames) - reasons.total(),
        "frames_without_imt": dict(reasons.most_common()),
    }


def _shape_figures(agreements: Sequence[Agreement], aligned: bool) -> dict[str, Any]:
    by_frame = {
        name: _spread(pooled(agreement.measure(name, aligned) for agreement in agreements))
        for name in Comparison._fields
    }
    by_sequence = {
        f"sequence_{kind}_mm": _spread(_sequence_distances_mm(agreements, kind, aligned))
        for kind in DISTANCE_KINDS
    }
    return by_frame | by_sequence


def _sequence_figures(name: str, agreement: Agreement) -> dict[str, Any]:
    return {
        "name": name,
        **_counts([agreement]),
        **{field: known_mean(agreement.thicknesses(field)) for field in IMT_FIELDS},
        "offset_mm": nan if agreement.offset_mm is None else agreement.offset_mm,
        **{f"sequence_{kind}_mm": agreement.sequence_distance_mm(kind) for kind in DISTANCE_KINDS},
    }


def _sequence_distances_mm(
    agreements: Iterable[Agreement], kind: str, aligned: bool = False
) -> Curve:
    return np.array([agreement.sequence_distance_mm(kind, aligned) for agreement in agreements])


def _welch_test(
    reader: str,
    pair: tuple[str, str],
    kind: str,
    against: Mapping[str, Agreement],
    between: Mapping[str, Agreement],
) -> dict[str, Any]:
    theirs_mm = _sequence_distances_mm(between.values(), kind)
    ours_mm = _sequence_distances_mm((against[name] for name in between), kind)
    p_value = welch_p_value(ours_mm, theirs_mm)
    return {
        "reader": reader,
        "readers": pair,
        "distance": kind,
        "to_reader_mm": _spread(ours_mm),
        "between_readers_mm": _spread(theirs_mm),
        "sequences_without_curves": int(np.isnan(ours_mm).sum()),
        "p_value": p_value,
        "succeeds": None if np.isnan(p_value) else p_value >= WELCH_LEVEL,
    }


def _fit_figures(cases: Sequence[Case]) -> dict[str, Any]:
    factors: dict[str, list[float]] = {}
    for case in cases:
        for mixture, values in case.log_bayes_factors.items():
            factors.setdefault(mixture, []).extend(values)
    return {
        mixture: {
            "strips": len(values),
            "accepted": sum(value >= 0 for value in values),
            "median_log_bayes_factor": float(np.median(values)),
        }
        for mixture, values in factors.items()
        if values
    }


def _spread(values: Curve) -> dict[str, float]:
    return {
        "count": int(np.isfinite(values).sum()),
        "mean": known_mean(values),
        "sd": known_sd(values),
    }
