"""The live page at 19 Hz: frame sent to pixels drawn, and what a viewer costs the results.

Source, service and Chromium (headless, drawing in software at 1920 x 1080) share the machine.
"""

import itertools
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.signal

from intima_engine.frame import KINDS, Frame
from intima_streamer.display.views import Snapshot, Trace
from tests.benchmarks.table import Row, median_seconds, print_table, ratio_row
from tests.streamer.display.bedside import RATE_HZ, STEADY, WALL_SCREEN, chromium, one_beat, opened
from tests.streamer.harness import RunningService

ROUNDS = 3
ROUND_FRAMES = 6 * RATE_HZ

# A task that is queued from an animation frame runs when that frame has been painted.
TIME_THE_DRAWING = """() => {
  window.delays_ms = [];
  document.addEventListener("drawn", ({ detail }) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => delays_ms.push(Date.now() - detail.time_s * 1000);
    port2.postMessage(null);
  }));
}"""


def scan(service, seqs, count):
    """Each frame's seconds from sent to its result received. Its `time_s` is when it was sent."""
    latencies_s, start_s = [], time.perf_counter()
    for number, seq in enumerate(itertools.islice(seqs, count)):
        time.sleep(max(start_s + number / RATE_HZ - time.perf_counter(), 0))
        frame = replace(one_beat(STEADY)[seq % RATE_HZ], seq=seq, time_s=time.time())
        sent_s = time.perf_counter()
        service.process("bench", frame)
        latencies_s.append(time.perf_counter() - sent_s)
    return latencies_s


def live_rows():
    seqs, alone_s, watched_s, drawn_ms = itertools.count(), [], [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningService(Path(folder)) as service,
        chromium() as browser,
    ):
        scan(service, seqs, 2 * RATE_HZ)
        for _ in range(ROUNDS):
            with opened(browser, f"{service.url}/?stream=bench", WALL_SCREEN) as page:
                scan(service, seqs, 2 * RATE_HZ)
                time.sleep(1 / RATE_HZ)
                page.evaluate(TIME_THE_DRAWING)
                watched_s += scan(service, seqs, ROUND_FRAMES)
                time.sleep(0.2)
                drawn_ms += page.evaluate("delays_ms")
            scan(service, seqs, RATE_HZ)
            alone_s += scan(service, seqs, ROUND_FRAMES)
    median_ms, slow_ms = np.percentile(drawn_ms, (50, 95))
    share = len(drawn_ms) / len(watched_s)
    alone = statistics.median(alone_s)
    return [
        Row(
            "Frame sent to pixels drawn, 19 Hz, 95th percentile",
            f"{slow_ms:.0f} ms (median {median_ms:.0f} ms)",
            f"to the result alone, {np.percentile(alone_s, 95) * 1e3:.1f} ms",
            "50 ms",
            slow_ms <= 50,
        ),
        Row("Frames drawn, of those sent", f"{100 * share:.1f} %", "", "99 %", share >= 0.99),
        ratio_row(
            "Frame sent to result received, with a viewer, median",
            statistics.median(watched_s),
            "with none",
            alone,
            at_most=1.25,
        ),
    ]


def picture_row(kind, lines, samples):
    rf = np.random.default_rng(0).normal(0, 300, (lines, samples)).astype(np.float32)
    data = {"iq": rf + 1j * rf, "envelope": abs(rf), "bmode": rf.astype(np.uint8), "rf": rf}[kind]
    frame, trace = Frame.of(data, kind, 0.02, 0.15), Trace.of((), 0, 1)
    return ratio_row(
        f"Picture as JPEG, {lines} x {samples} {kind}",
        median_seconds(lambda: Snapshot.of(frame, {}, trace), 15),
        "SciPy's envelope",
        median_seconds(lambda: abs(scipy.signal.hilbert(rf)), 15),
    )


def run():
    shapes = [("rf", 64, 500), *((kind, 256, 1560) for kind in KINDS), ("rf", 512, 8000)]
    return [*live_rows(), *(picture_row(*shape) for shape in shapes)]


if __name__ == "__main__":
    print_table(run())
