"""What the live page can ask of the service."""

import asyncio
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from aiohttp import web

from intima_engine import Action, InputError
from intima_streamer.display.details import Patient, changed
from intima_streamer.display.exams import Capture, ExamRecord, unique_id
from intima_streamer.display.live.desk import Desk
from intima_streamer.display.live.viewers import Viewers
from intima_streamer.display.report import EXAM_DOCUMENTS, exam_document
from intima_streamer.display.site import as_document, as_json, mount_page, read_body
from intima_streamer.display.storage import captures_folder

if TYPE_CHECKING:
    from intima_streamer.service.core import Service


class _Switch(msgspec.Struct):
    on: bool


class _Seen(msgspec.Struct):
    picture_id: str


class _Discard(msgspec.Struct):
    capture: str
    discarded: bool


def mount_live(app: web.Application, service: "Service", captures_dir: Path | None) -> None:
    """Add the page and its requests to `app`, whose guard answers an `InputError` with 400."""
    desk = Desk(captures_folder(captures_dir))
    viewers = Viewers(service, desk)
    streams, exams = _StreamRoutes(service, desk, viewers), _ExamRoutes(desk)
    mount_page(app, "serve")
    app.add_routes(
        [
            web.get("/ws", viewers.serve),
            web.post("/api/streams/{stream}/action", streams.act),
            web.post("/api/streams/{stream}/recording", streams.record),
            web.post("/api/streams/{stream}/capture", streams.capture),
            web.post("/api/streams/{stream}/new-exam", streams.start_exam),
            web.get("/api/exams", exams.list_saved),
            web.post("/api/exams/{exam}/patient", exams.set_patient),
            web.post("/api/exams/{exam}/place", exams.set_place),
            web.post("/api/exams/{exam}/discard", exams.discard),
            web.post("/api/exams/{exam}/continue", exams.carry_on),
            web.get("/api/exams/{exam}/{document}", exams.document),
        ]
    )
    app.on_shutdown.append(viewers.close)


class _StreamRoutes:
    def __init__(self, service: "Service", desk: Desk, viewers: Viewers) -> None:
        self._service, self._desk, self._viewers = service, desk, viewers
        self._version = version("intima")

    async def act(self, request: web.Request) -> web.Response:
        self._service.act(request.match_info["stream"], await read_body(request, Action))
        return as_json()

    async def record(self, request: web.Request) -> web.Response:
        switch = await read_body(request, _Switch)
        self._service.set_recording(request.match_info["stream"], switch.on)
        return as_json()

    async def start_exam(self, request: web.Request) -> web.Response:
        name = request.match_info["stream"]
        self._service.act(name, Action("automatic"))
        await self._desk.start_exam(name)
        if feed := self._viewers.feeds.get(name):
            feed.forget()
        if (status := self._viewers.status(name)) and status["recording"]:
            # In a new file, so that none holds two patients.
            self._service.set_recording(name, False)
            self._service.set_recording(name, True)
        return as_json()

    async def capture(self, request: web.Request) -> web.Response:
        """Store the frame that the operator was looking at, if it is still the present."""
        name, seen = request.match_info["stream"], await read_body(request, _Seen)
        feed, status = self._viewers.feeds.get(name), self._viewers.status(name)
        picture = feed.capturable(seen.picture_id) if feed else None
        if not (feed and picture and status and status["state"] == "live"):
            raise InputError("Not captured: the picture is not live.")
        if feed.stillness.is_left_over:
            raise InputError("Not captured: this picture is from before the exam began.")
        result = picture.snapshot.result
        if result["imt_mm"] is None and not result["plaques"]:
            raise InputError("Not captured: nothing is being measured.")
        record = (await self._desk.exam_of(name)).record
        if self._desk.in_doubt(name):
            raise InputError("Not captured: first say whether this is the same patient.")
        now_s = time.time()
        capture = Capture(
            id=unique_id(now_s),
            captured_s=now_s,
            place=record.place,
            patient=record.patient,
            settings=self._service.settings,
            intima_version=self._version,
            frame_sha256=picture.frame_sha256,
            snapshot=picture.snapshot,
        )
        await self._desk.add(record.id, capture)
        return as_json()


class _ExamRoutes:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def list_saved(self, _: web.Request) -> web.Response:
        return as_json(await asyncio.to_thread(self._desk.saved))

    async def set_patient(self, request: web.Request) -> web.Response:
        patient = await read_body(request, Patient)
        return await self._change(request, lambda _: {"patient": patient})

    async def set_place(self, request: web.Request) -> web.Response:
        changes = await read_body(request, dict[str, Any])
        return await self._change(request, lambda exam: {"place": changed(exam.place, changes)})

    async def discard(self, request: web.Request) -> web.Response:
        wish = await read_body(request, _Discard)
        captures = self._desk.in_progress(request.match_info["exam"]).captures
        chosen = {capture.id for capture in captures if capture.id == wish.capture}
        combine = frozenset.union if wish.discarded else frozenset.difference
        return await self._change(
            request, lambda exam: {"discarded": combine(exam.discarded, chosen)}
        )

    async def carry_on(self, request: web.Request) -> web.Response:
        await self._desk.change(request.match_info["exam"], lambda _: {}, same_patient=True)
        return as_json()

    async def document(self, request: web.Request) -> web.Response:
        exam_id, name = request.match_info["exam"], request.match_info["document"]
        if name not in EXAM_DOCUMENTS:
            raise web.HTTPNotFound
        exam = await asyncio.to_thread(self._desk.read, exam_id)
        content = await asyncio.to_thread(lambda: b"".join(exam_document(exam, name)))
        return as_document(name, content, exam_id)

    async def _change(
        self, request: web.Request, change: Callable[[ExamRecord], dict[str, Any]]
    ) -> web.Response:
        await self._desk.change(request.match_info["exam"], change)
        return as_json()
