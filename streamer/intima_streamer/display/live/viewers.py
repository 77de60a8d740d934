"""The WebSocket. Each message answers one request, so a slow viewer only misses frames."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from aiohttp import web

from intima_streamer.display.details import Patient, details_view
from intima_streamer.display.exams import Capture, Exam
from intima_streamer.display.figures import fixed, measurements_of, plaque_texts, reading_of
from intima_streamer.display.live.desk import Desk
from intima_streamer.display.live.feed import Feed, LivePicture
from intima_streamer.display.views import pack, view_of

if TYPE_CHECKING:
    from intima_streamer.service.core import Service

MAX_VIEWERS = 128
ANSWER_WITHIN_S = 0.25
HEARTBEAT_S = 20.0
# As long as live.js shows a picture.
TILE_LIVE_FOR_S = 1.2

_NOT_SENT = {
    "state": "disconnected",
    "reason": "No source is sending this stream.",
    "health": "",
    "recording": False,
}


class Viewers:
    def __init__(self, service: "Service", desk: Desk) -> None:
        self.feeds: dict[str, Feed] = {}
        self._service, self._desk = service, desk
        self._unwatch: dict[str, Callable[[], None]] = {}
        self._connections: set[asyncio.Transport | None] = set()
        # One thread for all streams: pictures never take more than one core from the engine.
        self._painter = ThreadPoolExecutor(1, "pictures")

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        name = request.query.get("stream")
        if len(self._connections) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} pages are open already")
        socket = web.WebSocketResponse(heartbeat=HEARTBEAT_S, compress=False, max_msg_size=64)
        self._connections.add(connection := request.transport)
        messages = self._overviews() if name is None else self._stream_messages(name)
        try:
            await socket.prepare(request)
            with suppress(ConnectionError):
                async with aclosing(messages):
                    async for _ in socket:
                        await socket.send_bytes(await anext(messages))
        finally:
            self._connections.discard(connection)
        return socket

    async def close(self, _: web.Application) -> None:
        """Without the closing handshake, which a stalled browser would hold up."""
        for connection in filter(None, self._connections):
            connection.abort()
        self._painter.shutdown(wait=False)

    def status(self, name: str) -> dict[str, Any] | None:
        return next((each for each in self._service.statuses() if each["stream"] == name), None)

    async def _overviews(self) -> AsyncGenerator[bytes, None]:
        with ExitStack() as watched:
            while True:
                # The last round's feeds are let go only after this round has taken its own.
                with watched.pop_all():
                    tiles = [
                        _tile(status, watched.enter_context(self._watching(status["stream"])))
                        for status in self._service.statuses()
                    ]
                yield pack({"streams": tiles, "sources": self._service.sources()})
                await asyncio.sleep(ANSWER_WITHIN_S)

    async def _stream_messages(self, name: str) -> AsyncGenerator[bytes, None]:
        seen: LivePicture | None = None
        exam_sent = None
        # The name is the viewer's own text, so only a known stream's gets an exam.
        has_saved = await asyncio.to_thread(self._desk.has_saved, name)
        with self._watching(name) as feed:
            while True:
                picture = await feed.picture_after(seen, ANSWER_WITHIN_S)
                status = self.status(name)
                message: dict[str, Any] = {"stream": _stream_view(status) if status else _NOT_SENT}
                if not (status or has_saved):
                    yield pack(message)
                    continue
                exam, in_doubt = await self._desk.exam_of(name), self._desk.in_doubt(name)
                if (exam, in_doubt) != exam_sent:
                    message["exam"], exam_sent = _exam_view(exam, in_doubt), (exam, in_doubt)
                if picture:
                    message |= _picture_view(seen := picture, exam, in_doubt)
                yield pack(message, picture.snapshot.jpeg if picture else b"")

    @contextmanager
    def _watching(self, name: str) -> Iterator[Feed]:
        if name not in self.feeds:
            self.feeds[name] = Feed(self._painter, partial(self._desk.note_scanning, name))
            self._unwatch[name] = self._service.watch(name, self.feeds[name].receive)
        feed = self.feeds[name]
        feed.viewers += 1
        try:
            yield feed
        finally:
            feed.viewers -= 1
            if not feed.viewers:
                del self.feeds[name]
                self._unwatch.pop(name)()


def _tile(status: dict[str, Any], feed: Feed) -> dict[str, Any]:
    tile = {"name": status["stream"], **_stream_view(status)}
    if status["state"] != "live":
        return tile
    if feed.newest is None:
        return tile | {"state": "waiting"}
    if time.monotonic() - feed.newest.arrived_s > TILE_LIVE_FOR_S:
        return tile | {"state": "stale"}
    state, result = feed.newest.shown()
    imt_mm = reading_of(result, measurements_of(result)).imt_mm
    remark = result["reason"] or "; ".join(plaque_texts(result))
    return tile | {"state": state, "reason": remark, "imt_mm": imt_mm}


def _stream_view(status: dict[str, Any]) -> dict[str, Any]:
    health = f"{status['dropped']} dropped"
    if status["state"] == "live":
        rate, latency = fixed(status["rate_hz"], 0), fixed(status["latency_ms"], 0)
        health = f"{rate} frames/s · {latency} ms latency · {health}"
    shown = ("state", "reason", "recording", "recording_failure", "refusal")
    return {"health": health} | {key: status[key] for key in shown}


def _picture_view(picture: LivePicture, exam: Exam, in_doubt: bool) -> dict[str, Any]:
    snapshot = picture.snapshot
    patient = Patient() if in_doubt else exam.record.patient
    view = view_of(snapshot, measurements_of(snapshot.result), patient, exam.record.place)
    view |= {"picture_id": picture.id, "state": picture.state}
    return {"view": view, "age_s": picture.age_s}


def _exam_view(exam: Exam, in_doubt: bool) -> dict[str, Any]:
    record = exam.record
    return details_view(record.patient, record.place) | {
        "id": record.id,
        "started_s": record.started_s,
        "in_doubt": in_doubt,
        "captures": [_capture_view(each, each.id in record.discarded) for each in exam.captures],
    }


def _capture_view(capture: Capture, discarded: bool) -> dict[str, Any]:
    reading = capture.reading
    return {
        "id": capture.id,
        "captured_s": capture.captured_s,
        "place": str(capture.place),
        "value": fixed(reading.imt_mm),
        "note": reading.quality + (", plaque" if capture.snapshot.result["plaques"] else ""),
        "discarded": discarded,
    }
