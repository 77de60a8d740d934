"""Frame and status messages, to and from their ZeroMQ parts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from intima_engine import Frame, Geometry, InputError, Kind
from intima_engine.frame import MAX_FRAME_SAMPLES

Part = bytes | memoryview
SampleType = Literal["<i2", "<f4", "<c8", "|u1"]
SourceState = Literal["live", "frozen", "disconnected", "misconfigured"]

VERSION: Literal[1] = 1
MAX_MAP_BYTES = 2**16
MAX_SAMPLE_BYTES = MAX_FRAME_SAMPLES * np.dtype("<c8").itemsize
MAX_RUN_CHARACTERS = 1024
MAX_QUOTED_CHARACTERS = 160

_STREAM_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_Map = TypeVar("_Map", "FrameHeader", "StatusMessage")


class FrameHeader(msgspec.Struct, frozen=True):
    """A frame message's map. Keys that are not listed here are ignored."""

    v: Literal[1]
    stream: str
    run: Annotated[str, msgspec.Meta(max_length=MAX_RUN_CHARACTERS)]
    seq: int
    time_s: float
    kind: Kind
    dtype: SampleType
    lines: int
    samples: int
    axial_step_mm: float
    lateral_step_mm: float
    depth_origin_mm: float | None = None  # Many languages write an absent value as nil.


class StatusMessage(msgspec.Struct, frozen=True):
    """What a source, or the service, says about a stream."""

    v: Literal[1]
    stream: str
    state: SourceState
    reason: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class FrameMessage:
    """A checked frame message. `frame.data` is a view of the samples in `parts`."""

    stream: str
    run: str
    frame: Frame
    parts: Sequence[Part]
    """As received: topic, map, samples."""


_frame_decoder = msgspec.msgpack.Decoder(FrameHeader)
_status_decoder = msgspec.msgpack.Decoder(StatusMessage)
_checked_geometry = lru_cache(maxsize=256)(Geometry)


def require_stream_name(name: str) -> str:
    if not _STREAM_NAME.fullmatch(name):
        raise InputError(f"the stream's name is {name[:80]!r}; it must be 1-64 of A-Z a-z 0-9 _ -")
    return name


def topic(subject: Literal["frame", "status", "result"], stream: str) -> bytes:
    return f"{subject}/{stream}/".encode()


def encode_frame(stream: str, run: str, frame: Frame) -> list[Part]:
    """The three parts. The last is a view of `frame.data` if that is already as the wire has it."""
    dtype = _sample_type(frame.data)
    geometry = frame.geometry
    header = FrameHeader(
        VERSION,
        require_stream_name(stream),
        run,
        int(frame.seq),
        float(frame.time_s),
        geometry.kind,
        dtype,
        int(geometry.lines),
        int(geometry.samples),
        float(geometry.axial_step_mm),
        float(geometry.lateral_step_mm),
        float(geometry.depth_origin_mm),
    )
    samples = np.ascontiguousarray(frame.data, dtype).reshape(-1).view(np.uint8)
    return [topic("frame", stream), msgspec.msgpack.encode(header), samples.data]


def decode_frame(parts: Sequence[Part]) -> FrameMessage:
    """Check a frame message without copying its samples."""
    if len(parts) != 3:
        raise InputError(f"a frame message has 3 parts (topic, map, samples), not {len(parts)}")
    header = _decode_map("frame", _frame_decoder, parts)
    return FrameMessage(header.stream, header.run, _frame(header, parts[2]), parts)


def encode_status(stream: str, state: SourceState, reason: str | None = None) -> list[Part]:
    status = StatusMessage(VERSION, require_stream_name(stream), state, reason)
    return [topic("status", stream), msgspec.msgpack.encode(status)]


def decode_status(parts: Sequence[Part]) -> StatusMessage:
    if len(parts) != 2:
        raise InputError(f"a status message has 2 parts (topic, map), not {len(parts)}")
    return _decode_map("status", _status_decoder, parts)


def _sample_type(data: NDArray[Any]) -> SampleType:
    if data.dtype.kind == "c":
        return "<c8"
    if data.dtype == np.uint8:
        return "|u1"
    return "<i2" if np.can_cast(data.dtype, np.int16) else "<f4"


def _decode_map(
    subject: Literal["frame", "status"],
    decoder: msgspec.msgpack.Decoder[_Map],
    parts: Sequence[Part],
) -> _Map:
    if len(parts[1]) > MAX_MAP_BYTES:
        raise InputError(
            f"the {subject}'s map is {len(parts[1])} bytes; the limit is {MAX_MAP_BYTES}"
        )
    try:
        decoded = decoder.decode(parts[1])
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        cause = str(error)[:MAX_QUOTED_CHARACTERS]
        raise InputError(f"the {subject}'s map cannot be used: {cause}") from None
    expected = topic(subject, require_stream_name(decoded.stream))
    if parts[0] != expected:
        raise InputError(f"the topic is {bytes(parts[0][:80])!r}; the map calls for {expected!r}")
    return decoded


def _frame(header: FrameHeader, samples: Part) -> Frame:
    geometry = _checked_geometry(
        header.kind,
        header.lines,
        header.samples,
        header.axial_step_mm,
        header.lateral_step_mm,
        header.depth_origin_mm or 0.0,
    )
    dtype = np.dtype(header.dtype)
    expected = header.lines * header.samples * dtype.itemsize
    if len(samples) != expected:
        raise InputError(
            f"the samples are {len(samples)} bytes; "
            f"{header.lines} x {header.samples} of {header.dtype} are {expected}"
        )
    data = np.frombuffer(samples, dtype).reshape(header.lines, header.samples)
    return Frame(data, geometry, header.seq, header.time_s)
