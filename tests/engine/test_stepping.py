from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from intima_adapters.simulator import Lesion, Lift
from intima_engine import Action, Frame, InputError, Settings, State, Tracker, reasons, step
from intima_engine.state import dump_state
from intima_engine.wall.search import finding
from tests.benchmarks.accuracy_scoring import points_in_wall
from tests.engine.scenes import numbers, run, simulator


def test_a_step_changes_neither_its_state_nor_its_frame():
    first, second = simulator().frames(2)
    state, _ = step(Settings(), State(), first)
    before = dump_state(state), second.data.copy()
    results = [step(Settings(), state, second)[1] for _ in range(2)]
    assert dump_state(state) == before[0]
    np.testing.assert_array_equal(second.data, before[1])
    assert numbers(results[0]) == numbers(results[1])


def test_only_differences_of_time_matter():
    frames = list(simulator().frames(30))
    later = [replace(frame, time_s=frame.time_s + 1.8e9) for frame in frames]
    assert list(map(numbers, run(later))) == list(map(numbers, run(frames)))


def test_the_seed_moves_the_curves_but_hardly():
    one, other = (run(simulator().frames(2), seed=seed)[-1] for seed in (0, 1))
    assert 0 < abs(one.imt_mm - other.imt_mm) < 0.003


@pytest.mark.parametrize("factor", [1e-12, 1e-3, 1e12])
def test_the_gain_does_not_matter(factor):
    frames = list(simulator().frames(2))
    scaled = [replace(frame, data=frame.data * factor) for frame in frames]
    assert run(scaled)[-1].imt_mm == pytest.approx(run(frames)[-1].imt_mm, abs=0.002)


def test_the_depth_origin_moves_the_curves_with_it():
    frame = simulator().frame(0)
    lowered = replace(frame, geometry=replace(frame.geometry, depth_origin_mm=7.0))
    np.testing.assert_allclose(run([lowered])[0].ma_mm, run([frame])[0].ma_mm + 7, atol=0.01)


def test_exponential_mixtures_measure_the_wall_too():
    result = run(simulator().frames(3), mixture="exponential")[-1]
    assert result.imt_mm == pytest.approx(simulator().truth(2).imt_mm, abs=0.02)


def test_a_clock_times_each_stage():
    tracker = Tracker(clock=count().__next__)
    result = [tracker.process(frame) for frame in simulator().frames(2)][-1]
    assert result.stage_s.keys() == {"envelope", "em", "es"}
    assert min(result.stage_s.values()) > 0


def test_a_lifted_probe_is_lost_with_a_reason_and_found_again():
    results = run(simulator(lifts=(Lift(0.1, 0.1),)).frames(6))
    assert [result.status[0] for result in results] == list("ttlltt")
    assert (results[2].reason, results[2].imt_mm, len(results[2].x_mm)) == (
        reasons.NO_SIGNAL,
        None,
        0,
    )


def test_a_new_geometry_starts_a_new_track():
    air = simulator(subject="air", lines=100).frame(1)
    assert [result.status for result in run([simulator().frame(0), air])] == [
        "tracking",
        "searching",
    ]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("spoilt", [0, 1])
def test_samples_that_are_no_numbers_give_a_reason_and_cost_one_frame(bad, spoilt):
    frames = [replace(frame, data=frame.data * 1.0) for frame in simulator().frames(3)]
    frames[spoilt].data[30:40, 600:650] = bad
    results = run(frames)
    assert (results[spoilt].reason, results[spoilt].imt_mm) == (reasons.BAD_SAMPLES, None)
    assert results[2].imt_mm is not None


@pytest.mark.parametrize(
    ("steps_mm", "reason"),
    [((0.3, 0.15), reasons.COARSE), ((0.002, 0.15), reasons.NARROW), ((0.02, 1.9), reasons.WIDE)],
)
def test_an_impossible_scale_is_named(steps_mm, reason):
    assert run([Frame.of(simulator().frame(0).data, "rf", *steps_mm)])[0].reason == reason


@pytest.mark.parametrize(("subject", "most"), [("air", 0), ("vein", 10)])
def test_a_still_picture_without_a_wall_is_seldom_searched(monkeypatch, subject, most):
    searches, find_wall = [], finding.find_wall
    monkeypatch.setattr(finding, "find_wall", lambda *args: searches.append(1) or find_wall(*args))
    frame = simulator(subject=subject).frame(0)
    results = run(replace(frame, seq=n, time_s=n / 100) for n in range(300))
    assert len(searches) <= most
    assert all(result.reason and result.imt_mm is None for result in results)


def test_streams_that_began_together_are_audited_at_different_times(monkeypatch):
    frames, first_audits_s = list(simulator(distension_mm=0.0).frames(6)), []
    searches, find_wall = [], finding.find_wall
    monkeypatch.setattr(finding, "find_wall", lambda *args: searches.append(1) or find_wall(*args))
    for first in range(6):
        tracker, seq = Tracker(), 0
        searches.clear()
        while len(searches) < 2:
            tracker.process(replace(frames[(first + seq) % 6], seq=seq, time_s=seq / 10))
            seq += 1
        first_audits_s.append(seq / 10)
    assert min(first_audits_s) >= 12
    assert np.ptp(first_audits_s) > 4


def test_frames_without_a_time_are_searched_all_the_same():
    frames = [simulator(subject="tissue").frame(0)] * 20 + [simulator().frame(0)] * 5
    assert run(frames)[-1].status == "tracking"


def test_a_stack_of_unrelated_pictures_is_measured_one_by_one():
    exams = [simulator(imt_mm=0.5), simulator(imt_mm=0.9, seed=1, depth_mm=14.0)] * 6
    results = run(replace(exam.frame(0), seq=n, time_s=n / 100) for n, exam in enumerate(exams))
    assert [result.imt_mm for result in results] == pytest.approx([0.5, 0.9] * 6, abs=0.05)


def test_beats_do_not_outlive_a_stopped_clock():
    frames = list(simulator().frames(70))
    results = run(frames + frames[-1:] * 20)
    assert results[69].measurements.beats
    assert not results[-1].measurements.beats


def test_bad_samples_away_from_a_tracked_wall_do_not_end_the_track():
    frames = [replace(f, data=f.data * 1.0, time_s=30.0 * f.seq) for f in simulator().frames(5)]
    for frame in frames[1:]:
        frame.data[:, 5] = np.nan
    assert {result.status for result in run(frames)} == {"tracking"}


def two_arteries(index):
    upper, lower = simulator(imt_mm=0.6).frame(index), simulator(imt_mm=0.9, seed=1).frame(index)
    data = np.hstack([upper.data, lower.data])
    return Frame.of(data, "rf", 0.01925, 38 / 256, seq=index, time_s=upper.time_s)


@pytest.mark.parametrize(("depth_mm", "imt_mm"), [(12.3, 0.6), (29.7, 0.9)])
@pytest.mark.parametrize("x_mm", [(9,), (3, 9, 15)])
def test_points_choose_the_wall_and_audits_leave_it(depth_mm, imt_mm, x_mm):
    tracker = Tracker()
    tracker.process(two_arteries(0))
    marked = tracker.process(two_arteries(1), [Action("points", [(x, depth_mm) for x in x_mm])])
    audited = tracker.process(replace(two_arteries(2), time_s=30.0))
    for result in (marked, audited):
        assert result.guided
        assert result.imt_mm == pytest.approx(imt_mm, abs=0.05)
    assert not tracker.process(two_arteries(3), [Action("automatic")]).guided


@pytest.mark.parametrize(
    ("point", "reason"), [((9, 8.5), reasons.NOT_AT_POINTS), ((300, 400), reasons.OUTSIDE_PICTURE)]
)
def test_points_off_the_wall_give_no_number(point, reason):
    results = run(simulator().frames(3), [Action("points", (point,))])
    assert [(result.imt_mm, result.reason) for result in results] == [(None, reason)] * 3


def test_an_outline_starts_a_plaque():
    exam = simulator(lines=200, plaques=(Lesion("dark", 15, 12, 2.6),))
    truth = exam.truth(0)
    li, ma = (np.c_[truth.x_mm, curve][56:150:8] for curve in (truth.li_mm, truth.ma_mm))
    result = run(exam.frames(3), [Action("outline", li, ma)])[-1]
    assert result.guided
    assert [plaque.max_thickness_mm for plaque in result.plaques] == [pytest.approx(2.6, abs=0.12)]


def test_the_paper_model_waits_for_points():
    assert run(simulator().frames(1), model="paper")[0].reason == reasons.NEEDS_POINTS


@pytest.mark.parametrize("mixture", ["gamma", "exponential"])
def test_the_paper_model_outlines_the_wall_between_its_points(mixture):
    exam = simulator(intima_db=-14.0, specular=0.3)
    points = points_in_wall(exam.truth(0), 4)
    result = run(exam.frames(2), [Action("points", points)], model="paper", mixture=mixture)[-1]
    truth = exam.truth(1)
    assert result.x_mm[[0, -1]] == pytest.approx([points[0][0], points[-1][0]])
    for ours, true in ((result.li_mm, truth.li_mm), (result.ma_mm, truth.ma_mm)):
        assert np.abs(ours - np.interp(result.x_mm, truth.x_mm, true)).mean() < 0.25


def test_the_backward_pass_revises_earlier_frames_and_leaves_the_track():
    frames, tracker = list(simulator().frames(5)), Tracker()
    forward = [tracker.process(frame) for frame in frames]
    state = tracker.state
    revised = tracker.revisit(frames[:4], forward[:4])
    assert tracker.state is state
    assert [result.seq for result in revised] == [0, 1, 2, 3]
    assert 0 < abs(revised[0].imt_mm - forward[0].imt_mm) < 0.01


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Settings(model="fast"), "default or paper"),
        (lambda: Action("points"), "no points"),
        (lambda: Action("points", ((np.nan, 1),)), "x in mm"),
        (lambda: Action("outline", ((1, 1), (2, 1))), "two on MA"),
        (lambda: Frame.of(np.zeros(50), "rf", 0.02, 0.15), "lines, samples"),
        (lambda: Frame.of(np.zeros((50, 50)), "iq", 0.02, 0.15), "iq is complex"),
        (lambda: Frame.of(np.zeros((50, 50)), "rf", 0, 0.15), "axial_step_mm"),
    ],
)
def test_bad_input_is_refused_by_name(make, named):
    with pytest.raises(InputError, match=named):
        make()
