"""The service: frames from the sources, through the workers, to subscribers and viewers.

Everything here runs on the event loop, and nothing blocks.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

import msgspec
import zmq

from intima_adapters.wire import Network
from intima_adapters.wire.messages import VERSION, topic
from intima_adapters.wire.results import with_latency
from intima_engine import Action, Frame, InputError
from intima_streamer.service.allocator import keep_freed_memory
from intima_streamer.service.config import Config, data_folder
from intima_streamer.service.intake import Source
from intima_streamer.service.metrics import Metrics
from intima_streamer.service.preemption import patient_threads
from intima_streamer.service.recordings import Recordings
from intima_streamer.service.roster import Roster
from intima_streamer.service.scheduler import Scheduler
from intima_streamer.service.stream import Arrival, DropReason, RejectReason, Stream
from intima_streamer.service.workers.channel import Contents, Done, Job, Letter
from intima_streamer.service.workers.pool import Pool

log = logging.getLogger(__name__)

STATUS_INTERVAL_S = 1.0
SUBSCRIBER_QUEUE_MESSAGES = 1000
LINGER_MS = 500
FAILURES_BEFORE_NEW_TRACK = 3
_SEND_MORE = int(zmq.SNDMORE)


@dataclass(frozen=True, slots=True, eq=False)
class Processed:
    """A frame with its published result. Safe to keep, and to use from any thread."""

    stream: str
    run: str
    frame: Frame
    packed: bytes

    def result(self) -> dict[str, Any]:
        return msgspec.msgpack.decode(self.packed, type=dict[str, Any])


class Service:
    def __init__(self, config: Config, network: Network) -> None:
        """Binds at once, so that a port in use is reported before any worker starts."""
        self.settings = config.settings()
        self._config = config
        endpoints = config.own_sources()
        self._recordings = Recordings(
            config.record or data_folder() / "recordings",
            config.record is not None,
            self.settings,
            round(config.rotate_mb * 1e6),
        )
        with patient_threads():  # The first socket starts ZeroMQ's thread.
            self._results = network.bind(
                zmq.PUB,
                config.publish,
                queue_messages=SUBSCRIBER_QUEUE_MESSAGES,
                linger_ms=LINGER_MS,
            )
        self.endpoint = self._results.get_string(zmq.LAST_ENDPOINT)
        self._roster = Roster(config.max_streams, self._publish_status, self._forget)
        self._scheduler = Scheduler(partial(self._drop, "overload"))
        self._pool = Pool(config.worker_count(), self.settings, self._dispatch)
        self._sources = [
            Source(endpoint, network, self._on_message, self._on_oversize) for endpoint in endpoints
        ]
        self._watchers: dict[str, list[Callable[[Processed], None]]] = {}
        self.started = asyncio.Event()
        self.metrics = Metrics(
            self._roster,
            self._sources,
            self._pool,
            self._recordings,
            lambda: self.ready,
            config.replicas,
        )

    async def run(self) -> None:
        """Until cancelled. Then the workers are gone and the recordings complete."""
        keep_freed_memory()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._pool.run())
                await self._pool.started.wait()
                await self._listen()
        finally:
            self._scheduler.drop_all()
            for status in self.statuses():
                self._send_status(status | {"state": "disconnected", "reason": "Service stopped."})
            await self._recordings.close()

    @property
    def ready(self) -> bool:
        return self.started.is_set() and self._pool.warm_workers > 0

    def statuses(self) -> list[dict[str, Any]]:
        """A map for each stream: its status message, and what only the page is told."""
        return [self._status(stream) for stream in self._roster.streams.values()]

    def sources(self) -> list[dict[str, Any]]:
        return [
            {"endpoint": each.endpoint, "connected": each.connected, "problem": each.problem}
            for each in self._sources
        ]

    def newest_result(self, name: str) -> dict[str, Any] | None:
        stream = self._roster.streams.get(name)
        if stream is None or stream.newest_result is None:
            return None
        return msgspec.msgpack.decode(stream.newest_result, type=dict[str, Any])

    def watch(self, name: str, callback: Callable[[Processed], None]) -> Callable[[], None]:
        """Call back after each of a stream's results, until the returned function is called."""

        def stop() -> None:
            if rest := [each for each in self._watchers.pop(name, ()) if each is not callback]:
                self._watchers[name] = rest

        self._watchers[name] = [*self._watchers.get(name, ()), callback]
        return stop

    def act(self, name: str, action: Action) -> None:
        """Apply `action` to the stream's next processed frame."""
        self._known(name).add_action(action, monotonic())

    def set_recording(self, name: str, on: bool) -> None:
        self._recordings.switch(self._known(name).name, on)

    def _known(self, name: str) -> Stream:
        if name not in self._roster.streams:
            raise InputError(f"there is no stream named {name[:80]!r}")
        return self._roster.streams[name]

    async def _listen(self) -> None:
        try:
            for source in self._sources:
                source.open()
            self.started.set()
            while True:
                await asyncio.sleep(STATUS_INTERVAL_S)
                self._tick(monotonic())
        finally:
            self.started.clear()
            for source in self._sources:
                source.close()

    def _tick(self, now_s: float) -> None:
        self._roster.complaints.tick(now_s)
        for source in self._sources:
            source.tick(STATUS_INTERVAL_S)
        for stream in self._roster.streams.values():
            stream.measure_rate(now_s)
            self._publish_status(stream)

    def _on_message(self, source: Source, parts: list[memoryview]) -> None:
        if arrival := self._roster.sort(source, parts, monotonic()):
            self._scheduler.add(arrival)
            self._dispatch()

    def _on_oversize(self, source: Source) -> None:
        self._roster.reject_oversize(source, monotonic())

    def _dispatch(self) -> None:
        while self._pool.idle and (first := self._scheduler.take(now_s := monotonic())):
            arrivals = [first, *self._scheduler.take_along(first, self._pool.size, now_s)]
            for arrival in arrivals:
                arrival.dispatched_s = now_s
                arrival.actions = arrival.stream.take_actions(now_s)
            self._submit(arrivals)

    def _submit(self, arrivals: list[Arrival]) -> None:
        timeout_s = max(
            self._config.timeout_s(each.message.frame.data.size) * each.run.patience
            for each in arrivals
        )
        jobs = [_job_for(arrival) for arrival in arrivals]
        try:
            self._pool.submit(jobs, timeout_s, partial(self._on_answers, arrivals))
        except InputError as error:
            first, *along = arrivals
            if along:  # Each may fit by itself.
                self._scheduler.put_back(along)
                self._submit([first])
            else:
                self._reject(first, "no_shared_memory", str(error))

    def _on_answers(self, arrivals: list[Arrival], letters: list[Letter] | None) -> None:
        if letters is None:
            for arrival in arrivals:
                arrival.stream.note_lost_worker(arrival)
                self._drop("worker_lost", arrival)
                self._scheduler.release(arrival.stream, monotonic())
            return
        published = []
        for arrival, letter in zip(arrivals, letters, strict=True):
            if isinstance(letter.note, Done):
                published.append((arrival, *self._publish(arrival, letter), letter.note.stage_s))
            elif arrival.actions:  # They may be what the engine refused, so try without them.
                arrival.stream.refusal, arrival.actions = letter.note.cause, ()
                self._submit([arrival])  # It came alone, so no unread letter is overwritten.
            else:
                self._reject(arrival, "engine", letter.note.cause)
        self._dispatch()  # The worker need not wait for the bookkeeping.
        for arrival, packed, state_before, stage_s in published:
            name = arrival.stream.name
            self.metrics.observe(name, stage_s)
            self._recordings.write(arrival, packed, state_before)
            for callback in self._watchers.get(name, ()):
                callback(Processed(name, arrival.run.name, arrival.message.frame, packed))

    def _publish(self, arrival: Arrival, letter: Letter) -> tuple[bytes, bytes]:
        """Send the result and keep the new state. Returns the result and the old state."""
        stream, run, answered_s = arrival.stream, arrival.run, monotonic()
        stage_s = letter.note.stage_s
        stage_s["waiting"] = arrival.dispatched_s - arrival.received_s
        latency_ms = {stage: seconds * 1e3 for stage, seconds in stage_s.items()}
        latency_ms["total"] = (monotonic() - arrival.received_s) * 1e3
        packed = with_latency(letter.body, latency_ms)
        self._send(topic("result", stream.name), packed)
        now_s = monotonic()
        stage_s.update(publishing=now_s - answered_s, total=now_s - arrival.received_s)

        state_before, run.state, run.step_s = run.state, bytes(letter.state), stage_s["engine"]
        stream.note_result(arrival, letter.note.status, packed, now_s)
        self._scheduler.release(stream, now_s)
        return packed, state_before

    def _drop(self, reason: DropReason, arrival: Arrival) -> None:
        arrival.stream.counts.dropped[reason] += 1
        self._recordings.skip(arrival)

    def _reject(self, arrival: Arrival, reason: RejectReason, cause: str) -> None:
        stream, run = arrival.stream, arrival.run
        run.failures_in_a_row += 1
        run.step_s = math.inf
        if reason == "engine" and run.failures_in_a_row >= FAILURES_BEFORE_NEW_TRACK:
            run.state = b""  # The state may be what fails.
        self._roster.reject(stream.origin, stream, reason, cause, monotonic())
        self._scheduler.release(stream, monotonic())
        self._recordings.skip(arrival)

    def _forget(self, stream: Stream) -> None:
        self.metrics.forget(stream.name)
        self._recordings.forget(stream.name)

    def _status(self, stream: Stream) -> dict[str, Any]:
        return {"v": VERSION, **stream.summary(monotonic()), **self._recordings.status(stream.name)}

    def _publish_status(self, stream: Stream) -> None:
        status = self._status(stream)
        if status["state"] != stream.published_state:
            stream.published_state = status["state"]
            log.info("Stream %s is %s", stream.name, status["state"])
        self._send_status(status)

    def _send_status(self, status: dict[str, Any]) -> None:
        del status["recording_path"], status["refusal"]
        self._send(topic("status", status["stream"]), msgspec.msgpack.encode(status))

    def _send(self, subject: bytes, packed: bytes) -> None:
        self._results.send(subject, _SEND_MORE)
        self._results.send(packed)


def _job_for(arrival: Arrival) -> Contents:
    frame_topic, header, samples = arrival.message.parts
    dropped = arrival.run.dropped_before(arrival.message.frame.seq)
    job = Job(bytes(frame_topic), bytes(header), dropped, arrival.actions)
    return Contents(job, arrival.run.state, samples)
