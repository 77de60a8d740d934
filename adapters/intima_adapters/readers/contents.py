"""What a format's reader finds in a file, and the sequence that calibration makes of it."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intima_adapters.failures import printable, reading
from intima_adapters.readers.sequence import (
    ASSUMED_FRAME_RATE_HZ,
    Calibration,
    Cue,
    FrameSequence,
    Reference,
    stream_name,
)
from intima_engine import Frame, Geometry, InputError, Kind
from intima_engine.frame import LINES_RANGE, MAX_FRAME_SAMPLES, SAMPLES_RANGE, require_within

log = logging.getLogger(__name__)

SOUND_SPEED_MM_S = 1_540_000.0
FRAME_RATE_RANGE_HZ = (0.01, 100_000.0)


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What a file says about itself. None stands for what it leaves out."""

    format: str
    kind: Kind | None
    frames: int
    lines: int
    samples: int
    read: Callable[[int], NDArray[Any]]
    """Gives one frame's `(lines, samples)`, of any numeric type and in any memory order."""
    axial_step_mm: float | None = None
    lateral_step_mm: float | None = None
    depth_origin_mm: float = 0.0
    frame_rate_hz: float | None = None
    times_s: Sequence[float] | None = None
    """Each frame's time, from any origin."""
    reference: Callable[[], Reference | None] = lambda: None
    details: dict[str, str] = field(default_factory=dict)
    calibration_hint: str = ""
    """Why a step is missing, or how to find it."""
    warnings: Sequence[str] = ()
    data_path: Path | None = None


class UncalibratedError(InputError):
    """The file was understood, as `details` shows, but its scale or kind is unknown."""

    def __init__(self, message: str, details: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.details = details or {}


def axial_step_mm(sampling_rate_hz: float) -> float | None:
    """The depth between two samples of an echo; None for a rate that a header leaves at 0."""
    return SOUND_SPEED_MM_S / (2 * sampling_rate_hz) if sampling_rate_hz > 0 else None


def require_frame_shape(lines: int, samples: int) -> None:
    """Refuse a size beyond the engine's limits, before any memory is spent on it."""
    require_within("the number of lines (a picture's width)", lines, LINES_RANGE)
    require_within("the number of samples (a picture's height)", samples, SAMPLES_RANGE)
    require_within("lines times samples", lines * samples, (1, MAX_FRAME_SAMPLES))


class CalibratedSequence(FrameSequence):
    """Any format but a recording: one geometry, `seq` from 0 and `time_s` from the first frame."""

    def __init__(
        self, path: Path, contents: Contents, calibration: Calibration, resources: ExitStack
    ) -> None:
        require_frame_shape(contents.lines, contents.samples)
        if contents.frames < 1:
            raise InputError("it holds no frames; save it again with at least one")
        self.path, self.data_path = path, contents.data_path
        self.details = {"format": contents.format, **contents.details}
        self._contents = contents
        self._warnings = list(contents.warnings)
        self.geometry = self._calibrated_geometry(calibration)
        self._set_timing(calibration.frame_rate_hz)
        self._cue = Cue(stream_name(path), printable(path.absolute()))
        self._reading = threading.Lock()
        self._read_frame(0)  # What cannot be decoded is refused at once.
        self._resources = resources.pop_all()
        for warning in self._warnings:
            log.warning("%s: %s", printable(path), warning)

    def __len__(self) -> int:
        return self._contents.frames

    def read(self, index: int) -> Frame:
        with reading(self.path, index):
            return self._read_frame(index)

    def cue(self, index: int) -> Cue:
        return self._cue

    def reference(self) -> Reference | None:
        with self._reading:
            return self._contents.reference()

    def close(self) -> None:
        self._resources.close()

    def _read_frame(self, index: int) -> Frame:
        with self._reading:
            data = self._contents.read(index)
        with np.errstate(over="ignore", invalid="ignore"):
            data = np.require(data, _wire_type(data.dtype), ["C", "W", "A"])
        time_s = index / self.frame_rate_hz if self._times_s is None else self._times_s[index]
        # Whole microseconds survive being added to a Unix time, as a replay does.
        return Frame(data, self.geometry, index, round(float(time_s), 6))

    def _calibrated_geometry(self, given: Calibration) -> Geometry:
        own = self._contents
        kind = given.kind or own.kind
        axial = self._prefer("axial step", given.axial_step_mm, own.axial_step_mm)
        lateral = self._prefer("lateral step", given.lateral_step_mm, own.lateral_step_mm)
        if kind is None or axial is None or lateral is None:
            options = {"--axial-step-mm": axial, "--lateral-step-mm": lateral, "--kind": kind}
            missing = " and ".join(name for name, value in options.items() if value is None)
            hint = f" ({own.calibration_hint})" if own.calibration_hint else ""
            shape = {"frames": own.frames, "lines": own.lines, "samples": own.samples}
            raise UncalibratedError(
                f"its calibration is missing; give {missing}{hint}",
                self.details | {name: str(count) for name, count in shape.items()},
            )
        return Geometry(kind, own.lines, own.samples, axial, lateral, own.depth_origin_mm)

    def _prefer(self, name: str, given_mm: float | None, own_mm: float | None) -> float | None:
        if given_mm is None:
            return own_mm
        if own_mm is not None and not math.isclose(given_mm, own_mm, rel_tol=0.005):
            self._warnings.append(
                f"the given {name} of {given_mm:g} mm replaces the file's own {own_mm:g} mm"
            )
        return given_mm

    def _set_timing(self, given_rate_hz: float | None) -> None:
        rate_hz, self._times_s = given_rate_hz, None
        # A still needs no rate, and its file may well say 0.
        if rate_hz is None and (len(self) > 1 or _is_rate(self._contents.frame_rate_hz)):
            rate_hz = self._contents.frame_rate_hz
            times_s = np.asarray(self._contents.times_s or (), float)
            if len(times_s) == len(self) > 1 and _rises(times_s):
                self._times_s = times_s - times_s[0]
                rate_hz = (len(self) - 1) / float(self._times_s[-1])
        self.timed = rate_hz is not None or len(self) == 1
        self.frame_rate_hz = ASSUMED_FRAME_RATE_HZ if rate_hz is None else rate_hz
        require_within("the frame rate (--frame-rate-hz)", self.frame_rate_hz, FRAME_RATE_RANGE_HZ)
        if not self.timed:
            self._warnings.append(
                f"it has no usable frame times: {ASSUMED_FRAME_RATE_HZ:g} Hz is assumed and no "
                "beats are measured; give --frame-rate-hz"
            )


def _is_rate(rate_hz: float | None) -> bool:
    return rate_hz is not None and FRAME_RATE_RANGE_HZ[0] <= rate_hz <= FRAME_RATE_RANGE_HZ[1]


def _rises(times_s: NDArray[np.float64]) -> bool:
    return bool(np.isfinite(times_s).all() and (times_s[1:] > times_s[:-1]).all())


def _wire_type(stored: np.dtype[Any]) -> type[np.generic]:
    """One of the four types of a frame message, so that a file and its replay agree exactly."""
    if stored.kind == "c":
        return np.complex64
    if stored.kind == "u" and stored.itemsize == 1:
        return np.uint8
    return np.int16 if stored.kind == "i" and stored.itemsize <= 2 else np.float32
