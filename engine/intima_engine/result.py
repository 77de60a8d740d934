"""What the engine says about one frame."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Status = Literal["searching", "tracking", "lost"]
Curve = NDArray[np.float64]
Mask = NDArray[np.bool_]

STAGES = ("envelope", "em", "es")


def _no_curve() -> Curve:
    return np.empty(0)


def _no_mask() -> Mask:
    return np.empty(0, np.bool_)


@dataclass(frozen=True, slots=True)
class Plaque:
    """A thickening that meets a Mannheim criterion."""

    start_mm: float
    end_mm: float
    max_thickness_mm: float | None
    """None when a shadow hides MA under the plaque, as is `area_mm2`."""
    area_mm2: float | None
    criteria: tuple[str, ...] = ()
    """Those that it meets, of `protrusion`, `ratio` and `thickness`."""

    @property
    def length_mm(self) -> float:
        return self.end_mm - self.start_mm


@dataclass(frozen=True, slots=True)
class Segment:
    """The 10 mm of wall over which beats are measured, in this frame."""

    start_mm: float
    end_mm: float
    automatic: bool
    measured_fraction: float
    imt_mm: float | None
    max_imt_mm: float | None


@dataclass(frozen=True, slots=True)
class Beat:
    """One heartbeat. `seq`, `time_s` and the IMTs are those of its minimum diameter."""

    number: int
    seq: int
    time_s: float
    duration_s: float
    imt_mm: float | None
    max_imt_mm: float | None
    min_diameter_mm: float
    distension_mm: float | None
    """None when its frames were too sparse to catch the peak."""


@dataclass(frozen=True, slots=True)
class Measurements:
    """The numbers that a clinician writes down. Those after `beats` summarise them."""

    segment: Segment | None = None
    beats: tuple[Beat, ...] = ()
    """The last six, oldest first."""
    imt_mm: float | None = None
    imt_sd_mm: float | None = None
    max_imt_mm: float | None = None
    min_diameter_mm: float | None = None
    distension_mm: float | None = None
    heart_rate_bpm: float | None = None
    stable: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """One frame's answer. The curves are equally long, straight between points, in mm of depth."""

    seq: int
    time_s: float
    status: Status
    reason: str | None = None
    """Why there is no IMT, in words for the operator."""
    x_mm: Curve = field(default_factory=_no_curve)
    li_mm: Curve = field(default_factory=_no_curve)
    ma_mm: Curve = field(default_factory=_no_curve)
    valid: Mask = field(default_factory=_no_mask)
    """False where the wall cannot be seen."""
    near_mm: Curve = field(default_factory=_no_curve)
    """The leading edge of the near wall's lumen echo; NaN where it is not seen."""
    imt_mm: float | None = None
    diameter_mm: float | None = None
    plaques: tuple[Plaque, ...] = ()
    guided: bool = False
    """Whether the track began from the operator's points or outline."""
    measurements: Measurements = Measurements()
    stage_s: dict[str, float] = field(default_factory=dict)
    """Seconds spent in each of `STAGES`, when the step was given a clock."""
