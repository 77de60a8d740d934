"""What the page can ask about the one file under review."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from intima_adapters.readers import stream_name
from intima_engine import InputError
from intima_streamer.display.details import Patient, changed
from intima_streamer.display.report import FILE_DOCUMENTS, file_document
from intima_streamer.display.review.edits import Correction
from intima_streamer.display.review.session import Review
from intima_streamer.display.review.showing import file_view, frame_message
from intima_streamer.display.site import as_document, as_json, mount_page, read_body

Value = TypeVar("Value")

# Requests take their turns between slices of the analysis, so this is the longest that they wait.
SLICE_S = 0.015
# A correction is answered after this much of its re-run, which usually has passed its frame.
HEAD_START_S = 0.15


class _Rejection(msgspec.Struct):
    time_s: float
    rejected: bool


def review_app(review: Review) -> web.Application:
    app, routes = web.Application(), _ReviewRoutes(review)
    mount_page(app, "review")
    app.add_routes(
        [
            web.get("/api/review", routes.describe),
            web.get(r"/api/review/frames/{index:[0-9]{1,12}}", routes.frame),
            web.post("/api/review/action", routes.correct),
            web.post("/api/review/undo", routes.undo),
            web.post("/api/review/beat", routes.reject),
            web.post("/api/review/patient", routes.set_patient),
            web.post("/api/review/place", routes.set_place),
            web.get("/api/review/{document}", routes.document),
        ]
    )
    app.cleanup_ctx.append(routes.analysing)
    return app


class _ReviewRoutes:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._thread = ThreadPoolExecutor(1, "review")
        self._edited = asyncio.Event()

    async def analysing(self, _: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(self._keep_up())
        yield
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        await asyncio.to_thread(self._thread.shutdown, cancel_futures=True)

    async def describe(self, _: web.Request) -> web.Response:
        return as_json(file_view(self._review))

    async def frame(self, request: web.Request) -> web.Response:
        index = int(request.match_info["index"])
        return web.Response(body=await self._run(lambda: frame_message(self._review, index)))

    async def correct(self, request: web.Request) -> web.Response:
        correction = await read_body(request, Correction)
        return await self._edit(lambda: self._review.correct(correction))

    async def undo(self, _: web.Request) -> web.Response:
        return await self._edit(self._review.undo)

    async def reject(self, request: web.Request) -> web.Response:
        wish = await read_body(request, _Rejection)
        return await self._edit(lambda: self._review.reject(wish.time_s, wish.rejected))

    async def set_patient(self, request: web.Request) -> web.Response:
        patient = await read_body(request, Patient)
        return await self._edit(lambda: self._review.edit(patient=patient))

    async def set_place(self, request: web.Request) -> web.Response:
        changes, review = await read_body(request, dict[str, Any]), self._review
        return await self._edit(lambda: review.edit(place=changed(review.edits.place, changes)))

    async def document(self, request: web.Request) -> web.Response:
        name, review = request.match_info["document"], self._review
        if name not in FILE_DOCUMENTS:
            raise web.HTTPNotFound
        try:
            index = int(request.query["frame"]) if "frame" in request.query else None
        except ValueError as error:
            raise InputError("the frame must be a whole number") from error

        def write() -> bytes | None:
            return b"".join(file_document(review, name, index)) if review.finished else None

        while (content := await self._run(write)) is None:
            await self._run(lambda: review.work(SLICE_S))
        return as_document(name, content, stream_name(review.sequence.path))

    async def _keep_up(self) -> None:
        while True:
            self._edited.clear()
            while not self._review.finished:
                await self._run(lambda: self._review.work(SLICE_S))
            await self._edited.wait()

    async def _edit(self, change: Callable[[], None]) -> web.Response:
        await self._run(change)
        self._edited.set()
        await self._run(lambda: self._review.work(HEAD_START_S))
        return as_json()

    async def _run(self, job: Callable[[], Value]) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job)
