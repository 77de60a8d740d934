"""`intima segment` on one file, and `intima info`."""

import csv
import subprocess

import numpy as np
import pytest
from PIL import Image

from intima_adapters.recording import Recorder
from intima_adapters.wire import result_map
from intima_engine import Action, InputError, Settings, Tracker
from intima_engine.state import dump_state
from intima_streamer.cli.options.analysis import parse_points
from tests.adapters.phantom import phantom_file, simulator, wall_points
from tests.adapters.readers.writers import noise, write_mha, write_npz, write_ultrasonix
from tests.streamer.batch.results import comparable
from tests.streamer.harness import INTIMA


@pytest.fixture
def phantom(tmp_path):
    return phantom_file(tmp_path / "a.npz", 4)


def typed(points):
    return " ".join(f"{x},{z}" for x, z in points)


def test_the_three_formats_hold_the_same_wall(intima, phantom, tmp_path):
    last = comparable(intima("segment", phantom))[-1]
    assert (last["seq"], last["time_s"], last["status"]) == (3, 0.157895, "tracking")
    assert last["imt_mm"] == pytest.approx(0.7, abs=0.05)
    rows = list(csv.DictReader(intima("segment", phantom, "--format", "CSV").splitlines()))
    assert float(rows[-1]["imt_mm"]) == last["imt_mm"]
    assert intima("segment", phantom, "--output", "wall.npz") == ""
    with np.load(tmp_path / "wall.npz") as saved:
        thickness_mm = saved["mask"][-1][saved["valid"][-1]].sum(axis=1) * saved["axial_step_mm"]
    assert thickness_mm.mean() == pytest.approx(last["imt_mm"], abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        ["--points", typed(wall_points())],
        ["--outline-li", typed(wall_points(0)), "--outline-ma", typed(wall_points(1))],
    ],
)
def test_the_operator_can_start_the_track(intima, phantom, options):
    first = comparable(intima("segment", phantom, *options))[0]
    assert first["guided"]
    assert first["imt_mm"] == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize(("name", "pictures"), [("a.png", 1), ("a.gif", 4)])
def test_an_overlay_is_saved_beside_the_results(intima, phantom, tmp_path, name, pictures):
    assert len(intima("segment", phantom, "--overlay", name).splitlines()) == 4
    with Image.open(tmp_path / name) as image:
        assert image.n_frames == pictures


def test_a_recording_gives_back_its_live_results(intima, tmp_path):
    """Begun in mid-stream, with settings of its own and an operator's action."""
    tracker, live = Tracker(Settings(seed=7)), []
    recorder = Recorder(tmp_path, "room-1", tracker.settings)
    for frame in simulator().frames(8):
        actions = (Action("segment", centre_mm=6.0),) if frame.seq == 5 else ()
        before = dump_state(tracker.state)
        result = result_map(tracker.process(frame, actions), "room-1", "r", 0, {})
        if frame.seq >= 3:
            live.append(result | {"latency_ms": None})
            recorder.write(frame, "r", b"\x80", lambda before=before: before, actions)
    recorder.close()
    assert comparable(intima("segment", recorder.path)) == live
    assert live[-1]["measurements"]["segment"]["automatic"] is False
    reseeded = comparable(intima("segment", recorder.path, "--seed", 8))
    assert reseeded[-1]["imt_mm"] == pytest.approx(live[-1]["imt_mm"], abs=0.03)
    assert reseeded != live


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--output a.npz --overwrite", "a.npz is an input"),
        ("--output link.npz --overwrite", "link.npz is an input"),
        ("--output mine.csv", "mine.csv exists"),
        ("--overlay mine.png", "mine.png exists"),
        ("--overlay a.avi", "end the name in .png"),
        ("--output b.csv --format jsonl", "does not match"),
        ("--output b.xlsx", "'xlsx' is unknown"),
        ("--format npz", "add --output"),
        ("a.npz --overlay b.png", "add --output FOLDER"),
        ("--model paper", "--points"),
        ("a.npz --model paper", "--points"),
        ("--model best", "model is 'best'"),
        ("--seed -1", "seed is -1"),
        ("--workers 0", "--workers is 0"),
        ("--points 1,5,2,5", "not a point"),
        ("--points nan,1", "x in mm is nan"),
        ("--outline-li 1,1", "both --outline-li and --outline-ma"),
    ],
)
def test_a_refusal_changes_no_file(intima, tmp_path, options, cause):
    (tmp_path / "link.npz").hardlink_to(write_npz(tmp_path / "a.npz", noise()))
    for name in ("mine.csv", "mine.png"):
        (tmp_path / name).write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=cause):
        intima("segment", "a.npz", *options.split())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("text", ["1,2.5 3,4", " 1, 2.5; 3 ,4\n", "[(1, 2.5), (3, 4)]"])
def test_points_as_people_type_them(text):
    assert parse_points(text) == ((1, 2.5), (3, 4))


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    path = write_npz(tmp_path / "a.npz", noise(frames=2000))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*INTIMA, "segment", path], **pipes) as process:
        assert process.stdout.readline().startswith(b'{"v":1')
        process.stdout.close()
        complaints = [line for line in process.stderr if not line.startswith(b"Compiling")]
    assert (process.returncode, complaints) == (0, [])


def test_info_shows_what_was_understood(intima, tmp_path):
    lines = intima("info", write_ultrasonix(tmp_path / "a.rf", noise(), tagged=True)).splitlines()
    facts = {" ".join(line.split()) for line in lines}
    expected = {"probe L14-5/38", "frame tags yes", "frames 5", "axial step 0.01925 mm"}
    assert facts >= expected | {"lines 12", "samples 40", "frame rate 19 Hz"}


def test_info_on_an_uncalibrated_file_gives_the_size_and_one_line_of_error(tmp_path):
    path = write_mha(tmp_path / "a.mha", noise())
    done = subprocess.run([*INTIMA, "info", path], capture_output=True, text=True)
    assert done.returncode == 1
    assert "samples      40" in done.stdout
    assert " mm" not in done.stdout
    assert done.stderr.startswith(f"intima: {path}: its calibration is missing; give --axial")
    assert done.stderr.count("\n") == 1
