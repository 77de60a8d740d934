"""Scenes, their timing and truth, and the random draws."""

from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intima_adapters.simulator import FAMILIES, Lesion, Scene, Simulator, change_scene, draw_scene
from intima_adapters.simulator.draws import RESOLVABLE_WIDTHS
from intima_adapters.simulator.scene import LIMITS
from intima_engine import InputError
from tests.needs import PROJECT

TINY = Scene(lines=16, samples=400, sampling_mhz=20, depth_mm=11)
NAMES = [field.name for field in fields(Scene)]


def test_the_default_is_a_sonix_rp():
    geometry = Scene().geometry
    assert (geometry.kind, geometry.lines, geometry.samples) == ("rf", 256, 1560)
    assert (geometry.axial_step_mm, geometry.lateral_step_mm) == pytest.approx((0.01925, 38 / 256))
    assert Simulator().truth(19).time_s == 1


def test_a_frame_depends_only_on_the_seed_and_its_index():
    scene = replace(TINY, timing_jitter=0.3, dropped_fraction=0.2)
    in_order = list(Simulator(scene).frames(6))[5]
    alone = Simulator(scene).frame(5)
    assert (alone.seq, alone.time_s) == (in_order.seq, in_order.time_s)
    assert np.array_equal(alone.data, in_order.data)
    assert not np.array_equal(alone.data, Simulator(replace(scene, seed=1)).frame(5).data)
    assert Simulator(scene).truth(10**9).visible.all()


@pytest.mark.parametrize("rate_hz", [8, 400])
def test_uneven_timing_and_dropped_frames_keep_their_order(rate_hz):
    scene = replace(TINY, frame_rate_hz=rate_hz, timing_jitter=0.45, dropped_fraction=0.25)
    truths = list(map(Simulator(scene).truth, range(151)))
    gaps, intervals_s = np.diff([(truth.seq, truth.time_s) for truth in truths], axis=0).T
    assert gaps.min() == 1
    assert gaps.sum() == pytest.approx(200, abs=3)
    assert intervals_s.min() > 0
    assert np.std(intervals_s * rate_hz - gaps) > 0.2


@pytest.mark.parametrize("tilt_deg", [0, -20])
def test_thickness_and_diameter_are_perpendicular_to_the_wall(tilt_deg):
    scene = Scene(tilt_deg=tilt_deg, imt_mm=0.9, imt_variation=0, distension_mm=0, curvature_mm=0)
    truth = Simulator(scene).truth(0)
    assert truth.imt_mm == pytest.approx(0.9)
    assert np.mean(truth.ma_mm - truth.li_mm) == pytest.approx(
        0.9 / np.cos(np.radians(tilt_deg)), abs=0.002
    )
    assert truth.diameter_mm == pytest.approx(scene.diameter_mm, abs=0.03)


@pytest.mark.parametrize("irregularity", [0, 1])
def test_beats_are_the_minima_of_the_diameter(irregularity):
    scene = replace(TINY, frame_rate_hz=100, irregularity=irregularity, slide_mm=0, sweep_mm=0)
    simulator = Simulator(scene)
    diameters_mm = np.array([simulator.truth(index).diameter_mm for index in range(500)])
    assert np.ptp(diameters_mm) == pytest.approx(scene.distension_mm, rel=0.01)
    inner = diameters_mm[1:-1]
    lowest = (inner < diameters_mm[:-2]) & (inner < diameters_mm[2:])
    minima_s = (1 + np.flatnonzero(lowest & (inner < inner.min() + 0.05))) / 100
    beats_s = simulator.beat_times_s(0.01, 4.98)
    assert beats_s == pytest.approx(minima_s, abs=0.011)
    assert (np.std(np.diff(beats_s)) > 0.05) == bool(irregularity)


def test_an_absent_pulse_has_no_beats():
    assert Simulator(replace(TINY, distension_mm=0)).beat_times_s(0, 10) == []


def test_plaques_have_their_size_move_along_and_stay_out_of_the_imt():
    lesions = (Lesion("dark", 9, 12, 2), Lesion("bright", 27, 14, 4))
    simulator = Simulator(Scene(plaques=lesions, sweep_mm=2))
    truths = [simulator.truth(index) for index in range(0, 150, 10)]
    for truth in truths:
        assert [plaque.max_thickness_mm for plaque in truth.plaques] == pytest.approx(
            [2, 4], abs=0.01
        )
        assert truth.imt_mm == pytest.approx(0.65, abs=0.03)
    large = truths[0].plaques[1]
    assert 0.5 < large.area_mm2 / (large.length_mm * large.max_thickness_mm) < 0.8
    assert np.ptp([truth.plaques[0].start_mm for truth in truths]) > 3.5


@pytest.mark.parametrize("subject", ["tissue", "vein", "cross-section", "air"])
def test_a_scene_without_an_artery_has_no_wall(subject):
    simulator = Simulator(replace(TINY, subject=subject))
    truth = simulator.truth(0)
    assert simulator.frame(0).data.any()
    assert (truth.imt_mm, truth.diameter_mm, truth.plaques) == (None, None, ())
    assert np.isnan(truth.li_mm).all()


def test_a_wall_below_the_picture_is_not_visible():
    assert not Simulator(replace(TINY, depth_mm=40)).truth(0).visible.any()


@pytest.mark.parametrize("wider", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_drawn_scenes_are_what_their_family_promises(family, wider):
    for seed in range(25):
        scene = draw_scene(family, seed, wider=wider)
        truth = Simulator(scene).truth(25)
        if family == "no-artery":
            assert not truth.visible.any()
            continue
        assert truth.visible.mean() > 0.4
        assert np.nanmin(truth.near_mm) > 3
        assert np.nanmax(truth.ma_mm) < scene.geometry.bottom_mm - 2
        assert len(truth.plaques) == len(scene.plaques) >= (family == "plaque")
        resolvable = scene.imt_mm >= RESOLVABLE_WIDTHS * scene.resolution_mm
        assert resolvable == (family != "unresolvable")
    assert scene == draw_scene(family, seed, wider=wider)


def test_the_manual_lists_every_setting():
    manual = (PROJECT / "docs" / "simulator.md").read_text()
    assert [name for name in NAMES if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", [name for name in NAMES if name in LIMITS])
def test_a_setting_at_its_limit_gives_a_frame(name):
    for value in LIMITS[name]:
        scene = replace(TINY, kind="envelope", **{name: value})
        assert np.isfinite(Simulator(scene).frame(1).data).all()


def test_settings_are_read_from_text():
    changes = ["IMT-mm = 1", "vein=Above", "span_mm=[2, 20]", "plaques=[{kind='dark'}]"]
    expected = Scene(imt_mm=1, vein="above", span_mm=(2, 20), plaques=(Lesion("dark"),))
    assert change_scene(Scene(), changes) == expected
    assert change_scene(expected, ["span_mm=off"]) == replace(expected, span_mm=None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("imt=1", "did you mean imt_mm"),
        ("imt_mm", "write name=value"),
        ("imt_mm=nan", "imt_mm is nan"),
        ("imt_mm=0,7", "Expected `float`.*imt_mm"),
        ("kind=doppler", "one of rf, iq, envelope, bmode"),
        ("sampling_mhz=10", "needs 18.2 or more"),
        ("span_mm=[nan, 3]", "span_mm"),
        ("plaques=[{centre=3}]", "did you mean centre_mm"),
        ("plaques=[{thickness_mm=7}]", "thickness_mm is 7"),
        ("plaques=" + "[" * 900, "Expected `array`"),
    ],
)
def test_a_bad_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        change_scene(Scene(), [change])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(NAMES), st.text() | st.floats().map(str) | st.integers().map(str))
def test_any_text_gives_a_scene_or_an_input_error(name, value):
    with suppress(InputError):
        assert isinstance(change_scene(Scene(), [f"{name}={value}"]), Scene)


def test_a_scene_too_large_for_memory_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="the limit is"):
        Simulator(Scene(lines=4096, samples=2000, lateral_step_mm=2))
