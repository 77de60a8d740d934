import numpy as np
import pytest
from scipy.signal import lfilter

from intima_engine import Action
from tests.engine.measurement.exams import (
    ALL_USABLE,
    EVEN_MM,
    NO_WALL,
    SHAPES,
    X_MM,
    all_beats,
    measure_all,
    pulse_mm,
    regular_onsets_s,
    rise,
)

TIMES_S = np.arange(0, 14, 1 / 19)
ONSETS_S = regular_onsets_s(67, 14)
PULSE_MM = pulse_mm(TIMES_S, ONSETS_S)
CENTRED = {0: [Action("segment", centre_mm=19)]}


def noise_mm(sd_mm, count=None, seed=0):
    return np.random.default_rng(seed).normal(0, sd_mm, count or len(TIMES_S))


def assert_all_real(beats, onsets_s, tolerance_s=0.12):
    for beat in beats:
        index = np.abs(onsets_s - beat.time_s).argmin()
        assert beat.time_s == pytest.approx(onsets_s[index], abs=tolerance_s)
        assert beat.duration_s == pytest.approx(np.diff(onsets_s)[index], abs=tolerance_s)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("frame_rate_hz", "rate_bpm", "distension_mm"),
    [(19, 47, 0.8), (19, 70, 0.5), (19, 93, 0.25), (50, 115, 0.4), (400, 75, 0.6)],
)
def test_rate_and_distension_meet_their_targets(shape, frame_rate_hz, rate_bpm, distension_mm):
    times_s = np.arange(0, 8.5 * 60 / rate_bpm, 1 / frame_rate_hz)
    diameters_mm = pulse_mm(times_s, regular_onsets_s(rate_bpm, 12), distension_mm, shape)
    last = measure_all(times_s, diameters_mm + noise_mm(0.005, len(times_s)))[-1]
    assert len(last.beats) == 6
    assert last.heart_rate_bpm == pytest.approx(rate_bpm, abs=1)
    assert last.distension_mm == pytest.approx(distension_mm, rel=0.03, abs=0.02)
    assert last.min_diameter_mm == pytest.approx(6.0, abs=0.02)
    assert last.stable


@pytest.mark.parametrize("shape", SHAPES)
def test_distension_stays_near_when_every_peak_falls_at_one_place_between_frames(shape):
    for phase in np.linspace(0.4, 0.46, 5):
        onsets_s = regular_onsets_s(60 * 19 / 17, 5, phase)
        last = measure_all(TIMES_S[:80], pulse_mm(TIMES_S[:80], onsets_s, shape=shape))[-1]
        assert last.distension_mm == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("shape", ["run-off", "notched", "shouldered"])
def test_the_rate_is_found_at_eight_frames_a_second(shape):
    times_s = np.arange(0, 14, 1 / 8)
    last = measure_all(times_s, pulse_mm(times_s, ONSETS_S, shape=shape))[-1]
    assert last.heart_rate_bpm == pytest.approx(67, abs=2)


def test_a_weak_pulse_counts_once_it_repeats():
    diameters_mm = pulse_mm(TIMES_S, ONSETS_S, 0.12) + noise_mm(0.005)
    assert measure_all(TIMES_S, diameters_mm)[-1].heart_rate_bpm == pytest.approx(67, abs=2)


def test_noise_breathing_and_uneven_timing_leave_the_beats():
    times_s = TIMES_S + np.random.default_rng(1).uniform(0, 0.03, len(TIMES_S))
    diameters_mm = pulse_mm(times_s, ONSETS_S) + 0.1 * np.sin(1.5 * times_s) + noise_mm(0.02)
    found = measure_all(times_s, diameters_mm)
    assert len(all_beats(found)) >= 13
    assert_all_real(all_beats(found), ONSETS_S, 0.17)
    assert found[-1].distension_mm == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_an_irregular_pulse_gives_just_its_own_beats(seed):
    onsets_s = np.cumsum(np.random.default_rng(seed).uniform(0.4, 1.5, 40)) - 1.6
    diameters_mm = pulse_mm(TIMES_S, onsets_s, shape="run-off") + noise_mm(0.01)
    beats = all_beats(measure_all(TIMES_S, diameters_mm))
    assert_all_real(beats, onsets_s)
    assert len(beats) >= ((onsets_s > 0) & (onsets_s < 14)).sum() - 3


def test_weak_early_beats_are_mostly_followed_and_none_is_invented():
    times_s = np.arange(0, 60, 1 / 19)
    intervals_s = np.random.default_rng(0).uniform(0.4, 1.3, 90)
    onsets_s = np.cumsum(intervals_s)
    since_s = times_s - onsets_s[:, None]
    waves = rise(since_s, 0.12) * np.exp(-np.maximum(since_s - 0.12, 0) / 0.35)
    beats = all_beats(measure_all(times_s, 6 + np.minimum(0.2 + 0.4 * intervals_s, 0.6) @ waves))
    assert all(np.abs(onsets_s - beat.time_s).min() < 0.08 for beat in beats)
    assert len(beats) > 0.85 * (onsets_s < 60).sum()


PULSELESS = {
    "still": lambda times_s, white, rare: 0 * white,
    "noise": lambda times_s, white, rare: 0.02 * white,
    "loud noise": lambda times_s, white, rare: 0.15 * white,
    "wander": lambda times_s, white, rare: lfilter([0.01], [1, -0.87], white),
    "breathing": lambda times_s, white, rare: 0.2 * np.sin(2 * times_s) + 0.02 * white,
    "spikes": lambda times_s, white, rare: 0.4 * rare + 0.02 * white,
    "slips": lambda times_s, white, rare: 0.4 * (np.cumsum(rare) % 2) + 0.02 * white,
}


@pytest.mark.parametrize("frame_rate_hz", [8, 19, 100])
@pytest.mark.parametrize("kind", PULSELESS)
def test_no_pulse_gives_no_beats(kind, frame_rate_hz):
    times_s = np.arange(1500) / frame_rate_hz
    random = np.random.default_rng(2)
    white, rare = random.normal(size=1500), random.random(1500) < 1.5 / frame_rate_hz
    assert all_beats(measure_all(times_s, 6 + PULSELESS[kind](times_s, white, rare))) == []


@pytest.mark.parametrize("jump_mm", [-1.0, -0.4, 0.4, 1.0])
def test_a_jump_is_no_beat(jump_mm):
    for at_s in np.arange(5, 6, 0.1):
        found = measure_all(TIMES_S, PULSE_MM + jump_mm * (at_s < TIMES_S) + noise_mm(0.005))
        assert_all_real(all_beats(found), ONSETS_S)
        assert found[-1].heart_rate_bpm == pytest.approx(67, abs=2)


def test_a_slip_of_the_track_does_not_swell_the_distension():
    for at_s in np.arange(9, 10, 0.1):
        slipped = (at_s < TIMES_S) & (at_s + 0.16 > TIMES_S)
        beats = all_beats(measure_all(TIMES_S, PULSE_MM + 0.9 * slipped))
        assert max(beat.distension_mm for beat in beats) < 0.55
        assert len(beats) >= 10


@pytest.mark.parametrize("gap_s", [0.1, 0.2, 0.4, 0.9])
def test_no_beat_spans_an_upstroke_that_a_gap_hides(gap_s):
    for at_s in np.arange(5, 6, 0.15):
        hidden = (at_s < TIMES_S) & (at_s + gap_s > TIMES_S)
        dropped = measure_all(TIMES_S[~hidden], PULSE_MM[~hidden])
        unseen = measure_all(TIMES_S, np.where(hidden, np.nan, PULSE_MM))
        for found in (dropped, unseen):
            assert_all_real(all_beats(found), ONSETS_S, 0.16)
            assert found[-1].heart_rate_bpm == pytest.approx(67, abs=2)


def test_a_stall_of_a_fast_stream_does_not_flatten_a_peak():
    times_s = np.arange(0, 3, 1 / 200)
    for at_s in ONSETS_S[2] + np.arange(0.03, 0.05, 0.005):
        kept_s = times_s[(times_s < at_s) | (times_s > at_s + 0.22)]
        beats = all_beats(measure_all(kept_s, pulse_mm(kept_s, ONSETS_S, shape="run-off")))
        assert all(beat.distension_mm > 0.47 for beat in beats)


def test_imt_is_taken_at_the_minimum_diameter():
    squeezed_mm = 0.6 - 0.1 * (PULSE_MM - 6) + noise_mm(0.008)
    bump_mm = np.where(np.abs(X_MM - 19) < 1.2, 0.1, 0.0)
    last = measure_all(
        TIMES_S, PULSE_MM, lambda index: (X_MM, squeezed_mm[index] + bump_mm, ALL_USABLE), CENTRED
    )[-1]
    assert last.imt_mm == pytest.approx(0.6 + 0.025, abs=0.006)
    assert last.max_imt_mm == pytest.approx(0.7, abs=0.006)
    assert last.imt_sd_mm < 0.008


@pytest.mark.parametrize("after_mm", [6.0, np.nan], ids=["pulse", "near wall"])
def test_beats_go_when_the_pulse_is_lost(after_mm):
    found = measure_all(TIMES_S, np.where(ONSETS_S[9] > TIMES_S, PULSE_MM, after_mm))
    lost = np.searchsorted(TIMES_S, ONSETS_S[9])
    assert found[lost].stable
    assert not any(each.stable for each in found[lost + 19 :])
    assert all(each.beats == () and each.imt_mm is None for each in found[lost + 38 :])


@pytest.mark.parametrize(("frames", "beats_survive"), [(3, True), (12, False)])
def test_beats_survive_only_a_moment_without_the_wall(frames, beats_survive):
    gone = range(200, 200 + frames)
    wall = (X_MM, EVEN_MM, ALL_USABLE)
    found = measure_all(TIMES_S, PULSE_MM, lambda index: NO_WALL if index in gone else wall)
    assert all(found[index].segment is None and found[index].beats == () for index in gone)
    assert bool(found[gone.stop].beats) == beats_survive
    assert found[-1].beats[-1].number > found[199].beats[-1].number


def test_beats_of_another_wall_are_not_stable_nor_mixed_in():
    moved = TIMES_S > 9
    found = measure_all(
        TIMES_S, PULSE_MM + 1.5 * moved, lambda i: (X_MM, EVEN_MM + 0.3 * moved[i], ALL_USABLE)
    )
    assert found[moved.argmax() - 1].stable
    assert not found[moved.argmax()].stable
    assert found[-1].imt_mm == pytest.approx(0.9)
