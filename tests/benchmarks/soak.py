"""A long run with faults injected. Memory, open files and latency must end where they began.

The first and last stretches are free of faults, and are the ones compared. Latency is taken as a
multiple of a fixed computation timed between the same frames, since a machine's speed drifts by
more than 5% in half an hour.
"""

import argparse
import contextlib
import itertools
import signal
import statistics
import sys
import time
from dataclasses import dataclass

import numpy as np
import psutil
import zmq
from rich.console import Console
from rich.progress import track

from intima_adapters.wire import encode_frame
from intima_engine import Frame
from tests.benchmarks.load import Loop, running_service
from tests.benchmarks.table import Row, print_table
from tests.streamer.harness import Subscriber, free_endpoint, wait_for
from tests.streamer.service.conftest import assert_accounted_for

STREAMS = ("bed0", "bed1", "bed2", "bed3")
MAX_STREAMS = 12
MAX_FRAMES_BETWEEN_FAULTS = 2000
STRETCH_FRAMES = 4000
TOLERANCE = 0.05
RESULT_TIMEOUT_S = 0.25


@dataclass(frozen=True)
class Health:
    memory_mb: float
    open_files: int
    relative_latency: float
    latency_ms: float


class Soak:
    """The source of a few streams, and the faults that it can inject."""

    def __init__(self, service, endpoint, context):
        self._service, self._endpoint, self._context = service, endpoint, context
        self._loop = Loop()
        self._numbers, self._names = itertools.count(), itertools.count()
        self._run = 0
        self.sent = 0
        self.faults = [getattr(self, name) for name in dir(self) if name.startswith("_fault_")]
        self._bind()

    def send(self, change=lambda frame: frame):
        """Send the next stream's next frame, and give its stream and parts."""
        seq, place = divmod(next(self._numbers), len(STREAMS))
        frame = change(self._loop.frame(seq, offset=9 * place))
        parts = encode_frame(STREAMS[place], str(self._run), frame)
        self._socket.send_multipart(parts, copy=False)
        self.sent += 1
        return STREAMS[place], seq, parts

    def exchange(self, change=lambda frame: frame):
        """The next frame's result, or None if a fault took it."""
        stream, seq, _ = self.send(change)
        return self._service.subscriber.next(
            f"result/{stream}/", lambda result: result["seq"] == seq, RESULT_TIMEOUT_S
        )

    def recover(self):
        """Go on sending until every stream measures again."""
        wait_for(
            lambda: all([(self.exchange() or {}).get("imt_mm") for _ in STREAMS]),  # noqa: C419
            interval_s=0,
        )
        while self._service.metric("intima_workers_ready") < 2:
            self.exchange()

    def health(self, frames):
        latencies_s, yardsticks_s, samples = [], [], self._loop.frame(0).data[:32]
        for _ in range(frames):
            began_s = time.perf_counter()
            self.exchange()
            latencies_s.append((answered_s := time.perf_counter()) - began_s)
            np.fft.rfft(samples)
            yardsticks_s.append(time.perf_counter() - answered_s)
        processes = [psutil.Process(self._service.popen.pid), *self._service.workers()]
        return Health(
            sum(each.memory_info().rss for each in processes) / 1e6,
            sum(each.num_fds() for each in processes),
            statistics.median(latencies_s) / statistics.median(yardsticks_s),
            statistics.median(latencies_s) * 1e3,
        )

    def _bind(self):
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.linger = 0

        def bound():
            with contextlib.suppress(zmq.ZMQError):  # The old socket closes in the background.
                return self._socket.bind(self._endpoint)

        wait_for(bound)
        self._socket.recv()

    def _fault_kill_a_worker(self):
        self.send()
        self._service.workers()[0].kill()

    def _fault_kill_all_workers(self):
        for worker in self._service.workers():
            worker.kill()

    def _fault_hang_all_workers(self):
        for worker in self._service.workers():
            worker.send_signal(signal.SIGSTOP)

    def _fault_restart_the_source(self):
        self._socket.close()
        self._run += 1
        self._bind()

    def _fault_overload(self):
        for _ in range(200):
            self.send()

    def _fault_bad_messages(self):
        *_, (topic, header, samples) = self.send()
        for parts in (
            [topic],
            [topic, b"\xc1", b""],
            [topic, header, b""],
            [topic, header, samples],
        ):
            self._socket.send_multipart(parts)

    def _fault_new_names(self):
        for number in itertools.islice(self._names, 2 * MAX_STREAMS):
            self._socket.send_multipart(encode_frame(f"new{number}", "", self._loop.frame(0)))

    def _fault_not_numbers_in_a_new_geometry_on_a_jumped_clock(self):
        data = np.full((64, 500), np.nan, "<f4")
        self.exchange(lambda frame: Frame.of(data, "rf", 0.02, 0.3, seq=frame.seq, time_s=-1e6))

    def _fault_stalled_subscriber(self):
        with Subscriber(self._service.endpoint, rcvhwm=1):
            for _ in range(200):
                self.exchange()


def inject(soak, frames):
    """Each fault in turn, with good frames between, until `frames` more have been sent."""
    rounds = max(len(soak.faults), frames // MAX_FRAMES_BETWEEN_FAULTS)
    began = soak.sent
    for number in track(range(rounds), "Soaking", console=Console(stderr=True), transient=True):
        soak.faults[number % len(soak.faults)]()
        soak.recover()
        while soak.sent < began + frames * (number + 1) / rounds:
            soak.exchange()
    return rounds


def drift_row(what, start, end):
    met = end <= start * (1 + TOLERANCE)
    measured = f"{end:.4g} ({end / start - 1:+.1%})"
    return Row(f"{what} at the end", measured, f"{start:.4g} at the start", "+5%", met)


def run(frames=500_000):
    stretch, endpoint = min(STRETCH_FRAMES, frames // 8), free_endpoint()
    with (
        running_service("--max-streams", MAX_STREAMS, sources=[endpoint]) as service,
        contextlib.ExitStack() as stack,
    ):
        stack.callback((context := zmq.Context()).destroy)
        soak = Soak(service, endpoint, context)
        faults = inject(soak, stretch)  # Once, so that buffers have their working size.
        start = soak.health(stretch)
        faults += inject(soak, frames - soak.sent - stretch)
        end = soak.health(stretch)
        assert_accounted_for(service)
        assert "Traceback" not in service.log(), service.log()
        processed = service.metric("intima_frames_processed_total")
    return [
        Row("Soak", f"{soak.sent} frames sent, {processed:.0f} processed, {faults} faults"),
        drift_row("Memory in MB", start.memory_mb, end.memory_mb),
        drift_row("Open files", start.open_files, end.open_files),
        drift_row("Relative latency", start.relative_latency, end.relative_latency),
        Row(
            "Median latency", f"{end.latency_ms:.2f} ms", f"{start.latency_ms:.2f} ms at the start"
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500_000)
    print_table(rows := run(parser.parse_args().frames))
    sys.exit(any(row.met is False for row in rows))
