from dataclasses import replace

import numpy as np
import pytest

from intima_adapters.analysis import Method, analyse, follow
from intima_adapters.readers import Calibration, open_sequence
from intima_engine import Action, Beat, InputError, Measurements, Result, Settings, Tracker
from tests.adapters.phantom import phantom_file, wall_points
from tests.adapters.readers.writers import noise, write_npz


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    with open_sequence(phantom_file(tmp_path_factory.mktemp("phantom") / "a.npz", 24)) as opened:
        yield opened


def curves(results):
    return [(result.status, result.li_mm.tolist(), result.ma_mm.tolist()) for result in results]


def test_a_file_gives_what_a_tracker_gives_frame_by_frame(sequence):
    tracker = Tracker(Settings(seed=3))
    results = [item.result for item in analyse(sequence, Method(seed=3))]
    assert curves(results) == curves(map(tracker.process, sequence))
    assert results[-1].imt_mm == pytest.approx(0.7, abs=0.05)


def test_going_on_from_a_state_changes_nothing(sequence):
    whole = list(analyse(sequence))
    rest = follow(sequence, Tracker(state=whole[9].state), {}, first=10)
    assert curves(item.result for item in rest) == curves(item.result for item in whole[10:])


@pytest.mark.parametrize(("frames", "revisited"), [(1, 0), (5, 4), (21, 20), (30, 20)])
@pytest.mark.parametrize(
    ("model", "choice", "runs"),
    [("paper", None, True), ("paper", False, False), (None, None, False), (None, True, True)],
)
def test_the_backward_pass(tmp_path, monkeypatch, frames, revisited, model, choice, runs):
    processed = []

    def process(self, frame, actions):
        processed.append(frame.seq)
        return Result(frame.seq, frame.time_s, "searching")

    def revisit(self, seen, results):
        assert processed == [*(frame.seq for frame in seen), len(seen)]
        return [replace(result, status="tracking") for result in results]

    monkeypatch.setattr(Tracker, "process", process)
    monkeypatch.setattr(Tracker, "revisit", revisit)
    method = Method(model, start=(Action("points", ((1, 0.5),)),), backward_pass=choice)
    with open_sequence(write_npz(tmp_path / "a.npz", noise(frames=frames))) as sequence:
        results = [item.result for item in analyse(sequence, method)]
    assert [result.seq for result in results] == list(range(frames))
    assert [r.seq for r in results if r.status == "tracking"] == list(range(revisited * runs))


def test_the_paper_model_starts_from_points_and_refuses_without(tmp_path):
    with open_sequence(phantom_file(tmp_path / "a.npz", 2)) as sequence:
        with pytest.raises(InputError, match="give 3 to 5 --points"):
            analyse(sequence, Method("paper"))
        method = Method("paper", start=(Action("points", wall_points()),))
        results = [item.result for item in analyse(sequence, method)]
    x_mm, depth_mm = wall_points()[1]
    for result in results:
        assert np.interp(x_mm, result.x_mm, result.li_mm) == pytest.approx(depth_mm, abs=0.8)


def test_points_in_pixels_are_refused(sequence):
    with pytest.raises(InputError, match="the point 40,300 is outside the frame"):
        analyse(sequence, Method(start=(Action("points", ((40, 300),)),)))


def test_assumed_times_give_no_heart_rate(tmp_path, monkeypatch):
    beating = Measurements(beats=(Beat(1, 0, 0, 1, 0.7, 0.8, 6, 0.5),), heart_rate_bpm=60)
    result = Result(0, 0, "tracking", measurements=beating)
    monkeypatch.setattr(Tracker, "process", lambda *_: result)
    path = write_npz(tmp_path / "a.npz", noise(), frame_rate_hz=None)
    for rate_hz, expected in ((None, Measurements()), (19, beating)):
        with open_sequence(path, Calibration(frame_rate_hz=rate_hz)) as sequence:
            assert next(analyse(sequence)).result.measurements == expected
