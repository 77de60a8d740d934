"""The Plus Toolkit's MetaImage sequences (.mha, .igs.mha, .mhd): `Key = value` lines, then data."""

import math
import re
from array import array
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intima_adapters.readers.contents import Contents, require_frame_shape
from intima_adapters.readers.raster import grey
from intima_adapters.readers.storage import Deflated, Plain, Storage, beside, whole_frames
from intima_adapters.readers.ultrasonix import line_steps_mm
from intima_engine import InputError, Kind

MAX_LINE_BYTES = 2**16
MAX_FIELDS = 1000
MAX_FRAMES = 10**7

_ELEMENT_TYPES = {
    **{"MET_CHAR": "i1", "MET_UCHAR": "u1", "MET_SHORT": "i2", "MET_USHORT": "u2"},
    **{"MET_INT": "i4", "MET_UINT": "u4", "MET_FLOAT": "f4", "MET_DOUBLE": "f8"},
}
# Plus labels a Sonix's plain RF lines RF_I_LINE_Q_LINE. They are not baseband pairs.
_KINDS: dict[str, Kind] = {
    "BRIGHTNESS": "bmode",
    "RGB_COLOR": "bmode",
    "RF_REAL": "rf",
    "RF_I_LINE_Q_LINE": "rf",
    "RF_IQ_LINE": "iq",
}
_FRAME_FIELD = re.compile(r"Seq_Frame(\d{1,9})_(.+)")
_ORIENTATION = re.compile(r"([FN][MU]|[MU][FN])[AD]?")
_REMEDY = "save or copy it again"


@dataclass
class _Header:
    fields: dict[str, str] = field(default_factory=dict)
    """The file's fields, and the first value of each that Plus writes for every frame."""
    times_s: "array[float]" = field(default_factory=lambda: array("d"))
    invalid_frames: set[int] = field(default_factory=set)

    def word(self, key: str) -> str:
        return self.fields.get(key, "").upper()

    def numbers(self, key: str, default: str = "") -> list[float]:
        return [_number(key, text) for text in (self.fields.get(key) or default).split()]

    def number(self, key: str, default: int = 0) -> float:
        return self.numbers(key, str(default))[0]


@dataclass(frozen=True)
class _Orientation:
    """Its letters say where columns, then rows, advance: Far or Near, Marked or Unmarked side."""

    letters: str

    @property
    def rows_are_lines(self) -> bool:
        return self.letters[0] in "FN"

    def lines_first(self, of_rows: Any, of_columns: Any) -> tuple[Any, Any]:
        return (of_rows, of_columns) if self.rows_are_lines else (of_columns, of_rows)

    def upright(self, stored: NDArray[Any]) -> NDArray[Any]:
        lines = stored if self.rows_are_lines else stored.T
        return lines[:: -1 if "U" in self.letters else 1, :: -1 if "N" in self.letters else 1]


def read_plus(path: Path, resources: ExitStack) -> Contents:
    file = resources.enter_context(path.open("rb"))
    header = _read_header(file)
    promised, shape, dtype = _layout(header)
    kind = _KINDS.get(header.word("UltrasoundImageType"), "bmode" if dtype == "u1" else None)
    orientation = _orientation(header, kind)
    lines, samples = orientation.lines_first(shape[0], shape[1] // (2 if kind == "iq" else 1))
    require_frame_shape(lines, samples)
    frame_bytes = math.prod(shape) * dtype.itemsize
    data = _data(header, path, file, resources)
    storage: Storage = data
    if header.word("CompressedData") == "TRUE":
        storage = deflated = Deflated(data.file, data.start, promised * frame_bytes)
        intact = 0 < header.number("CompressedDataSize") <= data.size
        data_bytes = promised * frame_bytes if intact else deflated.bytes_present()
    else:
        data_bytes = data.size
    present, warnings = whole_frames(promised, data_bytes, frame_bytes)
    kept = np.setdiff1d(np.arange(present), list(header.invalid_frames)).astype(int)
    if len(kept) < present:
        warnings.append(f"{present - len(kept)} frames that Plus marked invalid are left out")

    def read(index: int) -> NDArray[Any]:
        stored = grey(storage.array(int(kept[index]) * frame_bytes, shape, dtype))
        if kind == "iq":
            stored = stored[:, : shape[1] // 2 * 2].astype(np.float32).view(np.complex64)
        return orientation.upright(stored)

    axial_step_mm, lateral_step_mm = _steps_mm(header, orientation, lines)
    return Contents(
        format="Plus sequence (MetaImage)",
        kind=kind,
        frames=len(kept),
        lines=lines,
        samples=samples,
        read=read,
        axial_step_mm=axial_step_mm,
        lateral_step_mm=lateral_step_mm,
        frame_rate_hz=header.number("SonixDataRate") or None,
        times_s=[header.times_s[i] for i in kept if i < len(header.times_s)],
        details={"orientation": orientation.letters},
        calibration_hint="Plus stores none; RF at 40 MHz has an axial step of 0.01925",
        warnings=warnings,
        data_path=Path(data.file.name),
    )


def _read_header(file: BufferedReader) -> _Header:
    header = _Header()
    while "ElementDataFile" not in header.fields:
        line = file.readline(MAX_LINE_BYTES).decode("utf-8-sig", errors="replace")
        key, equals, value = (part.strip() for part in line.partition("="))
        if not line.endswith("\n") and key != "ElementDataFile":
            raise InputError(f"its header is cut off, or it is no MetaImage file; {_REMEDY}")
        if (key and not equals) or len(header.fields) > MAX_FIELDS:
            raise InputError(f"its header is damaged, or it is no MetaImage file; {_REMEDY}")
        if of_frame := _FRAME_FIELD.fullmatch(key):
            index, key = int(of_frame[1]), of_frame[2]
            if key == "Timestamp" and index == len(header.times_s):
                header.times_s.append(_number(key, value))
            elif key in ("ImageStatus", "Status") and value.upper() != "OK":
                header.invalid_frames.add(index)
        header.fields.setdefault(key, value)
    return header


def _number(key: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise InputError(f"its header is damaged: {key} has {text[:40]!r} for a number; {_REMEDY}")


def _layout(header: _Header) -> tuple[int, tuple[int, ...], np.dtype[Any]]:
    """The number of frames, the stored shape of one, and its type."""
    sizes = [int(size) for size in header.numbers("DimSize")]
    if len(sizes) == 4 and sizes[2] == 1:
        del sizes[2]
    if len(sizes) not in (2, 3) or min(sizes) < 1 or math.prod(sizes[2:]) > MAX_FRAMES:
        raise InputError(
            f"its DimSize is {sizes[:5]}; it must be a width, a height and 1 to {MAX_FRAMES} "
            "frames: save a sequence of 2-D frames"
        )
    element_type, channels = header.word("ElementType"), header.number("ElementNumberOfChannels", 1)
    if element_type not in _ELEMENT_TYPES or channels not in (1, 3, 4):
        raise InputError(
            f"its pixels are {channels:g} of {element_type[:40]!r}; "
            f"save grey or RGB of one of {', '.join(_ELEMENT_TYPES)}"
        )
    most_first = "TRUE" in map(header.word, ("BinaryDataByteOrderMSB", "ElementByteOrderMSB"))
    dtype = np.dtype(_ELEMENT_TYPES[element_type]).newbyteorder(">" if most_first else "<")
    shape = (sizes[1], sizes[0], int(channels))[: 2 if channels == 1 else 3]
    return math.prod(sizes[2:]), shape, dtype


def _orientation(header: _Header, kind: Kind | None) -> _Orientation:
    letters = header.word("UltrasoundImageOrientation") or ("MF" if kind == "bmode" else "")
    if not _ORIENTATION.fullmatch(letters):
        raise InputError(
            f"its UltrasoundImageOrientation is {letters[:8] or 'missing'!r}, so the direction of "
            "depth is unknown; set it in the header: FM for RF lines, MF for an upright picture"
        )
    return _Orientation(letters[:2])


def _data(header: _Header, path: Path, file: BufferedReader, resources: ExitStack) -> Plain:
    if header.word("BinaryData") == "FALSE" or header.number("HeaderSize"):
        raise InputError("its data is text or has a header of its own; save it as a binary .mha")
    if header.word("ElementDataFile") == "LOCAL":
        return Plain(file, file.tell())
    name = header.fields["ElementDataFile"]
    # Only a plain name: a header must not lead the reader out of its folder.
    if Path(name).name != name or not (data_path := beside(path, name)):
        raise InputError(f"its data file {name[:80]!r} is not beside it; put both in one folder")
    return Plain(resources.enter_context(data_path.open("rb")))


def _steps_mm(
    header: _Header, orientation: _Orientation, lines: int
) -> tuple[float | None, float | None]:
    """From the fields of a converted Ultrasonix file, or from a spacing that someone has set."""
    if "SonixProbeID" in header.fields:
        probe_id, density = (
            int(header.number(f"Sonix{key}")) for key in ("ProbeID", "LineDensity")
        )
        steps_mm = line_steps_mm(probe_id, header.number("SonixSamplingFrequency"), density)
        if orientation.rows_are_lines:
            return steps_mm[0], steps_mm[1] if lines <= density else None
    spacing_mm = header.numbers("ElementSpacing")[:2]
    if len(spacing_mm) < 2 or 1 in spacing_mm:
        return None, None
    return orientation.lines_first(spacing_mm[1], spacing_mm[0])[::-1]
