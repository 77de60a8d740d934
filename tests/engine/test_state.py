from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_engine import Action, Frame, InputError, Settings, State, Tracker, step
from intima_engine.measurement.history import BEATS_KEPT, NO_BEATS, NO_SAMPLES, SAMPLES_KEPT
from intima_engine.state import MAX_STATE_BYTES, dump_state, load_state
from tests.engine.scenes import numbers, run, simulator


@pytest.fixture(scope="module")
def tracking():
    return step(Settings(), State(), simulator().frame(0))[0]


def with_track(state, **changes):
    return replace(state, watch=replace(state.watch, track=replace(state.watch.track, **changes)))


def assert_refused(state):
    with pytest.raises(InputError, match="damaged"):
        load_state(dump_state(state))


@pytest.mark.parametrize(
    ("model", "points", "frames"),
    [("default", (), 45), ("default", ((9, 8.5),), 3), ("paper", ((2, 12), (16, 12.5)), 2)],
)
def test_a_state_that_goes_through_bytes_gives_the_same_numbers(model, points, frames):
    frames, actions = list(simulator().frames(frames)), [Action("points", points)] if points else []
    saved = b""
    for frame, direct in zip(frames, run(frames, actions, model=model), strict=True):
        state, result = step(Settings(model), load_state(saved), frame, [] if saved else actions)
        saved = dump_state(state)
        assert (numbers(result), result.measurements) == (numbers(direct), direct.measurements)


def test_the_widest_picture_has_room_for_its_state():
    data = np.tile(simulator(tilt_deg=0.0, curvature_mm=0.0).frame(0).data, (10, 1))
    tracker = Tracker()
    assert tracker.process(Frame.of(data, "rf", 0.01925, 0.148)).status == "tracking"
    assert len(dump_state(tracker.state)) < MAX_STATE_BYTES


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), cut=st.booleans())
def test_damage_is_refused(tracking, place, bit, cut):
    saved = bytearray(dump_state(tracking))
    at = int(place * (len(saved) - 1))
    saved[at] ^= 1 << bit
    with pytest.raises(InputError, match="damaged"):
        load_state(bytes(saved[: at + 1] if cut else saved))


@pytest.mark.parametrize(
    "change",
    [
        {"pattern": np.zeros((3, 3), np.float32)},
        {"curves_mm": np.full((2, 25), np.nan)},
        {"solutions": "many"},
        {"solutions": 0},
        {"seen": np.ones(25)},
    ],
)
def test_a_state_that_a_kernel_could_not_use_is_refused(tracking, change):
    assert_refused(with_track(tracking, **change))


@pytest.mark.parametrize("gap_mm", [np.nan, 2e307])
def test_a_near_wall_that_is_nowhere_in_a_picture_is_refused(tracking, gap_mm):
    near_wall = tracking.watch.track.near_wall
    gaps_mm = near_wall.gap_mm.copy()
    gaps_mm[3] = gap_mm
    assert_refused(with_track(tracking, near_wall=replace(near_wall, gap_mm=gaps_mm)))


@pytest.mark.parametrize(
    ("name", "value"),
    [("pattern", np.nan), ("pattern", 1e38), ("mixtures", np.nan), ("mixtures", 1e307)],
)
def test_nonsense_in_what_only_guides_the_search_does_no_harm(tracking, name, value):
    spoilt = with_track(
        tracking, **{name: np.full_like(getattr(tracking.watch.track, name), value)}
    )
    sound, result = (
        step(Settings(), load_state(dump_state(state)), simulator().frame(1))[1]
        for state in (tracking, spoilt)
    )
    assert result.imt_mm == pytest.approx(sound.imt_mm, abs=0.01)


@pytest.mark.parametrize("table", ["running", "samples", "upstroke", "beats", "waiting"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: np.zeros((*table.shape[:-1], table.shape[-1] + 1)),
        lambda table: table[None],
        lambda table: np.zeros(()),
        lambda table: table.astype(np.float32),
    ],
    ids=["wider", "nested", "scalar", "single precision"],
)
def test_a_history_of_another_form_is_refused(tracking, table, spoil):
    history = replace(tracking.history, **{table: spoil(getattr(tracking.history, table))})
    assert_refused(replace(tracking, history=history))
    assert_refused(State(history=history))


@pytest.mark.parametrize(
    ("table", "empty", "most_rows"),
    [
        ("samples", NO_SAMPLES, SAMPLES_KEPT),
        ("beats", NO_BEATS, BEATS_KEPT),
        ("waiting", NO_BEATS, BEATS_KEPT),
    ],
)
def test_a_history_with_too_many_rows_is_refused(tracking, table, empty, most_rows):
    rows = np.ones((most_rows + 1, empty.shape[1]))
    assert_refused(replace(tracking, history=replace(tracking.history, **{table: rows})))
