"""Sorting the sources' messages into streams, and counting each one that is rejected."""

import logging
import re
from collections.abc import Callable, Sequence

from intima_adapters.wire import decode_frame, decode_status
from intima_adapters.wire.messages import MAX_SAMPLE_BYTES, Part
from intima_engine import InputError
from intima_streamer.service.complaints import Complaints
from intima_streamer.service.stream import (
    SILENCE_S,
    Arrival,
    Counts,
    Origin,
    RejectReason,
    Stream,
)

log = logging.getLogger(__name__)

FORGETTABLE_S = 5.0
ABANDONED_S = 600.0


class Rejection(InputError):
    def __init__(self, reason: RejectReason, cause: str) -> None:
        super().__init__(cause)
        self.reason: RejectReason = reason


class Roster:
    """The known streams. The limit is for each source, so that none crowds out another."""

    def __init__(
        self,
        max_streams: int,
        on_news: Callable[[Stream], None],
        on_forget: Callable[[Stream], None],
    ) -> None:
        self.streams: dict[str, Stream] = {}
        self.unattributed = Counts()
        """Messages with no stream to count them under, and the counts of forgotten streams."""
        self.complaints = Complaints()
        self._max_streams = max_streams
        self._on_news, self._on_forget = on_news, on_forget

    def sort(self, origin: Origin, parts: Sequence[Part], now_s: float) -> Arrival | None:
        """Take in one message. Only a good frame gives an arrival."""
        try:
            if parts[0][:6] == b"frame/":
                return self._sort_frame(origin, parts, now_s)
            if parts[0][:7] != b"status/":
                raise InputError("the topic must be frame/<stream>/ or status/<stream>/")
            status = decode_status(parts)
            stream = self._stream(status.stream, origin, now_s)
            if stream.declare(status, now_s):
                self._on_news(stream)
        except InputError as error:
            reason = error.reason if isinstance(error, Rejection) else "malformed"
            blamed = self._named_by(origin, parts[0])
            (blamed.counts if blamed else self.unattributed).received += 1
            self.reject(origin, blamed, reason, str(error), now_s)
        return None

    def reject_oversize(self, origin: Origin, now_s: float) -> None:
        self.unattributed.received += 1
        cause = f"a part is over {MAX_SAMPLE_BYTES // 2**20} MiB, or is not ZeroMQ; reconnecting"
        self.reject(origin, None, "oversize", cause, now_s)

    def reject(
        self, origin: Origin, stream: Stream | None, reason: RejectReason, cause: str, now_s: float
    ) -> None:
        (stream.counts if stream else self.unattributed).rejected[reason] += 1
        sender = f"{stream.name} at {origin.endpoint}" if stream else origin.endpoint
        kind = (sender, reason, re.sub(r"'.*'|[\d.-]+", "", cause))
        self.complaints.warn(kind, f"Rejected a message from {sender} ({reason}): {cause}")
        if stream:
            stream.note_fault(cause, now_s)

    def _sort_frame(self, origin: Origin, parts: Sequence[Part], now_s: float) -> Arrival:
        message = decode_frame(parts)
        stream = self._stream(message.stream, origin, now_s)
        try:
            arrival = stream.accept(message, now_s)
        except InputError as error:
            raise Rejection("out_of_order", str(error)) from None
        stream.counts.received += 1
        return arrival

    def _stream(self, name: str, origin: Origin, now_s: float) -> Stream:
        stream = self.streams.get(name)
        if stream and stream.origin is origin:
            return stream
        # Two scanners under one name would mix two patients' frames in one track.
        if stream and stream.origin.connected and now_s - stream.heard_s < SILENCE_S:
            owner = stream.origin.endpoint
            raise Rejection("name_taken", f"{owner} already sends {name}; rename one of them")
        self._make_room(origin, now_s)
        if stream:
            stream.origin, stream.run = origin, None
        else:
            stream = self.streams[name] = Stream(name, origin, now_s)
        log.info("Stream %s comes from %s", name, origin.endpoint)
        return stream

    def _make_room(self, origin: Origin, now_s: float) -> None:
        own = [stream for stream in self.streams.values() if stream.origin is origin]
        if len(own) < self._max_streams:
            return
        least_used = min(
            own, key=lambda each: (now_s - each.heard_s < ABANDONED_S, each.counts.processed)
        )
        if least_used.pending or now_s - least_used.heard_s < FORGETTABLE_S:
            cause = f"the source already has {len(own)} streams, which is --max-streams"
            raise Rejection("too_many_streams", cause)
        del self.streams[least_used.name]
        self.unattributed.absorb(least_used.counts)
        self._on_forget(least_used)

    def _named_by(self, origin: Origin, topic: Part) -> Stream | None:
        name = bytes(topic[:80]).decode("latin-1").partition("/")[2].removesuffix("/")
        stream = self.streams.get(name)
        return stream if stream and stream.origin is origin else None
