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
from intima_engine import InputError, Settings
from intima_streamer.service.workers.channel import Channel, Done, Failed, Letter

PR_SET_PDEATHSIG = 1


def work(channel: Channel, settings: Settings) -> None:
    """Answer jobs until the service goes."""
    from intima_engine import warm_up

    def ask_to_compile() -> None:
        channel.send("compiling")
        channel.receive()

    warm_up(settings, ask_to_compile)
    gc.freeze()  # Otherwise a full collection walks numba's objects in the middle of some step.
    channel.send("idle")
    while True:
        letter = channel.receive()
        if letter.note == "ping":
            channel.send("idle")
            continue
        try:
            answer = _analyse(settings, letter)
        except Exception as error:
            channel.send(Failed(_describe(error)))
        else:
            channel.send(*answer)


def _analyse(settings: Settings, letter: Letter) -> tuple[Done, bytes, bytes]:
    from intima_engine.state import dump_state, load_state
    from intima_engine.stepping import step

    job = letter.note
    message = decode_frame((job.topic, job.header, letter.body))
    state = load_state(letter.state)
    began_s = time.perf_counter()
    state, result = step(settings, state, message.frame, job.actions, time.perf_counter)
    done = Done(result.status, {**result.stage_s, "engine": time.perf_counter() - began_s})
    return done, dump_state(state), encode_untimed(result, message.stream, message.run, job.dropped)


def _describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a fault in the engine: {error!r} at {place.filename}:{place.lineno}"


def main() -> None:
    # The closing pipe ends an idle worker. This also ends one that is compiling or hung.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    pipe_fd, memory_fd, settings = sys.argv[1:]
    channel = Channel(socket.socket(fileno=int(pipe_fd)), int(memory_fd))
    with contextlib.suppress(ConnectionError):
        work(channel, Settings(**json.loads(settings)))


if __name__ == "__main__":
    main()
