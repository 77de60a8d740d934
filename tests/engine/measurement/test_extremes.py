import numpy as np
import pytest
from scipy.signal import lfilter

from intima_engine.measurement import summarise
from tests.engine.measurement.exams import (
    all_beats,
    bump,
    measure_all,
    pulse_mm,
    regular_onsets_s,
    rise,
)

# Time to the peak of ejection, and the heights of the stored volume and the reflected wave.
ARTERIES = {
    "young, early peak": (0.09, 0.45, 0.05),
    "middle-aged": (0.12, 0.8, 0.3),
    "elderly, late peak": (0.1, 1.3, 0.7),
    "slow upstroke": (0.2, 0.8, 0.2),
}


def carotid_mm(times_s, rate_bpm, artery, phase):
    """Ejection into an elastic reservoir, with a reflection; it spans 6 to 6.6 mm."""
    upstroke_s, stored, reflected = ARTERIES[artery]
    fine_s = np.arange(-5, times_s[-1] + 1, 0.001)
    since_s = (fine_s + phase * 60 / rate_bpm) % (60 / rate_bpm)
    flow = rise(since_s, upstroke_s) * (1 - rise(since_s - upstroke_s, 0.31 - upstroke_s))
    volume = lfilter([1], [1, -np.exp(-0.001 / 0.5)], flow)
    wave = flow + stored * volume / volume.max() + reflected * bump(since_s, 0.22, 0.07)
    settled = wave[fine_s > 0]
    return 6 + 0.6 * (np.interp(times_s, fine_s, wave) - settled.min()) / np.ptp(settled)


def noisy(diameters_mm, sd_mm=0.005):
    return diameters_mm + np.random.default_rng(0).normal(0, sd_mm, len(diameters_mm))


@pytest.mark.parametrize("artery", ARTERIES)
@pytest.mark.parametrize(
    ("frame_rate_hz", "rate_bpm", "lost"), [(12, 62, 0), (12, 86, 0), (19, 74, 0.2)]
)
def test_distension_meets_its_target_between_sparse_frames(artery, frame_rate_hz, rate_bpm, lost):
    times_s = np.arange(0, 12, 1 / frame_rate_hz)
    times_s = times_s[np.random.default_rng(1).random(len(times_s)) >= lost]
    for phase in (0.1, 0.45, 0.8):
        last = measure_all(times_s, noisy(carotid_mm(times_s, rate_bpm, artery, phase)))[-1]
        assert last.distension_mm == pytest.approx(0.6, abs=0.02)


def test_beats_of_unequal_strength_keep_their_own_distension():
    times_s, onsets_s = np.arange(0, 12, 1 / 30), regular_onsets_s(67, 12)
    sizes_mm = np.resize([0.5, 0.6, 0.42], len(onsets_s))
    shares = pulse_mm(times_s, onsets_s, 1.0) - 6
    diameters_mm = 6 + shares * sizes_mm[onsets_s.searchsorted(times_s) - 1]
    beats = all_beats(measure_all(times_s, noisy(diameters_mm)))
    assert len(beats) >= 11
    for beat in beats:
        true_mm = sizes_mm[np.abs(onsets_s - beat.time_s).argmin()]
        assert beat.distension_mm == pytest.approx(true_mm, abs=0.03)


@pytest.mark.parametrize("frame_rate_hz", [19, 50, 200])
def test_the_slowest_pulse_is_measured_though_it_outlasts_the_samples(frame_rate_hz):
    times_s = np.arange(0, 12, 1 / frame_rate_hz)
    last = measure_all(times_s, pulse_mm(times_s, regular_onsets_s(33, 12), shape="peaked"))[-1]
    assert last.distension_mm == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("frame_rate_hz", "rate_bpm"), [(8, 57), (10, 57), (12, 113)])
def test_too_few_frames_give_no_distension_and_a_rate_only_from_four_beats(frame_rate_hz, rate_bpm):
    times_s = np.arange(0, 12, 1 / frame_rate_hz)
    found = measure_all(times_s, noisy(carotid_mm(times_s, rate_bpm, "middle-aged", 0.4)))
    assert all(each.distension_mm is None for each in found)
    assert all((each.heart_rate_bpm is None) == (len(each.beats) < 4) for each in found)
    assert found[-1].heart_rate_bpm == pytest.approx(rate_bpm, abs=2)
    assert found[-1].stable
    assert all(beat.distension_mm is None for beat in all_beats(found))
    assert summarise(all_beats(found)).distension_mm is None


def test_a_review_of_the_same_beats_agrees_while_the_frame_rate_falls():
    times_s = np.concatenate([np.arange(0, 8, 1 / 19), np.arange(8, 18, 1 / 9)])
    found = measure_all(times_s, noisy(carotid_mm(times_s, 57, "middle-aged", 0.4)))
    assert {each.distension_mm is None for each in found if each.beats} == {True, False}
    for live in found:
        again = summarise(live.beats)
        assert again.distension_mm == live.distension_mm
        assert again.heart_rate_bpm == live.heart_rate_bpm
    assert all(beat.distension_mm is None for beat in all_beats(found) if beat.time_s > 8)
