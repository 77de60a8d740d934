import subprocess
import sys
from dataclasses import astuple, replace
from operator import attrgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.simulator import Scene, Simulator
from intima_engine import Tracker
from intima_engine.measurement import History, measure
from tests.engine.measurement.exams import ALL_USABLE, EVEN_MM, X_MM, pulse_mm, regular_onsets_s

WALL = (X_MM, EVEN_MM, ALL_USABLE)
DIAMETERS_MM = pulse_mm(np.arange(300) * 0.05, regular_onsets_s(70, 15)).tolist()


def run(first_seq=0, first_time_s=0.0):
    history = History()
    for index, diameter_mm in enumerate(DIAMETERS_MM):
        history = History(*astuple(history))
        for array in attrgetter(*History.__slots__)(history):
            array.flags.writeable = False
        labels = (first_seq + index, 0.05, first_time_s + index * 0.05)
        history, measurements = measure(history, *labels, *WALL, diameter_mm, ())
    return history, measurements


def test_the_history_stays_small_and_is_never_written_to():
    history, measurements = run()
    assert len(measurements.beats) == 6
    assert sum(array.nbytes for array in astuple(history)) < 7000


def test_seq_and_time_only_label_beats():
    first_seq = 2**63 - 1000
    plain, late = run()[1], run(first_seq, 1.8e9)[1]
    assert replace(plain, beats=()) == replace(late, beats=())
    assert [beat.seq - first_seq for beat in late.beats] == [beat.seq for beat in plain.beats]


ELAPSED_S = st.sampled_from([0.0, 1e-6, 0.0025, 0.02, 0.05, 0.05, 0.05, 0.125, 0.26, 1e12])
DIAMETER_MM = st.sampled_from([None, np.nan, 6.0, 6.0, 6.1, 6.25, 6.5]) | st.floats(5.5, 7)


@given(st.lists(st.tuples(ELAPSED_S, DIAMETER_MM), min_size=30, max_size=120))
def test_any_timing_and_diameters_give_sane_beats(frames):
    history = History()
    for seq, (elapsed_s, diameter_mm) in enumerate(frames):
        history, measurements = measure(history, seq, elapsed_s, 0.0, *WALL, diameter_mm, ())
        assert measurements.segment.imt_mm == pytest.approx(0.6)
        assert all(0.25 < beat.duration_s < 2 for beat in measurements.beats)


def test_measuring_needs_no_numba():
    code = "import sys, intima_engine.measurement; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_simulated_neck_meets_the_targets_from_its_frames():
    scene = Scene(lines=128, samples=900, depth_mm=11, heart_rate_bpm=74, irregularity=0, seed=3)
    tracker = Tracker()
    last = [tracker.process(frame) for frame in Simulator(scene).frames(150)][-1].measurements
    assert last.stable
    assert last.min_diameter_mm == pytest.approx(scene.diameter_mm, abs=0.2)
    assert last.distension_mm == pytest.approx(scene.distension_mm, abs=0.02)
    assert last.heart_rate_bpm == pytest.approx(74, abs=2)
    assert last.imt_sd_mm <= 0.01
