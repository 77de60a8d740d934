import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from tests.engine.measurement.exams import all_beats, measure_all, pulse_mm, regular_onsets_s


def wander_mm(kind, count, frame_rate_hz):
    steps, noise = np.random.default_rng(3).normal(size=(2, count))
    if kind == "random walk":
        return 0.3 * np.cumsum(steps) / np.sqrt(frame_rate_hz) + 0.005 * noise
    smooth = gaussian_filter1d(steps, 0.2 * frame_rate_hz)
    return 0.2 * smooth / smooth.std() + 0.005 * noise


@pytest.mark.parametrize("frame_rate_hz", [12, 19, 50])
@pytest.mark.parametrize("kind", ["random walk", "probe pressure"])
def test_a_wandering_diameter_gives_no_beats(kind, frame_rate_hz):
    times_s = np.arange(6000) / frame_rate_hz
    assert all_beats(measure_all(times_s, 8 + wander_mm(kind, 6000, frame_rate_hz))) == []


def test_a_pulse_that_has_gone_does_not_vouch_for_the_wander_after_it():
    times_s = np.arange(0, 120, 1 / 19)
    pulse, wander = pulse_mm(times_s, regular_onsets_s(67, 120)), wander_mm("pressure", 2280, 19)
    beats = all_beats(measure_all(times_s, np.where(times_s < 10, pulse, 6 + wander)))
    assert len(beats) >= 9
    assert beats[-1].time_s < 10


def test_beats_that_waited_are_reported_together_numbered_and_for_good():
    times_s, onsets_s = np.arange(0, 10, 1 / 19), regular_onsets_s(60, 10)
    found = measure_all(times_s, pulse_mm(times_s, onsets_s, shape="sine"))
    first = next(each.beats for each in found if each.beats)
    assert len(first) > 1
    assert first[0].time_s == pytest.approx(onsets_s[1], abs=0.06)
    beats = sorted({beat for each in found for beat in each.beats}, key=lambda beat: beat.time_s)
    assert [beat.number for beat in beats] == list(range(1, 9))


def test_an_odd_first_beat_is_kept_when_a_pulse_follows_it():
    times_s, onsets_s = np.arange(0, 8, 1 / 19), regular_onsets_s(60, 8)
    settling_mm = np.interp(times_s, onsets_s[1:3], (0.2, 0.0))
    diameters_mm = pulse_mm(times_s, onsets_s, shape="sine") + settling_mm
    beats = all_beats(measure_all(times_s, diameters_mm))
    assert beats[0].time_s == pytest.approx(onsets_s[1], abs=0.1)
