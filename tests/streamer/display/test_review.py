"""Reviewing a file and reporting on it, without a browser."""

import csv
import hashlib
import io
import os
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from intima_adapters.analysis import Method, follow
from intima_adapters.exports import analysed_map
from intima_adapters.readers import Calibration
from intima_engine import Action, InputError, Tracker
from intima_streamer.cli.report import report
from intima_streamer.display.report import file_document
from intima_streamer.display.review.edits import Correction
from intima_streamer.display.review.session import open_review
from tests.streamer.display.bedside import SMALL, one_beat, rows_of, save_frames
from tests.streamer.display.test_exams import FIRST_FORMAT
from tests.streamer.harness import INTIMA

FRAMES = 230
EARLY = Correction(40, Action("segment", centre_mm=7))
LATE = Correction(130, Action("points", ((5, 12.1), (12, 12.3), (19, 12.5))))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return save_frames(tmp_path_factory.mktemp("clip") / "clip.npz", one_beat(), FRAMES)


@contextmanager
def analysed(path, folder, calibration=None):
    with open_review(path, calibration or Calibration(), Method(), folder) as review:
        review.work()
        yield review


def timeless(result):
    return result | {"latency_ms": None}


def assert_equals_one_plain_run(review, source, corrections):
    actions = {each.frame: [each.action] for each in corrections}
    plain = [analysed_map(item) for item in follow(review.sequence, Tracker(), actions)]
    assert [timeless(source.result(index)) for index in range(FRAMES)] == list(map(timeless, plain))
    beats_s = {beat["time_s"] for result in plain for beat in result["measurements"]["beats"]}
    assert [found.beat.time_s for found in source.beats] == sorted(beats_s)


def document(review, name, frame=None):
    return b"".join(file_document(review, name, frame)).decode()


def test_corrections_in_any_order_equal_a_plain_run_and_survive_a_rename(clip, tmp_path):
    with analysed(clip, tmp_path) as review:
        for correction in (LATE, EARLY):
            review.correct(correction)
            review.work()
        assert_equals_one_plain_run(review, review.edited, (EARLY, LATE))
        assert_equals_one_plain_run(review, review.automatic, ())
        before = document(review, "beats.csv")
    (renamed := tmp_path / "renamed.npz").hardlink_to(clip)
    with analysed(renamed, tmp_path) as review:
        assert document(review, "beats.csv") == before
        assert {row["analysis"] for row in rows_of(before)} == {"edited", "automatic"}
        assert review.best_frame() >= LATE.frame
        review.undo()
        review.work()
        assert_equals_one_plain_run(review, review.edited, (LATE,))
        review.undo()
        assert review.edited is review.automatic
        with pytest.raises(InputError, match="no correction to undo"):
            review.undo()


def test_edits_do_not_apply_to_another_calibration(clip, tmp_path):
    with analysed(clip, tmp_path) as review:
        review.correct(EARLY)
    with open_review(clip, Calibration(lateral_step_mm=0.2), Method(), tmp_path) as review:
        assert review.edits.corrections == ()
        with pytest.raises(InputError, match="not been analysed"):
            review.correct(EARLY)


def test_a_rejected_beat_leaves_the_mean_but_not_the_automatic_one(clip, tmp_path):
    with analysed(clip, tmp_path) as review:
        first, *others = (found.beat for found in review.beats_at(100))
        assert len(others) > 6
        review.reject(first.time_s + 1 / 19, True)
        assert review.measured(100).beats == tuple(others)
        assert review.measured(100, automatic=True).beats == (first, *others)
        rejected = [row["rejected"] for row in rows_of(document(review, "beats.csv"))]
        assert rejected == ["True"] + ["False"] * len(others)
        review.reject(first.time_s, False)
        assert review.measured(100).beats == (first, *others)


def test_beats_of_two_walls_are_never_averaged_together(tmp_path):
    air = replace(one_beat()[0], data=np.zeros_like(one_beat()[0].data))
    frames = one_beat() * 5 + [air] * 19 + one_beat(replace(SMALL, imt_mm=1.0)) * 6
    with analysed(save_frames(tmp_path / "both.npz", frames), tmp_path) as review:
        assert review.measured(5).imt_mm == pytest.approx(0.65, abs=0.05)
        assert review.measured(130).imt_mm == pytest.approx(1.0, abs=0.05)
        assert "No IMT" in document(review, "report.html", 105)


def test_a_file_that_cannot_be_read_to_its_end_gives_no_partial_report(tmp_path):
    path = save_frames(tmp_path / "clip.npz", one_beat())
    with open_review(path, Calibration(), Method(), tmp_path) as review:
        os.truncate(path, path.stat().st_size // 2)
        review.work()
        assert review.edited.result(0)["status"] == "tracking"
        with pytest.raises(InputError, match=r"clip\.npz: frame \d+ cannot be analysed"):
            document(review, "frames.csv")


def intima(*arguments, cwd):
    command = [*INTIMA, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def test_the_report_command_writes_the_page_and_both_tables(clip, tmp_path):
    details = ("--age", 60, "--sex", "Male", "--pressure", "120 / 80 mmHg", "--side", "LEFT")
    done = intima("report", clip, "--captures", tmp_path / "edits", *details, cwd=tmp_path)
    page, frames, beats = ((tmp_path / line).read_text() for line in done.stdout.splitlines())
    facts = ("Left common", "Male, 60 years", "Diaz 2018", "Stiffness index", "model default")
    for fact in (*facts, "Intima 0.", hashlib.sha256(clip.read_bytes()).hexdigest()):
        assert fact in page
    imts_mm = [float(row["imt_mm"]) for row in rows_of(beats)]
    assert f'id="imt">{np.mean(imts_mm):.2f}<' in page
    segmented = intima("segment", clip, "--format", "csv", cwd=tmp_path).stdout
    columns = [row[:-2] for row in csv.reader(io.StringIO(frames))]
    assert columns == list(csv.reader(io.StringIO(segmented)))
    assert not (tmp_path / "edits").exists()


@pytest.mark.parametrize("exam", [FIRST_FORMAT, FIRST_FORMAT / "exam.json"], ids=["folder", "file"])
def test_the_report_command_exports_a_saved_exam(exam, tmp_path):
    done = intima("report", exam, "--output", "out", cwd=tmp_path)
    assert done.stdout.split() == ["out/report.html", "out/captures.csv", "out/beats.csv"]


@pytest.mark.parametrize(
    ("folder", "seed", "cause"),
    [(FIRST_FORMAT.parent, None, "is not a saved exam"), (FIRST_FORMAT, 0, "as it was captured")],
)
def test_the_report_command_refuses_what_does_not_fit_a_saved_exam(folder, seed, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        report(folder, output=tmp_path, seed=seed)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(("--frame", "999"), "there is no frame 999"), (("--pressure", "120"), "write it as 120/80")],
)
def test_the_report_command_names_a_bad_option(clip, tmp_path, options, cause):
    done = intima("report", clip, "--captures", tmp_path, *options, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []
