"""The engine's step on one core, beside the SciPy envelope of the whole frame."""

import statistics
import time
from dataclasses import replace

from intima_adapters.simulator import Lesion, Scene, Simulator
from intima_engine import Action, Settings, Tracker, warm_up
from tests.benchmarks.accuracy_scoring import points_in_wall
from tests.benchmarks.table import Row, envelope_seconds, print_table, ratio_row

SEEDS = range(7000, 7005)
FRAMES = 40
SMALL = {"lines": 64, "samples": 500, "lateral_step_mm": 0.3, "sampling_mhz": 20.0, "depth_mm": 13}
TRACKED = {
    "plaque": {"plaques": (Lesion(),)},
    "IQ": {"kind": "iq"},
    "envelope": {"kind": "envelope"},
    "B-mode": {"kind": "bmode"},
    "64 x 500": SMALL,
    "256 x 6240, four times as deep": {"samples": 6240},
    "512 x 8000": {"lines": 512, "samples": 8000, "lateral_step_mm": 0.075},
    "512 x 8000 at 160 MHz": {
        "lines": 512,
        "samples": 8000,
        "lateral_step_mm": 0.075,
        "sampling_mhz": 160.0,
    },
}


def timed(tracker, frame, actions=()):
    start = time.perf_counter()
    result = tracker.process(frame, actions)
    return time.perf_counter() - start, result


def steps_s(changes, seeds=SEEDS, status="tracking"):
    """Every step but each exam's first. Frames are made beforehand, as a scanner would."""
    durations = []
    for seed in seeds:
        tracker, frames = Tracker(), list(Simulator(Scene(seed, **changes)).frames(FRAMES))
        seconds, results = zip(*(timed(tracker, frame) for frame in frames), strict=True)
        assert {result.status for result in results} == {status}
        durations += seconds[1:]
    return durations


def finding_s(changes, seeds=SEEDS):
    frames = (frame for seed in seeds for frame in Simulator(Scene(seed, **changes)).frames(5))
    return statistics.median(timed(Tracker(), frame)[0] for frame in frames)


def paper_s():
    exam, tracker = Simulator(Scene(SEEDS[0])), Tracker(Settings("paper"))
    tracker.process(exam.frame(0), [Action("points", points_in_wall(exam.truth(0)))])
    return statistics.median(timed(tracker, exam.frame(index))[0] for index in range(1, 8))


def long_exam_s(frames=6000):
    """The median step in the first and the last tenth of a five-minute exam."""
    loop, tracker = list(Simulator(Scene(SEEDS[0], heart_rate_bpm=57)).frames(40)), Tracker()
    seconds = [
        timed(tracker, replace(loop[n % len(loop)], seq=n, time_s=n / 19))[0] for n in range(frames)
    ]
    return statistics.median(seconds[: frames // 10]), statistics.median(seconds[-frames // 10 :])


def warm_baseline():
    for model in ("default", "paper"):
        warm_up(Settings(model))
    return "SciPy envelope", envelope_seconds(Simulator(Scene()).frame(0).data)


def run():
    baseline, step_s, slow_s = warm_baseline(), statistics.median(steps_s({})), paper_s()
    return [
        ratio_row("Tracking step, 256 x 1560 RF, median", step_s, *baseline, 0.5),
        Row(
            "The same, against `--model paper`",
            f"{slow_s / step_s:.0f} times as fast",
            f"its step, {slow_s * 1e3:.0f} ms",
        ),
        ratio_row("Finding the wall from nothing", finding_s({}), *baseline, 10),
    ]


def run_wide():
    baseline, usual = warm_baseline(), ("the usual step", statistics.median(steps_s({})))
    for name, changes in TRACKED.items():
        step_s = statistics.median(steps_s(changes, SEEDS[:2]))
        yield ratio_row(f"Tracking step, {name}", step_s, *usual, 2 if name == "plaque" else None)
    for name in ("plaque", "64 x 500", "512 x 8000"):
        yield ratio_row(f"Finding the wall, {name}", finding_s(TRACKED[name], SEEDS[:2]), *baseline)
    for subject in ("air", "tissue", "vein"):
        mean_s = statistics.mean(steps_s({"subject": subject}, SEEDS[:2], "searching"))
        yield ratio_row(f"Searching, {subject}, mean of the first 2 s", mean_s, *usual)
    early_s, late_s = long_exam_s()
    yield ratio_row("Tracking step after five minutes", late_s, "at the start", early_s)


if __name__ == "__main__":
    print_table([*run(), *run_wide()])
