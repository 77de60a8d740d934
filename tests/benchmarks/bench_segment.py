"""`intima segment`: its cost per frame in each format, and two cores against one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from intima_adapters.analysis import Method
from intima_adapters.readers import Calibration
from intima_adapters.simulator import Scene, Simulator
from intima_streamer.batch.job import Job
from intima_streamer.batch.runs import run_one
from tests.adapters.readers.writers import write_ultrasonix
from tests.benchmarks.table import Row, envelope_seconds, median_seconds, print_table, ratio_row

FRAMES = 200
BATCH_FILES = 100


def per_frame_row(path, frame, format_):
    """Opening, the search for the wall and writing are included; starting Python is not."""

    def segment():
        with path.with_suffix(f".{format_}").open("wb") as output:
            summary = run_one(Job(path, Calibration(), Method(), format_), output)
        assert summary.measured_frames > 0.95 * FRAMES, summary

    segment()
    return ratio_row(
        f"`segment`, .rf to {format_}, per frame of {frame.shape[0]} x {frame.shape[1]}",
        median_seconds(segment, 3) / FRAMES,
        "SciPy envelope",
        envelope_seconds(frame),
        1 if format_ == "jsonl" else None,
    )


def command_seconds(archive, cores):
    """The whole command, with as many workers as it finds cores."""
    output = archive.with_name(f"out-{len(cores)}")
    began_s = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "intima_streamer", "segment", archive, "--output", output],
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        capture_output=True,
        check=True,
    )
    return time.perf_counter() - began_s


def batch_row(path, files):
    archive = path.with_name("archive")
    archive.mkdir()
    for number in range(files):
        (archive / f"{number}.rf").hardlink_to(path)
    cores = sorted(os.sched_getaffinity(0))
    one_s, two_s = command_seconds(archive, cores[:1]), command_seconds(archive, cores[:2])
    return Row(
        f"Batch on two cores, {files} files of {FRAMES} frames, start-up included",
        f"{two_s:.1f} s = {one_s / two_s:.2f} x as fast",
        f"one core, {one_s:.1f} s",
        "1.8 x as fast",
        one_s / two_s >= 1.8,
    )


def run(batch_files=BATCH_FILES):
    frames = np.stack(
        [frame.data for frame in Simulator(Scene(lateral_step_mm=0.15)).frames(FRAMES)]
    )
    with tempfile.TemporaryDirectory() as folder:
        path = write_ultrasonix(Path(folder, "exam.rf"), frames)
        rows = [per_frame_row(path, frames[0], format_) for format_ in ("jsonl", "csv", "npz")]
        return [*rows, batch_row(path, batch_files)]


if __name__ == "__main__":
    print_table(run())
