"""What runs in a worker: `python -m` this module, with the pipe, the memory and the settings."""

import contextlib
import ctypes
import gc
import json
import signal
import socket
import sys
import time
import traceback

from intima_adapters.wire import decode_frame
from intima_adapters.wire.results import encode_untimed
from intima_engine import InputError, Settings, State, step, warm_up
from intima_engine.state import dump_state, load_state
from intima_streamer.service.allocator import keep_freed_memory
from intima_streamer.service.workers.channel import Channel, Contents, Done, Failed, Letter

PR_SET_PDEATHSIG = 1
MAX_REMEMBERED_STATES = 64


class Analyst:
    """Runs jobs. It remembers the states that it last dumped, only to save loading them again."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._remembered: dict[str, tuple[bytes, State]] = {}

    def answer(self, letter: Letter) -> Contents:
        if letter.note == "ping":
            return Contents("idle")
        try:
            return self._analyse(letter)
        except Exception as error:
            return Contents(Failed(_describe(error)))

    def _analyse(self, letter: Letter) -> Contents:
        job, clock = letter.note, time.perf_counter
        message = decode_frame((job.topic, job.header, letter.body))
        dumped, state = self._remembered.pop(message.stream, (None, None))
        if state is None or dumped != bytes(letter.state):
            state = load_state(letter.state)
        began_s = clock()
        state, result = step(self._settings, state, message.frame, job.actions, clock)
        done = Done(result.status, {**result.stage_s, "engine": clock() - began_s})
        dumped = dump_state(state)
        self._remembered[message.stream] = (dumped, state)
        if len(self._remembered) > MAX_REMEMBERED_STATES:
            del self._remembered[next(iter(self._remembered))]
        encoded = encode_untimed(result, message.stream, message.run, job.dropped)
        return Contents(done, dumped, encoded)


def work(channel: Channel, settings: Settings) -> None:
    """Answer jobs until the service goes."""

    def ask_to_compile() -> None:
        channel.send(Contents("compiling"))
        channel.receive()

    warm_up(settings, ask_to_compile)
    analyst = Analyst(settings)
    gc.freeze()  # Otherwise a full collection walks numba's objects in the middle of some step.
    channel.send(Contents("idle"))
    while True:
        channel.send(*map(analyst.answer, channel.receive()))


def _describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a fault in the engine: {error!r} at {place.filename}:{place.lineno}"


def main() -> None:
    # The closing pipe ends an idle worker. This also ends one that is compiling or hung.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    keep_freed_memory()
    pipe_fd, memory_fd, settings = sys.argv[1:]
    channel = Channel(socket.socket(fileno=int(pipe_fd)), int(memory_fd))
    with contextlib.suppress(ConnectionError):
        work(channel, Settings(**json.loads(settings)))


if __name__ == "__main__":
    main()
