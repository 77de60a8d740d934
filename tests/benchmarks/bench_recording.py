"""What recording adds to a result's latency, and how fast a recording is read."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from intima_adapters.readers import open_sequence
from intima_adapters.simulator import Scene, Simulator
from tests.adapters.recording.exams import frame_at, record
from tests.benchmarks.table import median_seconds, print_table, ratio_row
from tests.streamer.harness import RunningService

ROUNDS = 20
FRAMES_PER_ROUND = 12
FRAMES_READ = 200
INTERVAL_S = 1 / 19


def latencies_s(service, frames):
    found, start_s = [], time.perf_counter()
    for index, frame in enumerate(frames):
        time.sleep(max(0.0, start_s + index * INTERVAL_S - time.perf_counter()))
        sent_s = time.perf_counter()
        service.process("bed", frame)
        found.append(time.perf_counter() - sent_s)
    return found


def latency_row(folder):
    """One service takes turns with and without recording, so both meet the same machine."""
    frames = Simulator(Scene()).frames(None)
    by_recording = {False: [], True: []}
    with RunningService(folder) as service:
        latencies_s(service, [next(frames) for _ in range(10)])
        for on in [False, True] * ROUNDS:
            switch = ({"Content-Type": "application/json"}, json.dumps({"on": on}).encode())
            assert service.get("/api/streams/bed/recording", *switch)[0] == 200
            batch = [next(frames) for _ in range(FRAMES_PER_ROUND)]
            by_recording[on] += latencies_s(service, batch)
        assert service.metric("intima_recording_active") == 1
    without_s, with_s = map(statistics.median, by_recording.values())
    what = "Frame sent to result received while recording, 19 Hz, median"
    return ratio_row(what, with_s, "not recording", without_s, 1.1)


def reading_row(folder):
    (path,) = record(folder, [frame_at(seq, 256, 1560) for seq in range(FRAMES_READ)])

    def read_recording():
        with open_sequence(path) as sequence:
            for _ in sequence:
                pass

    baseline_s = median_seconds(lambda: np.fromfile(path, np.uint8), 9)
    what = f"Opening and reading a recording of {FRAMES_READ} frames"
    return ratio_row(what, median_seconds(read_recording, 9), "numpy.fromfile", baseline_s)


def run():
    with tempfile.TemporaryDirectory() as name:
        return [latency_row(Path(name)), reading_row(Path(name) / "read")]


if __name__ == "__main__":
    print_table(run())
