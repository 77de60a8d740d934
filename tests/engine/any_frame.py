"""Properties of the step on any frame. `test_bounds` runs them with numba's bounds checks on."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher

from intima_adapters.simulator import Lesion
from intima_engine import Action, Frame, Settings, Tracker, frame, warm_up
from intima_engine.state import dump_state, load_state
from tests.engine.scenes import simulator


def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("intima_engine")]
    kernels = [value for module in modules for value in vars(module).values()]
    return {k.__name__: len(k.signatures) for k in kernels if isinstance(k, Dispatcher)}


@pytest.fixture(scope="module", autouse=True)
def nothing_compiles_after_the_warm_up():
    for model in ("default", "paper"):
        warm_up(Settings(model))
    warm = signatures()
    yield
    assert signatures() == warm


def spread(low, high):
    return st.floats(math.log(low), math.log(high)).map(lambda x: min(max(math.exp(x), low), high))


@st.composite
def sequences(draw):
    """An artery cut, scaled, moved and spoilt at will, so that every kernel meets every edge."""
    kind = draw(st.sampled_from(frame.KINDS))
    exam = simulator(kind=kind, plaques=draw(st.sampled_from([(), (Lesion("calcified", 6, 9),)])))
    window = (
        slice(draw(st.integers(0, 120)) if draw(st.booleans()) else 0, None),
        slice(draw(st.sampled_from([0, 0, 400, 600, 868])), draw(st.sampled_from([900, 900, 690]))),
    )
    if window[1].stop - window[1].start < 32:
        window = window[0], slice(window[1].start, None)
    steps_mm = (
        draw(spread(0.012, 0.04) | spread(0.012, 0.04) | spread(*frame.AXIAL_STEP_RANGE_MM)),
        draw(spread(0.1, 0.5) | spread(0.1, 0.5) | spread(*frame.LATERAL_STEP_RANGE_MM)),
    )
    origin_mm = draw(st.just(0.0) | st.floats(*frame.DEPTH_ORIGIN_RANGE_MM))
    frames = []
    for index in range(3):
        data = np.roll(exam.frame(index).data, draw(st.sampled_from([0, 0, 40, 250])), 1)[window]
        if spoil := draw(st.sampled_from([None] * 6 + [np.nan, np.inf, 3e38, 1e-38])):
            data = data.astype(np.result_type(data, np.float32))
            data[draw(st.integers(0, 7)) :: draw(st.integers(1, 90))] = spoil
        seq, time_s = draw(st.integers(*frame.SEQ_RANGE)), draw(st.floats(*frame.TIME_RANGE_S))
        frames.append(
            Frame.of(data, kind, *steps_mm, depth_origin_mm=origin_mm, seq=seq, time_s=time_s)
        )
    return frames


points = st.lists(
    st.tuples(st.floats(0, 20), st.floats(9, 14)) | st.tuples(*[st.floats(-1000, 1000)] * 2),
    min_size=2,
    max_size=4,
)
actions = st.one_of(
    st.builds(Action, st.just("points"), points),
    st.builds(Action, st.just("outline"), points, points),
    st.builds(Action, st.just("segment"), centre_mm=st.floats(-1000, 1000)),
)


def check(model, frames, first_actions):
    tracker = Tracker(Settings(model))
    for n, one in enumerate(frames):
        result = tracker.process(one, () if n else first_actions)
        tracker.state = load_state(dump_state(tracker.state))
        assert (result.imt_mm is None) == bool(result.reason)
        assert (result.status == "tracking") == (len(result.x_mm) > 0)
        assert len(result.x_mm) == len(result.valid) == len(result.near_mm)
        assert (np.diff(result.x_mm) > 0).all()
        assert (result.li_mm <= result.ma_mm).all()


@settings(max_examples=300)
@given(sequences(), st.just([]) | st.lists(actions, max_size=2))
def test_the_default_model_answers_soundly(frames, first_actions):
    check("default", frames, first_actions)


@settings(max_examples=25)
@given(sequences(), points)
def test_the_paper_model_answers_soundly(frames, marked):
    check("paper", frames[:2], [Action("points", marked)])
