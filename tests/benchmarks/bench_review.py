"""Review and report on usual, long and large files, beside the plain analysis of the same file."""

import random
import tempfile
import time
import tracemalloc
from collections import deque
from dataclasses import replace
from pathlib import Path

from intima_adapters.analysis import Method, analyse
from intima_adapters.readers import Calibration, open_sequence
from intima_engine import Action, Settings, warm_up
from intima_streamer.display.report import FILE_DOCUMENTS, file_document
from intima_streamer.display.review.edits import Correction
from intima_streamer.display.review.session import open_review
from intima_streamer.display.review.showing import frame_message
from tests.benchmarks.table import Row, median_seconds, print_table, ratio_row
from tests.streamer.display.bedside import STEADY, one_beat, save_frames

LARGE = replace(STEADY, lines=512, samples=8000, lateral_step_mm=38 / 512, sampling_mhz=100)
FILES = ((STEADY, 200), (STEADY, 2000), (LARGE, 60))


def plain_analysis(path):
    with open_sequence(path) as sequence:
        deque(analyse(sequence), maxlen=0)


def full_report(path):
    with open_review(path, Calibration(), Method(), path.parent) as review:
        review.work()
        for name in FILE_DOCUMENTS:
            deque(file_document(review, name), maxlen=0)


def file_rows(path, name):
    plain_s = median_seconds(lambda: plain_analysis(path), 3)
    report_s = median_seconds(lambda: full_report(path), 3)
    with open_review(path, Calibration(), Method(), path.parent) as review:
        frames, chance = len(review.sequence), random.Random(0)
        tracemalloc.start()
        review.work()
        kept_bytes = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        scrub_s = median_seconds(lambda: frame_message(review, chance.randrange(frames)), 30)
        start_s = time.perf_counter()
        review.correct(Correction(frames - 1, Action("automatic")))
        review.work()
        correct_s = time.perf_counter() - start_s
        review.undo()
    step_s = plain_s / frames
    return [
        ratio_row(f"Report and its CSV, {name}", report_s, "the analysis alone", plain_s),
        ratio_row(f"Scrub to any frame, {name}", scrub_s, "one frame's analysis", step_s),
        ratio_row(f"Correct the last frame, {name}", correct_s, "the analysis alone", plain_s),
        Row(
            f"Memory held by the review, {name}",
            f"{kept_bytes / 1e6:.2f} MB",
            f"the file, {path.stat().st_size / 1e6:.0f} MB",
        ),
    ]


def run():
    warm_up(Settings())
    rows = []
    for scene, frames in FILES:
        with tempfile.TemporaryDirectory() as folder:
            path = save_frames(Path(folder) / "clip.npz", one_beat(scene), frames)
            rows += file_rows(path, f"{frames} frames of {scene.lines} x {scene.samples}")
    return rows


if __name__ == "__main__":
    print_table(run())
