"""Beats end to end on random simulated necks, and what measuring and evaluating cost.

`python -m tests.benchmarks.bench_measurements [SEQUENCES [FIRST_SEED]]`
"""

import sys
import time
from dataclasses import replace

import numpy as np
from scipy.signal import hilbert

from intima_adapters.plots import overlay_picture
from intima_adapters.simulator import Simulator, draw_scene
from intima_engine import Tracker
from intima_engine.evaluation import Outline, compare_outlines
from tests.benchmarks.table import Row, median_seconds, print_table, ratio_row
from tests.engine.measurement.exams import measure_all, pulse_mm, regular_onsets_s

DURATION_S = 9.0
TARGETS = {
    "Minimum diameter": "0.2 mm",
    "Distension": "3% or 0.02 mm",
    "Heart rate": "2 a minute",
    "Beat-to-beat SD of IMT": "0.01 mm",
}


def watch(scene):
    """The simulator, every beat reported, and the last frame's measurements."""
    simulator, tracker, beats = Simulator(scene), Tracker(), {}
    for frame in simulator.frames():
        measurements = tracker.process(frame).measurements
        beats |= {beat.number: beat for beat in measurements.beats}
        if frame.time_s >= DURATION_S:
            return simulator, list(beats.values()), measurements
    raise AssertionError("the simulator's frames never end")


def errors_in_tolerances(simulator, measurements):
    scene = simulator.scene
    if measurements.imt_sd_mm is None:
        return [np.nan] * len(TARGETS)
    onsets_s = np.array(simulator.beat_times_s(0, DURATION_S + 2))
    starts = [np.abs(onsets_s - beat.time_s).argmin() for beat in measurements.beats]
    rate_bpm = 60 / np.diff(onsets_s)[starts].mean()
    # A withheld figure counts as a miss.
    distension_mm, found_bpm = (
        measurements.distension_mm or np.nan,
        measurements.heart_rate_bpm or np.nan,
    )
    return [
        (measurements.min_diameter_mm - scene.diameter_mm) / 0.2,
        (distension_mm - scene.distension_mm) / max(0.02, 0.03 * scene.distension_mm),
        (found_bpm - rate_bpm) / 2,
        measurements.imt_sd_mm / 0.01,
    ]


def invented(simulator, beats):
    """Beats that do not span one true beat to the next."""
    onsets_s = np.array([*simulator.beat_times_s(0, DURATION_S + 3), 100, 200])
    nearest = [np.abs(onsets_s[:-1] - beat.time_s).argmin() for beat in beats]
    return sum(
        abs(onsets_s[index] - beat.time_s) > 0.2
        or abs(onsets_s[index + 1] - onsets_s[index] - beat.duration_s) > 0.1
        for index, beat in zip(nearest, beats, strict=True)
    )


def accuracy_rows(sequences, first_seed):
    scenes = [draw_scene("healthy", seed) for seed in range(first_seed, first_seed + sequences)]
    errors = []
    for scene in scenes:
        simulator, _, measurements = watch(scene)
        errors.append(errors_in_tolerances(simulator, measurements))
        about = f"seed {scene.seed}, {scene.frame_rate_hz:g} Hz, {scene.dropped_fraction:.0%} lost"
        print(about, len(measurements.beats), np.round(errors[-1], 2), file=sys.stderr)
    for (what, target), sizes in zip(TARGETS.items(), np.abs(errors).T, strict=True):
        within = int((sizes <= 1).sum())
        measured = f"{within} of {sequences} within, {np.isnan(sizes).sum()} not given, "
        measured += f"worst {np.fmax.reduce(sizes):.2f} x the target"
        yield Row(what, measured, "the simulator's truth", target, within == sequences)
    for what, changes in (("Irregular", {"irregularity": 1}), ("Absent", {"distension_mm": 0})):
        watched = [watch(replace(scene, **changes))[:2] for scene in scenes[::4]]
        wrong = sum(invented(*each) for each in watched)
        measured = f"{wrong} of {sum(len(beats) for _, beats in watched)} beats invented"
        yield Row(f"{what} pulse", measured, "the simulator's truth", "none", wrong == 0)


def speed_rows():
    simulator = Simulator()
    frame, truth = simulator.frame(0), simulator.truth(0)
    samples = frame.data.astype(np.float32)
    envelope = ("SciPy's envelope", median_seconds(lambda: np.abs(hilbert(samples))))
    for rate_hz, duration_s in ((8, 60), (19, 60), (19, 600), (400, 20)):
        times_s = np.arange(0, duration_s, 1 / rate_hz)
        diameters_mm = pulse_mm(times_s, regular_onsets_s(66, duration_s))
        began_s = time.process_time()
        measure_all(times_s, diameters_mm)
        each_s = (time.process_time() - began_s) / len(times_s)
        what = f"Measuring a frame, {duration_s} s at {rate_hz} Hz"
        yield replace(ratio_row(what, each_s, *envelope), measured=f"{each_s * 1e6:.0f} us")
    result = Tracker().process(frame)
    ours, reference = Outline.of(result), Outline(truth.x_mm, truth.li_mm, truth.ma_mm)
    for what, call in (
        ("Comparing two outlines", lambda: compare_outlines(ours, reference)),
        ("Drawing an overlay", lambda: overlay_picture(frame, result, [reference])),
    ):
        yield ratio_row(what, median_seconds(call, 10), *envelope)


def run(sequences=20, first_seed=5000):
    return [*accuracy_rows(sequences, first_seed), *speed_rows()]


if __name__ == "__main__":
    print_table(run(*map(int, sys.argv[1:])))
