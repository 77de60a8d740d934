"""Clarius raw data: a .raw of timestamped frames, described by the .yml of the same name."""

import re
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intima_adapters.readers.contents import Contents, axial_step_mm, require_frame_shape
from intima_adapters.readers.storage import Plain, beside, whole_frames
from intima_engine import InputError, Kind

HEADER = struct.Struct("<5I")
TIMESTAMP_BYTES = 8
MAX_SIDE_FILE_BYTES = 2**22

# By bytes a sample. What Clarius calls the envelope is log-compressed grey.
_SAMPLES: dict[int, tuple[Kind, str]] = {1: ("bmode", "u1"), 2: ("rf", "<i2"), 4: ("iq", "<2i2")}
_UNITS = {"": 1.0, "hz": 1.0, "khz": 1e3, "mhz": 1e6}


def read_clarius(path: Path, resources: ExitStack) -> Contents:
    storage = Plain(resources.enter_context(path.open("rb")))
    promised, lines, samples, sample_bytes = _read_header(storage)
    kind, dtype = _SAMPLES[sample_bytes]
    stride = TIMESTAMP_BYTES + lines * samples * sample_bytes
    frames, warnings = whole_frames(promised, storage.size - HEADER.size, stride)
    starts = range(HEADER.size, HEADER.size + frames * stride, stride)
    times_ns = [storage.array(start, (1,), "<u8").item() for start in starts]

    def read(index: int) -> NDArray[Any]:
        data = storage.array(starts[index] + TIMESTAMP_BYTES, (lines, samples), dtype)
        return data.astype(np.float32).view(np.complex64)[..., 0] if kind == "iq" else data

    description = _side_file_text(path)
    _require_linear(description)
    rate_hz = _first(description, "sampling rate")
    step_mm = axial_step_mm(rate_hz)
    return Contents(
        format="Clarius raw",
        kind=kind,
        frames=frames,
        lines=lines,
        samples=samples,
        read=read,
        axial_step_mm=step_mm,
        depth_origin_mm=_first(description, "delay samples") * (step_mm or 0),
        frame_rate_hz=_first(description, "frame rate") or None,
        times_s=[(time_ns - times_ns[0]) / 1e9 for time_ns in times_ns],
        details={"sampling rate": f"{rate_hz / 1e6:g} MHz" if rate_hz else "unknown"},
        calibration_hint=_calibration_hint(description),
        warnings=warnings,
    )


def _read_header(storage: Plain) -> tuple[int, int, int, int]:
    try:
        _, frames, lines, samples, sample_bytes = HEADER.unpack(storage.file.read(HEADER.size))
        if sample_bytes not in _SAMPLES:
            raise InputError(f"a sample cannot have {sample_bytes} bytes")
        require_frame_shape(lines, samples)
    except (InputError, struct.error) as error:
        raise InputError(
            f"its header is damaged, or it is no Clarius file ({error}); "
            "unpack it again with lzop -d, or name the .mhd that describes it"
        ) from error
    return frames, lines, samples, sample_bytes


def _side_file_text(path: Path) -> str:
    if not (side_file := beside(path, f"{path.stem}.yml", f"{path.stem}.yaml")):
        return ""
    with side_file.open(encoding="utf-8", errors="replace") as file:
        return file.read(MAX_SIDE_FILE_BYTES)


def _values(description: str, key: str) -> list[float]:
    """Each `key: number unit`. The scanner's .yml is not valid YAML, so no parser takes it."""
    pattern = rf"(?:^|[{{,]) {{0,8}}{key}: *(-?\d+\.?\d*(?:e[-+]?\d+)?) *([km]?hz)?"
    found = re.findall(pattern, description, re.IGNORECASE | re.MULTILINE)
    return [float(number) * _UNITS[unit.lower()] for number, unit in found]


def _first(description: str, key: str) -> float:
    return next(iter(_values(description, key)), 0.0)


def _require_linear(description: str) -> None:
    if _first(description, "radius") or any(_values(description, "angle")):
        raise InputError(
            "it comes from a curved or phased probe, or its lines are steered, so they form no "
            "rectangular grid; scan straight down with a linear probe"
        )


def _calibration_hint(description: str) -> str:
    if not description:
        return "the axial step is in the .yml of the same name, which is not beside it"
    elements = _values(description, "rx element")
    if len(elements) < 2:
        return "the lateral step is the probe's width over the number of lines"
    spacing = (elements[-1] - elements[0]) / (len(elements) - 1)
    return f"the lateral step is {spacing:.4f} times the probe's element pitch"
