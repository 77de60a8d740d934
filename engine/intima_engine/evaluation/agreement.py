"""How one reader of a sequence, which may be the engine, agrees with a reference."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import nan
from statistics import median
from typing import NamedTuple

import numpy as np

from intima_engine.evaluation.comparison import Comparison, compare_outlines
from intima_engine.evaluation.outline import Outline
from intima_engine.evaluation.regions import common_offset_mm
from intima_engine.evaluation.statistics import known_mean
from intima_engine.result import Curve, Result

# Mannheim's protrusion and thickness; the surrounding wall is the outline's thinnest fifth.
PLAQUE_PROTRUSION_MM = 0.5
PLAQUE_THICKNESS_MM = 1.5
SURROUNDING_QUANTILE = 0.2
NO_SHARED_WALL = "The IMT was measured where the reference has no tracing."


@dataclass(frozen=True, slots=True)
class Reading:
    """What a reader says about one frame."""

    outline: Outline
    imt_mm: float | None
    reason: str | None = None
    plaques_mm: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of(cls, result: Result) -> "Reading":
        plaques_mm = tuple((plaque.start_mm, plaque.end_mm) for plaque in result.plaques)
        return cls(Outline.of(result), result.imt_mm, result.reason or result.status, plaques_mm)

    @classmethod
    def traced(cls, outline: Outline) -> "Reading":
        thickness_mm = outline.on_grid().thickness_mm()
        return cls(outline, known_mean(thickness_mm) if np.isfinite(thickness_mm).any() else None)


class Thicknesses(NamedTuple):
    """Mean IMTs of one frame, outside the reader's plaques. All NaN when it gave no number."""

    imt_mm: float = nan
    reference_imt_mm: float = nan
    """This and `imt_mm` are over the stretch that both traced."""
    reported_imt_mm: float = nan
    whole_reference_imt_mm: float = nan
    """This and `reported_imt_mm` are each over its own whole length."""


@dataclass(frozen=True, slots=True)
class FrameAgreement:
    index: int
    reason: str | None
    """Why the frame has no IMT to compare."""
    thicknesses: Thicknesses
    as_traced: Comparison | None
    aligned: Comparison | None
    """After the sequence's common offset is taken off both of the reader's curves."""


@dataclass(frozen=True, slots=True)
class Agreement:
    """One entry for every frame that the reference traced, whether or not the reader did."""

    frames: tuple[FrameAgreement, ...]
    offset_mm: float | None
    """The median over frames of how far both of the reader's curves lie below the reference's."""

    def reasons(self) -> Counter[str]:
        return Counter(frame.reason for frame in self.frames if frame.reason)

    def thicknesses(self, field: str) -> Curve:
        """A field of `Thicknesses` by frame."""
        return np.array([getattr(frame.thicknesses, field) for frame in self.frames])

    def measure(self, field: str, aligned: bool = False) -> Curve:
        """A field of `Comparison` by frame, NaN where there is nothing to compare."""
        comparisons = (frame.aligned if aligned else frame.as_traced for frame in self.frames)
        return np.array([getattr(each, field) if each else nan for each in comparisons])

    def sequence_distance_mm(self, kind: str, aligned: bool = False) -> float:
        """Eq. 25 for the `mean` or `hausdorff` distance: the worse curve's mean over frames."""
        means_mm = [
            known_mean(self.measure(f"{curve}_{kind}_mm", aligned)) for curve in ("li", "ma")
        ]
        return float(np.max(means_mm))


def agree(
    readings: Mapping[int, Reading], references: Mapping[int, Outline], plaque_only: bool = False
) -> Agreement:
    """Compare by frame index. Every frame of `references` needs its reading.

    With `plaque_only`, distances and areas are taken just where the reference is thickened.
    """
    offsets_mm = [
        common_offset_mm(readings[index].outline, reference)
        for index, reference in references.items()
    ]
    known_mm = [offset_mm for offset_mm in offsets_mm if offset_mm is not None]
    offset_mm = median(known_mm) if known_mm else None
    frames = []
    for index, reference in sorted(references.items()):
        reading = readings[index]
        thicknesses = _thicknesses(reading, reference)
        reason = reading.reason if reading.imt_mm is None else NO_SHARED_WALL
        region = thickened_part(reference) if plaque_only else reference
        frames.append(
            FrameAgreement(
                index,
                reason if np.isnan(thicknesses.imt_mm) else None,
                thicknesses,
                compare_outlines(reading.outline, region),
                compare_outlines(reading.outline.shifted(-(offset_mm or 0.0)), region),
            )
        )
    return Agreement(tuple(frames), offset_mm)


def thickened_part(reference: Outline) -> Outline:
    """Where a traced wall is plaque."""
    reference = reference.on_grid()
    thickness_mm = reference.thickness_mm()
    if not np.isfinite(thickness_mm).any():
        return reference
    surrounding_mm = np.nanquantile(thickness_mm, SURROUNDING_QUANTILE)
    protrudes = thickness_mm >= surrounding_mm + PLAQUE_PROTRUSION_MM
    return reference.only(protrudes | (thickness_mm > PLAQUE_THICKNESS_MM))


def _thicknesses(reading: Reading, reference: Outline) -> Thicknesses:
    if reading.imt_mm is None:
        return Thicknesses()
    reference = reference.on_grid()
    theirs_mm = reference.thickness_mm()
    for start_mm, end_mm in reading.plaques_mm:
        theirs_mm[(reference.x_mm >= start_mm) & (reference.x_mm <= end_mm)] = nan
    ours_mm = reading.outline.at(reference.x_mm).thickness_mm()
    shared = np.isfinite(ours_mm + theirs_mm)
    if not shared.any():
        return Thicknesses()
    return Thicknesses(
        known_mean(ours_mm[shared]),
        known_mean(theirs_mm[shared]),
        reading.imt_mm,
        known_mean(theirs_mm),
    )
