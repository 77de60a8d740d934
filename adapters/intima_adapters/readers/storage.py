"""Arrays read from the middle of a file, plain or deflated, at a fixed cost in memory.

Nothing is memory-mapped: mapped pages count as resident, and a file that shrinks under a map
kills the process.
"""

import hashlib
import os
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from fastcrc import crc32
from numpy.typing import DTypeLike, NDArray

from intima_adapters.failures import describe
from intima_engine import InputError

_ENDS_EARLY = "the data ends early; copy the file again from its source"
_DAMAGED = "the data is damaged; copy the file again from its source"


class Storage(Protocol):
    def array(self, offset: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """The array whose first byte is `offset` bytes into the data."""


@dataclass(frozen=True)
class Plain:
    """Uncompressed data, from byte `start` of the file."""

    file: BufferedReader
    start: int = 0

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size - self.start

    def array(self, offset: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        array = np.empty(shape, dtype)
        self.file.seek(self.start + offset)
        if self.file.readinto(_bytes_of(array)) != array.nbytes:
            raise InputError(_ENDS_EARLY)
        return array


class Stored:
    """An uncompressed zip member. Read from front to end, it is checked against its CRC."""

    def __init__(self, file: BufferedReader, start: int, size: int, zip_crc: int) -> None:
        self._plain, self._size, self._zip_crc = Plain(file, start), size, zip_crc
        self._checked = self._crc = 0

    def array(self, offset: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        array = self._plain.array(offset, shape, dtype)
        if offset == self._checked:
            self._crc = crc32.iso_hdlc(_bytes_of(array), self._crc)
            self._checked += array.nbytes
        if offset + array.nbytes == self._checked == self._size and self._crc != self._zip_crc:
            raise InputError(_DAMAGED)
        return array


@dataclass
class _Cursor:
    inflater: "zlib._Decompress"
    file_offset: int
    offset: int = 0
    crc: int = 0

    def copy(self) -> "_Cursor":
        return replace(self, inflater=self.inflater.copy())


class Deflated:
    """Deflated data of `size` bytes once inflated: a zip member (with `zip_crc`), or zlib's format.

    It can only be inflated from the front, so bookmarks are left on the way for going back.
    """

    _BOOKMARKS = 64
    _CHUNK_BYTES = 2**16

    def __init__(
        self, file: BufferedReader, start: int, size: int, zip_crc: int | None = None
    ) -> None:
        self._file, self._size, self._zip_crc = file, size, zip_crc
        zlib_or_gzip, bare = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS
        self._cursor = _Cursor(zlib.decompressobj(zlib_or_gzip if zip_crc is None else bare), start)
        self._bookmarks = [self._cursor.copy()]
        self._spacing = max(2**21, size // self._BOOKMARKS)

    def array(self, offset: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        array = np.empty(shape, dtype)
        target = _bytes_of(array)
        bookmark = next(mark for mark in reversed(self._bookmarks) if mark.offset <= offset)
        if not bookmark.offset <= self._cursor.offset <= offset:
            self._cursor = bookmark.copy()
        while self._cursor.offset < offset:
            self._inflate(offset - self._cursor.offset)
        while (filled := self._cursor.offset - offset) < array.nbytes:
            data = self._inflate(array.nbytes - filled)
            target[filled : filled + len(data)] = data
        if self._cursor.offset == self._size:
            self._verify()
        return array

    def bytes_present(self) -> int:
        """How much can be inflated of data that may be cut off. It takes one pass."""
        try:
            while self._cursor.offset < self._size:
                self._inflate(self._size - self._cursor.offset)
        except InputError as error:
            if error.args != (_ENDS_EARLY,):
                raise
        return self._cursor.offset

    def _inflate(self, at_most: int) -> bytes:
        cursor = self._cursor
        self._file.seek(cursor.file_offset)
        packed = self._file.read(self._CHUNK_BYTES)
        if cursor.inflater.eof:
            raise InputError(_ENDS_EARLY)
        try:
            data = cursor.inflater.decompress(packed, min(at_most, 16 * self._CHUNK_BYTES))
        except zlib.error as error:
            self._cursor = self._bookmarks[0].copy()
            raise InputError(_DAMAGED) from error
        if not (packed or data):
            raise InputError(_ENDS_EARLY)
        cursor.file_offset += len(packed) - len(cursor.inflater.unconsumed_tail)
        cursor.offset += len(data)
        if self._zip_crc is not None:
            cursor.crc = crc32.iso_hdlc(data, cursor.crc)
        if cursor.offset >= self._bookmarks[-1].offset + self._spacing:
            self._bookmarks.append(cursor.copy())
        return data

    def _verify(self) -> None:
        if self._zip_crc is None:
            # zlib checks its own sum, once it has been shown the stream's last bytes.
            while not self._cursor.inflater.eof and not self._inflate(1):
                pass
        elif self._cursor.crc != self._zip_crc:
            raise InputError(_DAMAGED)


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def whole_frames(promised: int, data_bytes: int, frame_bytes: int) -> tuple[int, list[str]]:
    """How many of the frames that a header promises are there, with a warning if not all."""
    present = max(data_bytes, 0) // frame_bytes
    if present == 0:
        raise InputError("it ends before its first whole frame; copy it again from its source")
    if present >= promised:
        return promised, []
    return present, [f"it is cut off: reading {present} whole frames of the {promised} promised"]


@contextmanager
def refusing_damage(format_name: str, remedy: str = "save or copy it again") -> Iterator[None]:
    """Run a library's decoder, which may raise or warn of anything when a file is damaged."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(describe(error).split())[:200] or type(error).__name__
        raise InputError(
            f"it is damaged, cut off or no {format_name} file ({cause}); {remedy}"
        ) from error


def beside(path: Path, *names: str) -> Path | None:
    """The first of `names` that lies in the file's folder, in any letter case."""
    for name in names:
        if (exact := path.parent / name).is_file():
            return exact
    found = {other.name.casefold(): other for other in path.parent.iterdir()}
    return next((found[name.casefold()] for name in names if name.casefold() in found), None)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
