"""How the service and a worker talk: in turns, through shared memory, woken by a pipe.

The memory has no name, so the system frees it when both processes have gone, however they went.
"""

import mmap
import os
import socket
import sys
import tempfile
from array import array
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from intima_adapters.wire.messages import Part
from intima_engine import Action, InputError
from intima_engine.result import Status

MEBIBYTE = 2**20
ALIGNMENT_BYTES = 64
MAX_LETTERS = 8
_MAX_SIZES_BYTES = 3 * MAX_LETTERS * array("I").itemsize

Notice = Literal["compiling", "go on", "ping", "idle"]


class Job(msgspec.Struct, tag=True, array_like=True):
    """Sent with the stream's state and the frame's samples."""

    topic: bytes
    header: bytes
    dropped: int
    actions: tuple[Action, ...]


class Done(msgspec.Struct, tag=True, array_like=True):
    """Sent with the new state and the encoded result."""

    status: Status
    stage_s: dict[str, float]


class Failed(msgspec.Struct, tag=True, array_like=True):
    """The step raised an error."""

    cause: str


Note = Job | Done | Failed | Notice
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Note).decode


class Contents(NamedTuple):
    note: Note
    state: Part = b""
    body: Part = b""


class Letter(NamedTuple):
    """`state` and `body` are views that the next message overwrites."""

    note: Any
    state: memoryview
    body: memoryview


class Channel:
    """One end. It owns the pipe and the memory's descriptor."""

    def __init__(self, pipe: socket.socket, memory_fd: int) -> None:
        self.pipe = pipe
        self.memory_fd = memory_fd
        self._view = memoryview(b"")

    @classmethod
    def create(cls) -> tuple["Channel", socket.socket]:
        """The service's end, and the pipe to hand to the worker with `memory_fd`."""
        ours, theirs = socket.socketpair()
        channel = cls(ours, _nameless_file())
        try:
            channel._reserve(MEBIBYTE)
        except InputError:
            channel.close()
            theirs.close()
            raise
        return channel, theirs

    @property
    def size_bytes(self) -> int:
        return len(self._view)

    def send(self, *contents: Contents) -> None:
        """Up to `MAX_LETTERS`, which the other end gets all at once."""
        parts = [part for note, state, body in contents for part in (_encode(note), state, body)]
        sizes = [len(part) for part in parts]
        for view, part in zip(self._places(sizes), parts, strict=True):
            view[:] = part
        self.pipe.sendall(array("I", sizes))

    def receive(self) -> list[Letter]:
        """Raises `ConnectionError` once the other process has gone."""
        sizes = array("I", self.pipe.recv(_MAX_SIZES_BYTES))
        if not sizes:
            raise ConnectionResetError
        places = self._places(sizes)
        return [
            Letter(_decode(places[first]), places[first + 1], places[first + 2])
            for first in range(0, len(places), 3)
        ]

    def close(self) -> None:
        self.pipe.close()
        os.close(self.memory_fd)
        self._view = memoryview(b"")

    def _places(self, sizes: Sequence[int]) -> list[memoryview]:
        self._reserve(sum(sizes) + len(sizes) * ALIGNMENT_BYTES)
        places, start = [], 0
        for size in sizes:
            places.append(self._view[start : start + size])
            start += size + -size % ALIGNMENT_BYTES
        return places

    def _reserve(self, size_bytes: int) -> None:
        if size_bytes <= len(self._view):
            return
        size_bytes += -size_bytes % MEBIBYTE
        try:
            if os.fstat(self.memory_fd).st_size < size_bytes:
                os.ftruncate(self.memory_fd, size_bytes)
            self._view = memoryview(mmap.mmap(self.memory_fd, size_bytes))
        except OSError as error:
            raise InputError(
                f"cannot get {size_bytes // MEBIBYTE} MiB of shared memory ({error.strerror}); "
                "raise the service's limits on memory and file size"
            ) from None


def _nameless_file() -> int:
    if sys.platform == "linux":  # Not in /dev/shm, which containers keep small.
        return os.memfd_create("intima")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
