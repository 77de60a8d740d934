"""Reading a recording lazily, whether it was finished, is still growing or was cut short."""

import logging
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from fastcrc import crc32

from intima_adapters.failures import printable, reading
from intima_adapters.readers.sequence import ASSUMED_FRAME_RATE_HZ, Cue, FrameSequence
from intima_adapters.readers.storage import Plain
from intima_adapters.recording.layout import VERSION, Channel, FrameHeader, Start, Versioned
from intima_adapters.recording.records import Records, Span
from intima_adapters.wire.messages import require_stream_name
from intima_engine import Frame, InputError
from intima_engine.frame import TIME_RANGE_S, require_within

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 2**24
"""For all but the samples, whose size the geometry fixes."""
MIN_INTERVAL_S = 1e-6

_Decoded = TypeVar("_Decoded")


class _Dropped(msgspec.Struct):
    dropped: int = 0


@dataclass(slots=True)
class _Stored:
    header: FrameHeader
    samples_offset: int
    result: Span | None = None


def open_recording(path: Path) -> "Recording":
    with ExitStack() as on_failure:
        recording = Recording(path, on_failure.enter_context(path.open("rb")))
        on_failure.pop_all()
    return recording


class Recording(FrameSequence):
    """Frames keep their own `seq` and `time_s`. Opening reads the small messages only."""

    def __init__(self, path: Path, file: BufferedReader) -> None:
        self.path, self._file = path, file
        self._reading = threading.Lock()
        self._stored: list[_Stored] = []
        self._start: Start
        self._state_span = Span(0, 0)
        self._index(Records(file))
        self.geometry, self.settings = self._start.geometry, self._start.settings
        self.frame_rate_hz = _usual_rate_hz([stored.header.time_s for stored in self._stored])
        first_result = self._stored[0].result
        self._dropped_before = self._decode(first_result, _Dropped).dropped if first_result else 0
        self.details = self._describe()

    def __len__(self) -> int:
        return len(self._stored)

    def read(self, index: int) -> Frame:
        with reading(self.path, index):
            return self._read_frame(self._stored[index])

    def cue(self, index: int) -> Cue:
        header = self._stored[index].header
        lost = header.seq - self._stored[0].header.seq - index
        state = self._start_state if index == 0 else None
        start = self._start
        return Cue(start.stream, start.run, self._dropped_before + lost, header.actions, state)

    def live_result(self, index: int) -> dict[str, Any] | None:
        """The result message that the service published for this frame, if it analysed it."""
        span = self._stored[index].result
        return self._decode(span, dict[str, Any]) if span else None

    def close(self) -> None:
        self._file.close()

    def _index(self, records: Records) -> None:
        header = None
        for count, (channel, span) in enumerate(records):
            if count == 0:
                self._start = self._read_start(span)
            elif channel == Channel.STATE:
                self._state_span = span
            elif channel == Channel.FRAME:
                header = self._read_header(span)
            elif channel == Channel.SAMPLES and header:
                self._stored.append(_Stored(header, span.offset))
                header = None
            elif channel == Channel.RESULT and self._stored and not header:
                self._stored[-1].result = span
        while not records.finished and self._stored and not self._is_intact(self._stored[-1]):
            self._stored.pop()
        if not self._stored:
            raise InputError("it ends before its first whole frame")
        if not records.finished:
            unread = f"; {records.unread_bytes} bytes follow them" if records.unread_bytes else ""
            self._warn(f"it is unfinished or cut off: reading its {len(self)} whole frames{unread}")

    def _read_start(self, span: Span) -> Start:
        if (version := self._decode(span, Versioned).v) != VERSION:
            raise InputError(
                f"its format is version {version} and this Intima reads {VERSION}; upgrade Intima"
            )
        start = self._decode(span, Start)
        require_stream_name(start.stream)
        return start

    def _read_header(self, span: Span) -> FrameHeader | None:
        """None for a damaged one: that costs its frame, as if it had been lost on the way."""
        try:
            header = self._decode(span, FrameHeader)
            require_within("time_s", header.time_s, TIME_RANGE_S)
        except InputError as error:
            self._warn(f"a frame after the first {len(self)} is left out: {error}")
            return None
        return header

    def _read_frame(self, stored: _Stored) -> Frame:
        geometry, header = self._start.geometry, stored.header
        shape = (geometry.lines, geometry.samples)
        with self._reading:
            data = Plain(self._file).array(stored.samples_offset, shape, self._start.dtype)
        if crc32.iso_hdlc(data.view(np.uint8).data) != header.crc32:
            raise InputError("its samples are damaged; copy the file again from its source")
        return Frame(data, geometry, header.seq, header.time_s)

    def _is_intact(self, stored: _Stored) -> bool:
        try:
            self._read_frame(stored)
        except InputError:
            return False
        return True

    @cached_property
    def _start_state(self) -> bytes:
        """The frames outlive the engine that made the state, so a refusal costs only the state."""
        from intima_engine.state import load_state

        try:
            load_state(state := self._read_bytes(self._state_span))
        except InputError as error:
            self._warn(
                f"the state that {self._start.software} left in it cannot be used ({error}); "
                "the wall is searched for afresh, so the curves may differ from the live ones"
            )
            return b""
        return state

    def _describe(self) -> dict[str, str]:
        headers = [stored.header for stored in self._stored]
        analysed = sum(stored.result is not None for stored in self._stored)
        return {
            "format": f"Intima recording, version {self._start.v}",
            "recorded by": self._start.software,
            "stream": self._start.stream,
            "seq": f"{headers[0].seq} to {headers[-1].seq}",
            "frames analysed live": str(analysed),
            "operator actions": str(sum(len(header.actions) for header in headers)),
        }

    def _decode(self, span: Span, shape: type[_Decoded]) -> _Decoded:
        try:
            return msgspec.msgpack.decode(self._read_bytes(span), type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"it is damaged at byte {span.offset} ({error!s:.160})") from error

    def _read_bytes(self, span: Span) -> bytes:
        require_within("a message's size in bytes", span.size, (0, MAX_MESSAGE_BYTES))
        with self._reading:
            self._file.seek(span.offset)
            return self._file.read(span.size)

    def _warn(self, warning: str) -> None:
        log.warning("%s: %s", printable(self.path), warning)


def _usual_rate_hz(times_s: list[float]) -> float:
    """By the median interval, since an exam has pauses."""
    interval_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0.0
    return 1 / interval_s if interval_s > MIN_INTERVAL_S else ASSUMED_FRAME_RATE_HZ
