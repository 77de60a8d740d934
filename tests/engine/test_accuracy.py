"""The accuracy targets, on a few scenes and on every test file. The benchmark runs many scenes."""

from dataclasses import replace

import numpy as np
import pytest

from intima_adapters.simulator import Jump, Lesion, Lift, Shadow, Simulator, draw_scene
from tests.benchmarks import accuracy_files as files
from tests.benchmarks import accuracy_scoring as scoring
from tests.benchmarks.accuracy_scenes import SUBSETS
from tests.engine.scenes import run, simulator
from tests.needs import shared

WIDE = {"lines": 200, "samples": 1400, "depth_mm": 19.0}


def label(changes):
    return ",".join(changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"imt_mm": 0.35, "frequency_mhz": 10.0},
        {"imt_mm": 1.5, "imt_variation": 0.0},
        {"frequency_mhz": 4.0, "imt_mm": 0.8},
        {"frequency_mhz": 12.0},
        {"tilt_deg": 20.0, "imt_mm": 0.8},
        {"tilt_deg": -20.0, "imt_mm": 0.8, "vein": "above"},
        {"vein": "below"},
        {"sampling_mhz": 20.0, "samples": 700},
        {"sampling_mhz": 125.0, "samples": 4200},
        {"lateral_step_mm": 0.5, "lines": 64},
        {"dc_offset": 4000.0, "clip_db": 2.0},
        {"gain_step_db": 15.0, "gain_step_s": 0.1},
        {"gain_db": -35.0},
        {"intima_db": 3.0},
        {"intima_db": -18.0, "media_db": -22.0},
        {"side_lobe_db": -22.0},
        {"reverberation_db": -15.0},
        {"shadows": (Shadow(12, 7),)},
        {"span_mm": (10.0, 24.0)},
        {"frame_rate_hz": 8.0, "distension_mm": 1.0, "drift_mm": 1.5, "timing_jitter": 0.4},
        {"frame_rate_hz": 400.0, "dropped_fraction": 0.5},
        {"kind": "iq"},
        {"kind": "envelope"},
        {"kind": "bmode"},
    ],
    ids=label,
)
def test_a_healthy_wall_is_measured_in_every_frame(changes):
    score = scoring.score_wall(scoring.track_scene(simulator(**WIDE | changes), 6))
    assert all(score["measured"])
    assert max(score["imt_error_mm"]) < 0.03
    assert max(score["diameter_error_mm"]) < 0.2
    assert not any(score["false_plaque"] + score["valid_where_hidden"])


@pytest.mark.parametrize(
    "changes",
    [
        *({"subject": subject} for subject in ("air", "tissue", "vein")),
        {"subject": "vein", "side_lobe_db": -24.0},
        {"subject": "cross-section", "tilt_deg": 0.0, "diameter_mm": 8.5},
        {"imt_mm": 0.2, "frequency_mhz": 4.0},
    ],
    ids=label,
)
def test_without_a_wall_to_resolve_there_is_a_reason_and_no_number(changes):
    for result in run(simulator(**WIDE | changes).frames(4)):
        assert (result.status, result.imt_mm, bool(result.reason)) == ("searching", None, True)


def test_noise_and_zeros_give_no_number():
    for frames in files.empty_sequences(3):
        assert {result.status for result in run(frames)} == {"searching"}


@pytest.mark.parametrize("rate_hz", [8.0, 400.0])
@pytest.mark.parametrize("lifted", [0, 12])
def test_the_wall_is_measured_again_after_a_jump_or_a_lift(rate_hz, lifted):
    at_s = 3.5 / rate_hz
    events = {"jumps": (Jump(at_s, 3, 2.5),), "lifts": (Lift(at_s, lifted / rate_hz),)}
    exam = simulator(**WIDE, frame_rate_hz=rate_hz, **events)
    score = scoring.score_recovery(scoring.track_scene(exam, lifted + 10), at_s + lifted / rate_hz)
    assert score["frames_to_recover"][0] <= 5
    assert not any(score["wrong"])


def assert_plaque_targets(score):
    assert all(score["found"])
    assert np.mean(score["dice"]) >= 0.93
    assert max(score["distance_mm"]) <= 0.12
    assert max(score["hausdorff_mm"]) <= 0.6
    assert max(score["thickness_error_mm"], default=0) <= 0.12
    assert not any(score["wrong"] + score["sized_in_shadow"] + score["valid_where_hidden"])


@pytest.mark.parametrize(
    "plaques",
    [
        *((Lesion(kind, 15, 13, 3.0),) for kind in ("dark", "bright", "mixed", "calcified")),
        (Lesion("bright", 1, 14, 2.5),),
        (Lesion("mixed", 7, 9, 1.6), Lesion("dark", 22, 11, 4.0)),
    ],
    ids=lambda plaques: ",".join(plaque.kind for plaque in plaques),
)
def test_a_plaque_is_found_outlined_and_kept_out_of_the_imt(plaques):
    exam = simulator(**WIDE, plaques=plaques, sweep_mm=2.0)
    score = scoring.score_plaque(scoring.track_scene(exam, 8))
    assert_plaque_targets(score)
    assert max(score["imt_error_mm"]) < 0.03
    assert all(score["sized"])


def test_a_plaque_as_dark_as_blood_is_outlined_on_its_bright_cap():
    exam = simulator(**WIDE, kind="bmode")
    frame, li_mm = exam.frame(0), exam.truth(0).li_mm
    data, step_mm = frame.data.copy(), frame.geometry.axial_step_mm
    for line in range(65, 135):
        intima = round(li_mm[line] / step_mm)
        lift = round(1.5 * np.sin(np.pi * (line - 65) / 70) ** 2 / step_mm)
        # The intima's echo and the blood over it change places.
        rows = slice(intima - 14 - lift, intima + 10)
        data[line, rows] = np.roll(data[line, rows], -lift)
    [result] = run([replace(frame, data=data)])
    assert [plaque.max_thickness_mm for plaque in result.plaques] == [pytest.approx(2.15, abs=0.15)]


@pytest.mark.parametrize("before_mm", [4.9, 7.7])
def test_a_near_wall_that_jumps_is_found_again_with_no_wrong_diameter(before_mm):
    before, after = (simulator(**WIDE, diameter_mm=mm) for mm in (before_mm, 6.2))
    results = run([*before.frames(3), *map(after.frame, range(3, 25))])
    assert results[-1].diameter_mm
    for index, result in enumerate(results[3:], start=3):
        assert result.diameter_mm in (None, pytest.approx(after.truth(index).diameter_mm, abs=0.1))


@pytest.mark.parametrize("seed", [53108, 53115], ids=["at the edge", "up in a reverberation"])
def test_hard_plaques_are_found(seed):
    exam = Simulator(draw_scene("plaque", seed, wider=True))
    assert all(scoring.score_plaque(scoring.track_scene(exam, 3))["found"])


def test_the_near_wall_is_no_cap():
    exam = Simulator(draw_scene("plaque", 70044, wider=True))
    assert_plaque_targets(scoring.score_plaque(scoring.track_scene(exam, 6)))


def test_a_plaque_that_slides_into_view_is_noticed():
    exam = simulator(lines=400, plaques=(Lesion("mixed", 42, 13, 3.0),), tilt_deg=0.0)
    geometry = replace(exam.geometry, lines=200)
    frames = (
        replace(frame, data=frame.data[3 * n : 3 * n + 200], geometry=geometry)
        for n, frame in enumerate(exam.frames(60))
    )
    results = run(frames)
    assert not results[0].plaques
    assert [plaque.max_thickness_mm for plaque in results[-1].plaques] == [
        pytest.approx(3, abs=0.12)
    ]
    assert max(abs(result.imt_mm - 0.65) for result in results) < 0.06


@pytest.mark.parametrize(
    ("family", "seed"), [("healthy", 74), ("healthy", 185), ("no-artery", 315)]
)
def test_scenes_that_once_fooled_the_search(family, seed):
    score = scoring.score_wall(scoring.track_scene(Simulator(draw_scene(family, seed)), 3))
    assert score["has_imt"] == [family == "healthy"] * 3
    assert not any(score["wrong"])


HARD_WALLS = {
    "intima as bright as the adventitia": 50142,
    "the same, with a side lobe": 50822,
    "faint intima on a thick wall": 50476,
    "vein close beneath": 50847,
    "near wall with a faint intima": 50061,
    "near wall with a ghost under it": 50718,
    "near wall with a fascia over it": 50351,
}


@pytest.mark.parametrize("seed", HARD_WALLS.values(), ids=HARD_WALLS)
def test_hard_walls_are_measured(seed):
    exam = Simulator(draw_scene("healthy", seed, wider=True))
    score = scoring.score_wall(scoring.track_scene(exam, 2))
    assert all(score["measured"] + score["has_diameter"])
    assert max(score["imt_error_mm"]) < 0.05
    assert max(score["diameter_error_mm"]) < 0.2


LOOKALIKES = {
    "noise over a vein's floor": ("no-artery", 30073),
    "muscle band": ("no-artery", 50039),
    "side lobe over a vein's floor": ("no-artery", 52139),
    "bright vein floor over an artery": ("unresolvable", 52079),
    "vein floor on a muscle band": ("unresolvable", 50414),
    "skirt of a single echo": ("unresolvable", 50422),
}


@pytest.mark.parametrize(("family", "seed"), LOOKALIKES.values(), ids=LOOKALIKES)
def test_a_lookalike_is_no_double_line(family, seed):
    frames = Simulator(draw_scene(family, seed, wider=True)).frames(10)
    assert {result.status for result in run(frames)} == {"searching"}


def test_a_vein_floor_with_a_seeming_plaque_loses_to_the_artery_over_it():
    exam = Simulator(SUBSETS["lookalike"].scene(1005, False))
    score = scoring.score_wall(scoring.track_scene(exam, 2))
    assert all(score["has_imt"])
    assert not any(score["wrong"] + score["false_plaque"])


@pytest.mark.parametrize("name", files.HEALTHY_FILES)
def test_other_simulators_healthy_walls(name):
    shared(f"simulated/{name}")
    score = scoring.score_wall(files.run_file(f"simulated/{name}"))
    assert all(score["measured"])
    assert max(score["imt_error_mm"]) <= 0.03
    assert not any(score["false_plaque"])


def test_another_simulators_plaque():
    shared("simulated/plaque.npz")
    assert_plaque_targets(scoring.score_plaque(files.run_file("simulated/plaque.npz")))


def test_real_pictures_agree_with_their_references():
    shared("real")
    scores = [*map(files.score_traced, files.TRACED), *map(files.score_screen, files.SCREENS)]
    assert all(all(score["has_imt"] + score["on_wall"]) for score in scores)
    assert not any(any(score["plaque"]) for score in scores)
    assert np.mean([score["imt_error_mm"][0] for score in scores]) <= 0.09
    assert np.std(scores[files.TRACED.index(files.CINE)]["imt_mm"]) <= 0.04


CLARIUS = "real/clarius/carotid_env.raw"
TWO_LAYERS = 7
"""The Clarius check point where the adventitia has two bright layers."""


@pytest.mark.parametrize("name", files.CHECK_POINTS)
def test_real_frames_are_outlined_on_the_double_line(name):
    shared(name)
    score = files.score_check_points(name)
    apart_mm = list(score["apart_mm"])
    if name == CLARIUS:
        assert apart_mm.pop(TWO_LAYERS) <= 0.25
    assert max(apart_mm) <= 0.2
    assert np.median(score["apart_mm"]) <= 0.1
    assert score["coverage"][0] >= 0.8


@pytest.mark.xfail(reason="MA takes the deeper, brighter layer, 0.21 mm off", strict=True)
def test_ma_lies_on_the_first_of_two_bright_layers():
    shared(CLARIUS)
    assert files.score_check_points(CLARIUS)["apart_mm"][TWO_LAYERS] <= 0.2


def test_a_real_near_wall_that_is_one_thick_band_gives_a_smooth_pulse():
    shared(files.CINE)
    diameters_mm = np.array([result.diameter_mm for result in files.track_file(files.CINE)], float)
    assert 0.3 < np.ptp(diameters_mm) < 0.6
    assert np.median(np.abs(np.diff(diameters_mm, 2))) < 0.04


def test_a_real_near_wall_is_measured_from_its_faint_intima():
    shared("real/traced-1.npz")
    [result] = files.track_file("real/traced-1.npz")
    # Model-labelled. The adventitia's echo ends at 11.3 mm.
    assert np.interp(8.0, result.x_mm, result.near_mm) == pytest.approx(11.75, abs=0.2)


@pytest.mark.parametrize("gain", [0.6, 1.4, 1.9])
def test_a_real_muscle_is_no_lumen_at_any_gain(gain):
    shared("sonix/transverse-neck.bpr")
    with files.opened("sonix/transverse-neck.bpr") as sequence:
        for frame in sequence:
            changed = replace(frame, data=(frame.data[::-1] * gain).clip(0, 255))
            assert run([changed])[0].imt_mm is None


@pytest.mark.parametrize("name", files.SCREENS)
def test_a_dim_real_picture_beside_white_text_is_measured_alike(name):
    shared(name)
    with files.opened(name) as sequence:
        [frame] = sequence
    dim = frame.data // 2
    dim[5:25, 5:15] = 255
    bright, dimmed = run([frame])[0], run([replace(frame, data=dim)])[0]
    assert dimmed.imt_mm == pytest.approx(bright.imt_mm, abs=0.04)


@pytest.mark.parametrize("name", files.NO_ARTERY)
def test_real_files_without_an_artery_give_no_number(name):
    shared(name)
    assert {result.status for result in files.track_file(name)} == {"searching"}
