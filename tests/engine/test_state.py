from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_engine import Action, Frame, InputError, Settings, State, Tracker, step
from intima_engine.state import MAX_STATE_BYTES, dump_state, load_state
from tests.engine.scenes import numbers, run, simulator


@pytest.fixture(scope="module")
def tracking():
    return step(Settings(), State(), simulator().frame(0))[0]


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
    ],
)
def test_a_state_that_a_kernel_could_not_use_is_refused(tracking, change):
    watch = replace(tracking.watch, track=replace(tracking.watch.track, **change))
    with pytest.raises(InputError, match="damaged"):
        load_state(dump_state(replace(tracking, watch=watch)))
