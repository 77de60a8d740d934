"""One watched stream's pictures. A picture is made only when a viewer asks, and then shared."""

import asyncio
import hashlib
import secrets
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from intima_engine import Geometry, Measurements
from intima_streamer.display.figures import measurements_of, state_of
from intima_streamer.display.live.stillness import Stillness
from intima_streamer.display.views import TRACE_S, TRACE_STEP_S, Snapshot, Trace, TracePoint

if TYPE_CHECKING:
    from intima_streamer.service.core import Processed

MAX_PICTURE_RATE_HZ = 30.0
CAPTURABLE_S = 2.0


class _Glance(msgspec.Struct):
    """The little of every result that is decoded on the event loop."""

    status: str
    time_s: float
    imt_mm: float | None
    diameter_mm: float | None


_glance = msgspec.msgpack.Decoder(_Glance)


@dataclass(frozen=True, slots=True)
class Received:
    """A frame and its result, as they reached the feed."""

    processed: "Processed"
    arrived_s: float
    """When the result was published, on the monotonic clock."""
    is_still: bool

    def shown(self) -> tuple[str, dict[str, Any]]:
        """The state to show, and the result. A still picture has no heartbeat."""
        result = self.processed.result()
        if not (self.is_still and result["status"] == "tracking"):
            return state_of(result), result
        without_beats = Measurements(measurements_of(result).segment)
        return "still", result | {"measurements": msgspec.to_builtins(without_beats)}


@dataclass(frozen=True, slots=True)
class LivePicture:
    id: str
    arrived_s: float
    state: str
    frame_sha256: str
    snapshot: Snapshot

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.arrived_s


class Feed:
    def __init__(self, painter: Executor, on_scanning: Callable[[], None]) -> None:
        self.viewers = 0
        self.newest: Received | None = None
        self.stillness = Stillness()
        self._painter, self._on_scanning = painter, on_scanning
        self._unpainted: Received | None = None
        self._arrival = asyncio.Event()
        self._painting = asyncio.Lock()
        self._painted_s = 0.0
        self._recent: deque[LivePicture] = deque(maxlen=int(CAPTURABLE_S * MAX_PICTURE_RATE_HZ))
        self._points: deque[TracePoint] = deque(maxlen=int(TRACE_S / TRACE_STEP_S) + 1)
        self._track: tuple[str, Geometry] | None = None

    def receive(self, processed: "Processed") -> None:
        """Runs for every result, between it and the next frame, so it must stay tiny."""
        glance, now_s = _glance.decode(processed.packed), time.monotonic()
        track = processed.run, processed.frame.geometry
        if track != self._track or (self._points and glance.time_s < self._points[-1][0]):
            self._track = track
            self._points.clear()
        if not self._points or glance.time_s - self._points[-1][0] >= TRACE_STEP_S:
            self._points.append((glance.time_s, glance.imt_mm, glance.diameter_mm))
        self.stillness.see(processed.frame, now_s)
        if glance.status == "tracking" and not self.stillness.is_still:
            self._on_scanning()
        self.newest = self._unpainted = Received(processed, now_s, self.stillness.is_still)
        self._arrival.set()

    def forget(self) -> None:
        """Nothing from before this moment can be shown or captured any more."""
        self.newest = self._unpainted = None
        self.stillness.disown()
        self._points.clear()
        self._recent = deque(maxlen=self._recent.maxlen)

    def capturable(self, picture_id: str) -> LivePicture | None:
        fresh = (picture for picture in self._recent if picture.age_s <= CAPTURABLE_S)
        return next((picture for picture in fresh if picture.id == picture_id), None)

    async def picture_after(self, seen: LivePicture | None, wait_s: float) -> LivePicture | None:
        """The newest picture, unless it is still `seen` after `wait_s`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                while not (self._unpainted or self._painting.locked() or self._newer_than(seen)):
                    self._arrival.clear()
                    await self._arrival.wait()
        async with self._painting:
            if self._unpainted and not self._fresh_enough(seen):
                await self._paint()
        return self._newer_than(seen)

    def _newer_than(self, seen: LivePicture | None) -> LivePicture | None:
        return self._recent[-1] if self._recent and self._recent[-1] is not seen else None

    def _fresh_enough(self, seen: LivePicture | None) -> bool:
        """Whether another viewer has only just had a picture made."""
        return bool(self._newer_than(seen)) and self._until_next_s() > 0

    def _until_next_s(self) -> float:
        return self._painted_s + 1 / MAX_PICTURE_RATE_HZ - time.monotonic()

    async def _paint(self) -> None:
        await asyncio.sleep(max(self._until_next_s(), 0))
        unpainted, self._unpainted, recent = self._unpainted, None, self._recent
        if unpainted:
            self._painted_s = time.monotonic()
            job = partial(_make_picture, unpainted, list(self._points))
            recent.append(await asyncio.get_running_loop().run_in_executor(self._painter, job))


def _make_picture(received: Received, points: list[TracePoint]) -> LivePicture:
    frame, (state, result) = received.processed.frame, received.shown()
    trace = Trace.of(points, frame.time_s - TRACE_S, frame.time_s)
    digest = hashlib.sha256(np.ascontiguousarray(frame.data).data).hexdigest()
    snapshot = Snapshot.of(frame, result, trace)
    return LivePicture(secrets.token_hex(8), received.arrived_s, state, digest, snapshot)
