import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_engine import Action
from intima_engine.measurement.segment import segment_at
from tests.engine.measurement.exams import (
    ALL_USABLE,
    EVEN_MM,
    X_MM,
    measure_all,
    pulse_mm,
    regular_onsets_s,
)

TIMES_S = np.arange(0, 8, 1 / 19)
PULSE_MM = pulse_mm(TIMES_S, regular_onsets_s(70, 8))


def between(low_mm, high_mm):
    return (low_mm <= X_MM) & (high_mm >= X_MM)


def segments(usable_of, actions=None):
    found = measure_all(TIMES_S, PULSE_MM, lambda i: (X_MM, EVEN_MM, usable_of(i)), actions)
    return [each.segment for each in found]


def test_it_takes_the_middle_of_an_even_wall():
    first = segments(lambda _: ALL_USABLE)[0]
    assert (first.start_mm, first.end_mm, first.measured_fraction) == (14, 24, 1)
    assert first.automatic
    assert first.imt_mm == pytest.approx(0.6)


def test_it_takes_the_stretch_that_is_usable():
    first = segments(lambda _: between(2, 9) | between(22, 36))[0]
    assert (first.start_mm, first.measured_fraction) == (24, 1)


def test_it_prefers_an_even_stretch():
    rough_mm = EVEN_MM + np.where(X_MM < 22, 0.08 * (-1) ** np.arange(len(X_MM)), 0)
    found = measure_all(TIMES_S[:1], PULSE_MM[:1], lambda _: (X_MM, rough_mm, ALL_USABLE))
    assert found[0].segment.start_mm >= 21


def test_it_does_not_wander_while_points_flicker():
    random = np.random.default_rng(0)
    found = segments(lambda _: random.random(len(X_MM)) > 0.05)
    assert len({segment.start_mm for segment in found}) == 1


def test_it_leaves_a_stretch_that_stays_shadowed():
    found = segments(lambda index: ~between(12, 22) if index >= 40 else ALL_USABLE)
    assert (found[42].start_mm, found[42].imt_mm) == (14, None)
    assert found[52].start_mm > 22
    assert found[52] == found[-1]


def test_under_five_millimetres_give_no_number():
    found = segments(lambda _: between(10, 14.5))[-1]
    assert (found.measured_fraction, found.imt_mm, found.max_imt_mm) == (0.45, None, None)


@pytest.mark.parametrize("release", [Action("segment"), Action("automatic")])
def test_it_stays_where_the_operator_puts_it_until_released(release):
    actions = {10: [Action("segment", centre_mm=8.2)], 100: [release]}
    found = segments(lambda _: between(12, 38), actions)
    assert found[99].start_mm == pytest.approx(3.2)
    assert (found[99].automatic, found[99].imt_mm) == (False, None)
    assert (found[100].automatic, found[100].measured_fraction) == (True, 1)


def test_it_cannot_be_put_beyond_the_wall():
    assert segments(lambda _: ALL_USABLE, {0: [Action("segment", centre_mm=99)]})[0].end_mm == 38


@pytest.mark.parametrize("action", [Action("segment", centre_mm=8), Action("points", ((5, 9),))])
def test_an_action_clears_the_beats(action):
    found = measure_all(TIMES_S, PULSE_MM, actions={100: [action]})
    assert found[99].beats
    assert not found[100].beats
    assert min(beat.seq for beat in found[-1].beats) >= 100


@given(st.floats(-12, 40), st.integers(0, 1000))
def test_the_mean_equals_a_fine_integral(start_mm, seed):
    random = np.random.default_rng(seed)
    thickness_mm, usable = random.uniform(0.55, 0.65, len(X_MM)), random.random(len(X_MM)) > 0.1
    found = segment_at(start_mm, True, X_MM, thickness_mm, usable)
    fine_mm = np.linspace(start_mm, start_mm + 10, 5001)
    values_mm = np.interp(fine_mm, X_MM, np.where(usable, thickness_mm, np.nan), np.nan, np.nan)
    assert found.measured_fraction == pytest.approx(np.isfinite(values_mm).mean(), abs=0.005)
    if found.imt_mm is not None:
        assert found.imt_mm == pytest.approx(np.nanmean(values_mm), abs=0.002)
        assert found.imt_mm <= found.max_imt_mm <= thickness_mm.max()
