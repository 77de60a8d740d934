"""NumPy's .npz. `numpy.load` would hold all the frames at once, so members are read in place."""

import math
import struct
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from intima_adapters.readers.contents import Contents, require_frame_shape
from intima_adapters.readers.sequence import Reference
from intima_adapters.readers.storage import Deflated, Storage, Stored, refusing_damage
from intima_engine import InputError

MAX_FORTRAN_ORDER_BYTES = 2**30
_FORTRAN_BLOCK_BYTES = 2**25
_MAX_VALUE_BYTES = 1024
_REMEDY = "save it again with numpy.savez"
_ZIP_NAME_LENGTHS = struct.Struct("<26xHH")


@dataclass(frozen=True)
class _Member:
    """One array of the archive, still on disk."""

    storage: Storage
    offset: int
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def part(self, first_item: int, shape: tuple[int, ...]) -> NDArray[Any]:
        return self.storage.array(self.offset + first_item * self.dtype.itemsize, shape, self.dtype)

    def whole(self) -> NDArray[Any]:
        items = self.part(0, (math.prod(self.shape),))
        return items.reshape(self.shape, order="F" if self.fortran_order else "C")


def read_npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The array's shape, whether it is in Fortran order, and its type."""
    version_1 = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if version_1 else npy.read_array_header_2_0)(stream)


class _Archive:
    def __init__(self, file: BufferedReader, resources: ExitStack) -> None:
        self._file = file
        with refusing_damage(".npz", _REMEDY):
            self._zip = resources.enter_context(zipfile.ZipFile(file))
        self.names = [name.removesuffix(".npy") for name in self._zip.namelist()]

    def member(self, name: str) -> _Member:
        with refusing_damage(".npz", _REMEDY):
            entry = self._zip.getinfo(f"{name}.npy")
            with self._zip.open(entry) as stream:
                shape, fortran_order, dtype = read_npy_header(stream)
                member = _Member(self._storage(entry), stream.tell(), shape, fortran_order, dtype)
        member.storage.array(0, (member.offset,), np.uint8)  # The CRC covers the header too.
        if dtype.hasobject:
            raise InputError(
                f"'{name}' holds pickled Python objects, which are never loaded; "
                "save plain arrays, numbers and strings"
            )
        if min(shape, default=0) < 0 or member.offset + member.nbytes > entry.file_size:
            raise InputError(f"'{name}' is shorter than its shape {shape}; save the file again")
        return member

    def _storage(self, entry: zipfile.ZipInfo) -> Storage:
        self._file.seek(entry.header_offset)
        lengths = _ZIP_NAME_LENGTHS.unpack(self._file.read(_ZIP_NAME_LENGTHS.size))
        start = entry.header_offset + _ZIP_NAME_LENGTHS.size + sum(lengths)
        if entry.compress_type == zipfile.ZIP_STORED:
            return Stored(self._file, start, entry.file_size, entry.CRC)
        if entry.compress_type == zipfile.ZIP_DEFLATED:
            return Deflated(self._file, start, entry.file_size, entry.CRC)
        raise NotImplementedError("its compression is not NumPy's")

    def value(self, name: str, dtype_kinds: str, wanted: str) -> Any:
        """The single number or word called `name`, or None if there is none."""
        if name not in self.names:
            return None
        member = self.member(name)
        single = math.prod(member.shape) == 1 and 0 < member.nbytes <= _MAX_VALUE_BYTES
        if not single or member.dtype.kind not in dtype_kinds:
            found = f"{member.dtype} of shape {member.shape}"
            raise InputError(f"'{name}' is {found}; save it as one {wanted}")
        array = member.whole()
        if array.dtype.kind == "U":  # `item` would make a broken str of what is no character.
            codec = "utf-32-be" if array.dtype.str[0] == ">" else "utf-32-le"
            return array.tobytes().decode(codec, "replace").rstrip("\0")
        return array.item()

    def number(self, name: str) -> float | None:
        value = self.value(name, "iuf", "number")
        return None if value is None else float(value)

    def word(self, name: str) -> Any:
        value = self.value(name, "US", "string")
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        return None if text is None else text.strip().lower()


def read_npz(path: Path, resources: ExitStack) -> Contents:
    archive = _Archive(resources.enter_context(path.open("rb")), resources)
    if "frames" not in archive.names:
        raise InputError(
            f"it has no array 'frames', only {archive.names[:8]}; save 'frames' (frames, lines, "
            "samples) with 'kind', 'axial_step_mm', 'lateral_step_mm' and 'frame_rate_hz'"
        )
    member = archive.member("frames")
    if len(member.shape) not in (2, 3) or member.dtype.kind not in "iufc":
        raise InputError(
            f"'frames' is {member.dtype} of shape {member.shape}; "
            "save numbers of shape (frames, lines, samples)"
        )
    frames, lines, samples = (1, *member.shape)[-3:]
    require_frame_shape(lines, samples)
    traced = "li_mm" in archive.names and "ma_mm" in archive.names
    return Contents(
        format="NumPy archive (.npz)",
        kind=archive.word("kind"),
        frames=frames,
        lines=lines,
        samples=samples,
        read=_frame_reader(member, frames, lines, samples),
        axial_step_mm=archive.number("axial_step_mm"),
        lateral_step_mm=archive.number("lateral_step_mm"),
        depth_origin_mm=archive.number("depth_origin_mm") or 0.0,
        frame_rate_hz=archive.number("frame_rate_hz"),
        times_s=_times_s(archive, frames),
        reference=lambda: _reference(archive, frames, lines) if traced else None,
        details={"reference curves": "LI and MA" if traced else "none"},
        calibration_hint="or save it in the file, named with underscores, as in 'axial_step_mm'",
    )


def _frame_reader(
    member: _Member, frames: int, lines: int, samples: int
) -> Callable[[int], NDArray[Any]]:
    if not member.fortran_order:
        return lambda index: member.part(index * lines * samples, (lines, samples))
    if member.nbytes > MAX_FORTRAN_ORDER_BYTES:
        raise InputError(
            "'frames' is in Fortran order and over 1 GiB; save numpy.ascontiguousarray(frames)"
        )
    # Each frame is spread over the whole array, so one pass gathers a block of them.
    block_frames = max(1, _FORTRAN_BLOCK_BYTES // (lines * samples * member.dtype.itemsize))

    @lru_cache(maxsize=1)
    def block(first: int) -> NDArray[Any]:
        gathered = np.empty((samples, lines, min(block_frames, frames - first)), member.dtype)
        for sample in range(samples):
            row = member.part(sample * lines * frames, (lines, frames))
            gathered[sample] = row[:, first : first + block_frames]
        return gathered.T

    return lambda index: block(index - index % block_frames)[index % block_frames].copy()


def _times_s(archive: _Archive, frames: int) -> list[float] | None:
    if "time_s" not in archive.names:
        return None
    member = archive.member("time_s")
    if math.prod(member.shape) != frames or member.dtype.kind not in "iuf":
        raise InputError(f"'time_s' has the shape {member.shape}; save one number for each frame")
    return list(map(float, member.whole().ravel()))


def _reference(archive: _Archive, frames: int, lines: int) -> Reference:
    def curves(name: str) -> NDArray[np.float64]:
        member = archive.member(name)
        if (1, *member.shape)[-2:] != (frames, lines) or member.dtype.kind not in "iuf":
            raise InputError(
                f"'{name}' is {member.dtype} of shape {member.shape}; "
                f"reference curves are numbers of shape {(frames, lines)}"
            )
        return member.whole().astype(np.float64).reshape(frames, lines)

    return Reference(curves("li_mm"), curves("ma_mm"))
