"""Keeping a number of workers warm, whatever happens to them.

`ProcessPoolExecutor` would not do: one dead worker breaks it for good, it cannot kill a hung one,
and its queues and threads take longer than a step.
"""

import asyncio
import contextlib
import dataclasses
import json
import logging
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from intima_adapters.failures import describe
from intima_engine import InputError, Settings
from intima_streamer.service.workers.channel import Channel, Contents, Letter
from intima_streamer.terminal import COMPILE_NOTICE

log = logging.getLogger(__name__)

Ending = Literal["died", "hung", "made way"]
OnAnswer = Callable[[list[Letter] | None], None]
"""Called once, with an answer for each job or with None if their worker was lost."""

START_TIMEOUT_S = 120.0
COMPILE_TIMEOUT_S = 1800.0
PING_TIMEOUT_S = 0.5
PAUSE_S = 0.2
MAX_FAILED_STARTS = 3
RETRY_S = 0.1
MAX_RETRY_S = 10.0
WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


class Worker:
    """The service's side of one worker process. `ended` is set when it must be replaced."""

    def __init__(
        self, channel: Channel, on_letters: Callable[["Worker", list[Letter]], None]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.channel = channel
        self.ended: asyncio.Future[Ending] = self._loop.create_future()
        self.warm = False
        self.on_answer: OnAnswer | None = None
        self._on_letters = on_letters
        self._loop.add_reader(channel.pipe, self._read)
        self._expect_answer(START_TIMEOUT_S)

    def ask(self, timeout_s: float, *contents: Contents) -> None:
        with contextlib.suppress(ConnectionError):  # The reader is about to see that too.
            self.channel.send(*contents)
        self._expect_answer(timeout_s)

    def end(self, ending: Ending) -> None:
        self._deadline.cancel()
        self._loop.remove_reader(self.channel.pipe)
        if not self.ended.done():
            self.ended.set_result(ending)

    def _read(self) -> None:
        self._deadline.cancel()
        try:
            letters = self.channel.receive()
        except (ConnectionError, InputError):
            self.end("died")
        else:
            self._on_letters(self, letters)

    def _expect_answer(self, timeout_s: float) -> None:
        self._deadline = self._loop.call_later(timeout_s, self._overdue, timeout_s)

    def _overdue(self, timeout_s: float) -> None:
        # A late timer means that the whole machine was paused, which is not the worker's fault.
        if self._loop.time() - self._deadline.when() > PAUSE_S:
            self._expect_answer(timeout_s)
        else:
            self.end("hung")


class Pool:
    """`on_idle` is called whenever a worker becomes free."""

    def __init__(self, size: int, settings: Settings, on_idle: Callable[[], None]) -> None:
        self.size = size
        self.restarts: Counter[str] = Counter(died=0, hung=0)
        self.started = asyncio.Event()
        """Set once all workers have been warm."""
        self.idle: list[Worker] = []
        """A stack: the worker that answered last has the warmest caches."""
        self._settings = settings
        self._on_idle = on_idle
        self._workers: set[Worker] = set()
        self._compiler: Worker | None = None
        self._compiled = asyncio.Event()

    @property
    def warm_workers(self) -> int:
        return sum(worker.warm for worker in self._workers)

    @property
    def shared_bytes(self) -> int:
        return sum(worker.channel.size_bytes for worker in self._workers)

    async def run(self) -> None:
        """Until cancelled, which kills the workers."""
        async with asyncio.TaskGroup() as tasks:
            for _ in range(self.size):
                tasks.create_task(self._keep_a_worker())

    def submit(self, jobs: Sequence[Contents], timeout_s: float, on_answer: OnAnswer) -> None:
        """Give jobs to an idle worker. An `InputError` says that memory is short."""
        self.idle[-1].ask(timeout_s, *jobs)
        self.idle.pop().on_answer = on_answer

    async def _keep_a_worker(self) -> None:
        """Before the service is ready, failing to start ends it. Afterwards nothing does."""
        failed_starts = 0
        while True:
            try:
                failed_starts = 0 if await self._outlive_a_worker() else failed_starts + 1
            except (OSError, InputError) as error:
                if not self.started.is_set():
                    raise
                log.error("Cannot start a worker: %s", describe(error))
                failed_starts += 1
            if failed_starts >= MAX_FAILED_STARTS and not self.started.is_set():
                raise ChildProcessError("a worker could not start; see the errors above")
            await asyncio.sleep(min(RETRY_S * failed_starts**2, MAX_RETRY_S))

    async def _outlive_a_worker(self) -> bool:
        """False if it failed before it was warm."""
        worker, exit_code = await self._run_a_worker()
        if (ending := worker.ended.result()) == "made way":
            await self._compiled.wait()
            return True
        self.restarts[ending] += 1
        log.warning("A worker %s (exit code %d); starting another", ending, exit_code)
        return worker.warm

    async def _run_a_worker(self) -> tuple[Worker, int]:
        channel, pipe = Channel.create()
        with contextlib.closing(channel):
            with pipe:
                process = self._spawn(pipe.fileno(), channel.memory_fd)
            worker = Worker(channel, self._on_letters)
            self._workers.add(worker)
            try:
                await worker.ended
            finally:
                worker.end("died")
                process.kill()
                self._retire(worker)
                exit_code = await asyncio.to_thread(process.wait)
        return worker, exit_code

    def _spawn(self, *fds: int) -> "subprocess.Popen[bytes]":
        settings = json.dumps(dataclasses.asdict(self._settings))
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.process", *map(str, fds), settings],
            stdin=subprocess.DEVNULL,
            pass_fds=fds,
            env=WORKER_ENVIRONMENT | dict(os.environ),
            process_group=0,  # Ctrl-C is for the service, which then stops its workers.
        )

    def _retire(self, worker: Worker) -> None:
        self._workers.remove(worker)
        self.idle = [other for other in self.idle if not other.ended.done()]
        self._release_compiler(worker)
        if not worker.ended.cancelled() and worker.ended.result() == "hung":
            # Whatever stopped it may have stopped the others: find out now, not a frame at a time.
            while self.idle:
                self.idle.pop().ask(PING_TIMEOUT_S, Contents("ping"))
        if worker.on_answer:
            worker.on_answer(None)
        if not worker.ended.cancelled():
            self._on_idle()

    def _on_letters(self, worker: Worker, letters: list[Letter]) -> None:
        if letters[0].note == "compiling":
            self._let_one_compile(worker)
            return
        on_answer, worker.on_answer = worker.on_answer, None
        self.idle.append(worker)
        if on_answer:
            on_answer(letters)
        elif not worker.warm:
            worker.warm = True
            self._release_compiler(worker)
            if self.warm_workers == self.size:
                self.started.set()
        self._on_idle()

    def _let_one_compile(self, worker: Worker) -> None:
        """The others start again when it has finished, and find the kernels in numba's cache."""
        if self._compiler:
            worker.end("made way")
            return
        log.info(COMPILE_NOTICE)
        self._compiler = worker
        self._compiled.clear()
        worker.ask(COMPILE_TIMEOUT_S, Contents("go on"))

    def _release_compiler(self, worker: Worker) -> None:
        if worker is self._compiler:
            self._compiler = None
            self._compiled.set()
