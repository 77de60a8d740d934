"""Ultrasonix files: RF lines (.rf), envelope lines (.bpr) and the scanner's picture (.b8).

A header of 19 little-endian integers is followed by the frames, in old files each with a tag.
"""

import struct
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from intima_adapters.failures import printable
from intima_adapters.readers.contents import Contents, axial_step_mm, require_frame_shape
from intima_adapters.readers.raster import Region
from intima_adapters.readers.storage import Plain, beside, whole_frames
from intima_adapters.readers.ultrasonix import tags
from intima_adapters.readers.ultrasonix.probes import linear_probe
from intima_engine import InputError

HEADER = struct.Struct("<19i")
BPR, B8, RF = 2, 4, 16
SIDE_FILE_ENDINGS = (".b8.xml", ".avi.xml", ".png.xml", ".xml")


class _DataType(NamedTuple):
    name: str
    dtype: str


_DATA_TYPES = {
    RF: _DataType("RF lines (.rf)", "<i2"),
    BPR: _DataType("B-mode lines (.bpr)", "u1"),
    B8: _DataType("B-mode picture (.b8)", "u1"),
}
_OTHER_DATA_TYPES = {
    8: "a colour picture (.b32)",
    32: "M-mode lines (.mpr)",
    64: "an M-mode picture (.m)",
    128: "Doppler RF (.drf)",
    256: "a Doppler spectrum (.pw)",
    512: "colour RF (.crf)",
}


@dataclass(frozen=True, slots=True)
class Header:
    """`width` and `height` are lines and samples, or a picture's columns and rows."""

    data_type: int
    frames: int
    width: int
    height: int
    bits: int
    corners: tuple[int, ...]
    """x and y of a picture's image region, clockwise from the top left."""
    probe_id: int
    transmit_frequency_hz: int
    sampling_rate_hz: int
    frame_rate_hz: int
    line_density: int
    """Lines across the whole array."""

    @property
    def frame_bytes(self) -> int:
        return self.width * self.height * self.bits // 8


def parse_header(data: bytes) -> Header:
    """The header of a file that can be read; an `InputError` for any other."""
    remedy = "save or copy the file again from the scanner"
    if len(data) < HEADER.size:
        raise InputError(f"it is cut off within its {HEADER.size}-byte header; {remedy}")
    fields = HEADER.unpack_from(data)
    data_type, frames, width, height, bits = fields[:5]
    header = Header(data_type, frames, width, height, bits, fields[5:13], *fields[13:18])
    if data_type in _OTHER_DATA_TYPES:
        what = _OTHER_DATA_TYPES[data_type]
        raise InputError(f"it holds {what}, which cannot be used; save .rf, .bpr or .b8")
    if data_type not in _DATA_TYPES:
        raise InputError(f"its header is damaged: {data_type} is no Ultrasonix data type; {remedy}")
    if frames <= 0 or width <= 0 or height <= 0:
        raise InputError(
            f"its header gives no frames ({frames} of {width} x {height} samples); {remedy}"
        )
    try:
        if bits != 8 * np.dtype(_DATA_TYPES[data_type].dtype).itemsize:
            raise InputError(f"{_DATA_TYPES[data_type].name} cannot have {bits} bits a sample")
        if min(header.sampling_rate_hz, header.frame_rate_hz, header.line_density) < 0:
            raise InputError("its sampling rate, frame rate or line density is negative")
        require_frame_shape(width, height)
    except InputError as error:
        raise InputError(f"its header is impossible: {error}; {remedy}") from error
    return header


def line_steps_mm(
    probe_id: int, sampling_rate_hz: float, line_density: int
) -> tuple[float | None, float | None]:
    """The axial and lateral steps of scan lines, None where unknown. Refuses a curved probe."""
    probe = linear_probe(probe_id)
    lateral_mm = probe.width_mm / line_density if probe and line_density > 0 else None
    return axial_step_mm(sampling_rate_hz), lateral_mm


def read_ultrasonix(path: Path, resources: ExitStack) -> Contents:
    file = resources.enter_context(path.open("rb"))
    header = parse_header(file.read(HEADER.size))
    probe = linear_probe(header.probe_id)
    storage = Plain(file, HEADER.size)
    name, dtype = _DATA_TYPES[header.data_type]
    tag_bytes = tags.tag_bytes(storage, header.frames, header.frame_bytes, dtype)
    stride = tag_bytes + header.frame_bytes
    frames, warnings = whole_frames(header.frames, storage.size, stride)
    if surplus := max(0, storage.size - header.frames * stride):
        warnings.append(f"{surplus} bytes after its {frames} frames are ignored")
    shape = (header.width, header.height)[:: -1 if header.data_type == B8 else 1]
    stored = Contents(
        format=f"Ultrasonix {name}",
        kind="rf" if header.data_type == RF else "bmode",
        frames=frames,
        lines=header.width,
        samples=header.height,
        read=lambda index: storage.array(index * stride + tag_bytes, shape, dtype),
        frame_rate_hz=header.frame_rate_hz or None,
        details={
            "probe": probe.name if probe else f"unknown (id {header.probe_id})",
            "transmit frequency": f"{header.transmit_frequency_hz / 1e6:g} MHz",
            "frame tags": "yes" if tag_bytes else "no",
        },
        warnings=warnings,
    )
    return (
        _as_picture(stored, header, path) if header.data_type == B8 else _as_lines(stored, header)
    )


def _as_lines(stored: Contents, header: Header) -> Contents:
    axial_mm, lateral_mm = line_steps_mm(
        header.probe_id, header.sampling_rate_hz, header.line_density
    )
    lines = replace(
        stored,
        axial_step_mm=axial_mm,
        lateral_step_mm=lateral_mm,
        details=stored.details | {"sampling rate": f"{header.sampling_rate_hz / 1e6:g} MHz"},
        calibration_hint=f"its header has probe {stored.details['probe']}, line density "
        f"{header.line_density} and sampling rate {header.sampling_rate_hz} Hz",
    )
    if not 0 < header.line_density < header.width:
        return lines
    if header.data_type != RF or header.width != 2 * header.line_density:
        raise InputError(
            f"its {header.width} lines exceed the array's {header.line_density}, so the outer ones "
            "are steered and the grid is not rectangular; scan with a sector of 100 % or less"
        )

    def summed_firings(index: int) -> NDArray[Any]:
        firings = stored.read(index).astype(np.float32)
        return firings[0::2] + firings[1::2]

    details = lines.details | {"pulse inversion": "each line is the sum of two firings"}
    return replace(lines, lines=header.line_density, read=summed_firings, details=details)


def _as_picture(stored: Contents, header: Header, path: Path) -> Contents:
    """Only the image region: the rest of the screen is empty, and depth 0 is the probe's face."""
    xs, ys = header.corners[0::2], header.corners[1::2]
    region = Region.within(header.width, header.height, min(xs), min(ys), max(xs), max(ys))
    hint = "a .b8 has no scale without the scanner's .xml file beside it"
    if (probe := linear_probe(header.probe_id)) and region.lines < header.width:
        hint += f"; at full sector and no zoom both are {probe.width_mm / region.lines:.4f}"
    axial_mm, lateral_mm = _side_file_steps_mm(path)
    return replace(
        stored,
        lines=region.lines,
        samples=region.samples,
        read=lambda index: region.frame(stored.read(index)),
        axial_step_mm=axial_mm,
        lateral_step_mm=lateral_mm,
        details=stored.details | region.details,
        calibration_hint=hint,
    )


def _side_file_steps_mm(path: Path) -> tuple[float | None, float | None]:
    side_file = beside(path, *(path.stem + ending for ending in SIDE_FILE_ENDINGS))
    if side_file is None:
        return None, None
    try:
        root = ElementTree.parse(side_file)
        axial_um, lateral_um = (
            float(root.findtext(f".//region/DeltaPerPixel{axis}") or 0) for axis in "YX"
        )
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"its side file {printable(side_file)} is damaged ({error}); "
            "remove that and give --axial-step-mm and --lateral-step-mm"
        ) from error
    return axial_um / 1000 or None, lateral_um / 1000 or None
