"""The frames obey the physics that the simulator claims, and agree with its truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import hilbert

from intima_adapters.simulator import Jump, Lesion, Lift, Scene, Shadow, Simulator
from intima_adapters.simulator.beam import ADVENTITIA_COUNTS, WIDTH_PER_SIGMA, Beam
from intima_engine.frame import KINDS

SMALL = Scene(lines=64, samples=900, depth_mm=12, diameter_mm=5, muscle_bands=0)
MIRRORS = replace(SMALL, specular=1, tilt_deg=0, curvature_mm=0, media_db=-60, contrast_db=70)
STILL = replace(SMALL, distension_mm=0, drift_mm=0, sweep_mm=0)


def envelope(frame):
    if frame.geometry.kind == "rf":
        return np.abs(hilbert(frame.data - frame.data.mean()))
    return np.abs(frame.data).astype(float)


def along(frame, curve_mm, offsets_mm):
    """The envelope at these distances under a curve: `(lines, offsets)`."""
    depth_mm = np.arange(frame.geometry.samples) * frame.geometry.axial_step_mm
    lines = zip(curve_mm, envelope(frame), strict=True)
    return np.array([np.interp(mm + np.array(offsets_mm), depth_mm, line) for mm, line in lines])


def level_db(values):
    return 10 * np.log10(np.mean(np.square(values, dtype=float)) / ADVENTITIA_COUNTS**2)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_the_spectral_model_equals_summing_each_scatterers_pulse():
    scene = Scene(lines=16, samples=200)
    beam, random = Beam(scene, 0.3, 0.5), np.random.default_rng(0)
    columns, rows = random.integers(25, 55, 30), random.integers(40, 150, 30)
    field = np.zeros((len(beam.x_mm), len(beam.depth_mm)), np.float32)
    np.add.at(field, (columns, rows), strengths := random.normal(size=30))
    along_mm, down_mm = 3 * beam.column_step_mm, 0.1234
    fast = beam.receive(beam.echo(field)[beam.lines_at(along_mm)] * beam.delay(down_mm), 0)

    x_mm = np.arange(scene.lines)[:, None] * scene.lateral_step_mm - along_mm
    z_mm = np.arange(scene.samples) * scene.geometry.axial_step_mm - down_mm
    slow = sum(
        strength
        * np.exp(-0.5 * ((x_mm - x) * WIDTH_PER_SIGMA / scene.beam_mm) ** 2)
        * np.exp(-0.5 * ((z_mm - z) * WIDTH_PER_SIGMA / scene.pulse_mm) ** 2)
        * np.cos(4 * np.pi * (z_mm - z) / scene.wavelength_mm)
        for x, z, strength in zip(beam.x_mm[columns], beam.depth_mm[rows], strengths, strict=True)
    )
    assert correlation(fast, slow) > 0.9999


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("index", [0, 7])
def test_echoes_are_centred_on_the_true_interfaces(kind, index):
    simulator = Simulator(replace(MIRRORS, kind=kind, slide_mm=1, drift_mm=1))
    frame, truth = simulator.frame(index), simulator.truth(index)
    offsets_mm = np.linspace(-0.25, 0.25, 251)
    for curve_mm in (truth.li_mm, truth.near_mm):
        profile = along(frame, curve_mm, offsets_mm).mean(axis=0)
        upper_half = np.maximum(profile - profile.max() / 2, 0)
        assert np.average(offsets_mm, weights=upper_half) == pytest.approx(0, abs=0.003)
    profile = along(frame, truth.ma_mm, offsets_mm).mean(axis=0)
    assert offsets_mm[profile.argmax()] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(("frequency_mhz", "sampling_mhz"), [(4, 20), (12, 40), (9, 62.5)])
def test_the_pulse_has_the_stated_length_and_frequency(frequency_mhz, sampling_mhz):
    scene = replace(MIRRORS, imt_mm=1.4, frequency_mhz=frequency_mhz, sampling_mhz=sampling_mhz)
    simulator = Simulator(replace(scene, samples=round(22 * sampling_mhz)))
    frame, offsets_mm = simulator.frame(0), np.arange(-0.5, 0.5, 0.001)
    profile = along(frame, simulator.truth(0).li_mm, offsets_mm).mean(axis=0)
    assert (profile > profile.max() / 2).sum() * 0.001 == pytest.approx(scene.pulse_mm, rel=0.05)
    power = (np.abs(np.fft.rfft(frame.data)) ** 2).mean(axis=0)
    frequencies_mhz = np.fft.rfftfreq(frame.geometry.samples, 1 / sampling_mhz)
    assert np.average(frequencies_mhz, weights=power) == pytest.approx(frequency_mhz, rel=0.04)


def test_speckle_moves_with_the_tissue_and_blood_decorrelates():
    geometry = STILL.geometry
    jump = Jump(0.01, 4 * geometry.lateral_step_mm, 30 * geometry.axial_step_mm)
    simulator = Simulator(replace(STILL, jumps=(jump,)))
    before, after = simulator.frame(0).data[:-4, :-30], simulator.frame(1).data[4:, 30:]
    assert correlation(before[:, 650:], after[:, 650:]) > 0.98
    assert abs(correlation(before[:, 420:560], after[:, 420:560])) < 0.1
    assert simulator.truth(1).li_mm[4:] == pytest.approx(
        simulator.truth(0).li_mm[:-4] + jump.down_mm
    )


@pytest.mark.parametrize(("contrast_db", "noise_db"), [(25, -70), (70, -25)])
def test_the_lumen_is_rayleigh_at_the_stated_level(contrast_db, noise_db):
    simulator = Simulator(replace(SMALL, contrast_db=contrast_db, noise_db=noise_db))
    lumen = along(simulator.frame(0), simulator.truth(0).li_mm, np.arange(-4, -1, 0.02))
    assert level_db(lumen) == pytest.approx(-25, abs=0.7)
    assert lumen.mean() / lumen.std() == pytest.approx(1.91, abs=0.15)


@pytest.mark.parametrize("tilt_deg", [0, 20])
def test_the_far_wall_is_a_double_line(tilt_deg):
    simulator = Simulator(replace(SMALL, imt_mm=0.8, tilt_deg=tilt_deg))
    offsets_mm = np.array([-1, 0, 0.4, 0.8]) / np.cos(np.radians(tilt_deg))
    layers = along(simulator.frame(0), simulator.truth(0).li_mm, offsets_mm)
    lumen, intima, media, adventitia = map(level_db, layers.T)
    assert lumen + 10 < media < intima - 6
    assert intima < adventitia


@pytest.mark.parametrize(
    "hindrance",
    [
        {"shadows": (Shadow(5, 5),)},
        {"plaques": (Lesion("calcified", 5, 14, 2.5),)},
    ],
)
def test_the_wall_is_dark_where_the_truth_calls_it_hidden(hindrance):
    simulator = Simulator(replace(STILL, **hindrance))
    truth = simulator.truth(0)
    wall = along(simulator.frame(0), truth.ma_mm, [0])
    assert not truth.visible[24:44].any()
    assert level_db(wall[24:44]) < level_db(wall[truth.visible]) - 30


def test_an_artery_that_leaves_the_plane_has_no_lumen_there():
    simulator = Simulator(replace(STILL, span_mm=(-5, 3), tilt_deg=0))
    lumen = along(simulator.frame(0), np.full(64, 9.5), np.arange(-1, 1, 0.05))
    assert level_db(lumen[45:]) > level_db(lumen[:15]) + 15
    truth = simulator.truth(0)
    assert truth.visible[:20].all()
    assert np.isnan(truth.li_mm[45:]).all()


def test_a_reverberation_is_a_ghost_of_the_near_wall():
    simulator = Simulator(replace(STILL, reverberation_db=-15, reverberation_delay_mm=3))
    wall, ghost = along(simulator.frame(0), simulator.truth(0).near_mm, [0, 3]).T
    assert level_db(ghost) - level_db(wall) == pytest.approx(-15, abs=1)


def test_range_side_lobes_flank_the_pulse():
    scene = replace(MIRRORS, side_lobe_db=-20, noise_db=-70)
    simulator = Simulator(scene)
    lobe, peak = along(simulator.frame(0), simulator.truth(0).li_mm, [-2 * scene.pulse_mm, 0]).T
    assert level_db(lobe) - level_db(peak) == pytest.approx(-20, abs=1)


@pytest.mark.parametrize(("vein", "offset_mm"), [("above", -9), ("below", 4.5)])
def test_a_vein_is_a_second_lumen(vein, offset_mm):
    simulator = Simulator(replace(SMALL, vein=vein, depth_mm=16, samples=1300))
    assert level_db(along(simulator.frame(0), simulator.truth(0).li_mm, [offset_mm])) < -30


def test_plaques_differ_in_brightness():
    def body_db(kind):
        simulator = Simulator(replace(STILL, plaques=(Lesion(kind, 5, 20, 3.5),)))
        return level_db(
            along(simulator.frame(0), simulator.truth(0).li_mm, np.arange(0.5, 1.5, 0.05))
        )

    assert body_db("dark") + 4 < body_db("mixed") < body_db("bright")


def test_a_lifted_probe_sees_only_its_lens_and_noise():
    simulator = Simulator(replace(SMALL, lifts=(Lift(0.05, 0.1),)))
    deep_db = [level_db(envelope(frame)[:, 400:]) for frame in simulator.frames(4)]
    assert deep_db[1:3] == pytest.approx([SMALL.noise_db] * 2, abs=1)
    assert min(deep_db[0], deep_db[3]) > -15
    assert [simulator.truth(i).imt_mm is None for i in range(4)] == [False, True, True, False]


def test_the_receiver_offsets_clips_and_steps_its_gain():
    clipped = Simulator(replace(STILL, dc_offset=500, clip_db=0)).frame(0).data
    assert (clipped.min(), clipped.max()) == (500 - ADVENTITIA_COUNTS, 500 + ADVENTITIA_COUNTS)
    before, after = Simulator(replace(STILL, gain_step_db=6, gain_step_s=0.01)).frames(2)
    assert level_db(after.data) - level_db(before.data) == pytest.approx(6, abs=0.05)


def test_the_kinds_show_the_same_picture():
    rf, iq, linear, grey = (Simulator(replace(SMALL, kind=kind)).frame(3) for kind in KINDS)
    assert [f.data.dtype.str for f in (rf, iq, linear, grey)] == ["<i2", "<c8", "<f4", "|u1"]
    assert correlation(envelope(rf)[:, 20:-20], linear.data[:, 20:-20]) > 0.999
    assert np.abs(iq.data) == pytest.approx(linear.data, abs=0.01)
    unclipped = (grey.data > 0) & (grey.data < 255)
    assert correlation(np.log(linear.data[unclipped]), grey.data[unclipped]) > 0.999
