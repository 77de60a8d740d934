"""The kernels that read evidence, edges and motion, against slow twins and known walls."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import convolve1d

from intima_engine import Frame
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import COLUMN_MM, ROW_MM
from intima_engine.echo.receiver import tune
from intima_engine.wall.fit import edges, evidence
from intima_engine.wall.fit.bands import WINDOW_ROW, Bands, read_bands
from intima_engine.wall.fit.fitting import FOLLOW
from intima_engine.wall.matching import misfits
from intima_engine.wall.search.profile import double_line_mm
from intima_engine.wall.tracking import motion
from intima_engine.wall.tracking.near import NO_PATTERN, near_wall
from tests.engine.scenes import simulator

SIGMA_MM = 0.09


def echoes_of(frame):
    return Echoes(frame, tune(frame))


def pulses(*echoes):
    """Twenty columns of Gaussian echoes, each a depth and an amplitude, over a lumen at -40 dB."""
    depth_mm = np.arange(800) * 0.02
    line = 0.01 + sum(a * np.exp(-(((depth_mm - z) / SIGMA_MM) ** 2) / 2) for z, a in echoes)
    return echoes_of(Frame.of(np.tile(line, (100, 1)), "envelope", 0.02, 0.15))


def test_window_costs_are_the_sum_of_their_terms():
    random = np.random.default_rng(0)
    levels = random.uniform(-60, 5, (2, 6, 64)).astype(np.float32)
    tissue = random.normal(size=levels.shape).astype(np.float32)
    predicted_mm = random.uniform(0.8, 1.4, (2, 6))
    fast = evidence.window_costs(
        Bands(levels, np.zeros((2, 6)), 0.0, False), tissue, predicted_mm, 1.0
    )

    calm = convolve1d(levels, [0.25, 0.5, 0.25], axis=1, mode="nearest")
    for (curve, column, n), cost in np.ndenumerate(fast):
        row, line = WINDOW_ROW[curve] + n, calm[curve, column]
        away = (row * ROW_MM - predicted_mm[curve, column]) / evidence.TEMPORAL_SD_MM
        slow = tissue[curve, column, row] + min(away**2 / 2, evidence.TEMPORAL_MOST_NATS)
        if curve == 0:
            lumen = max(line[row - 14 : row - 2 : 2].mean(), line[row - 5 : row - 3].mean())
            rise = max(line[row + 1 : row + 4].mean() - lumen, 0)
            slow -= evidence.LI_EDGE_NATS * rise / (rise + evidence.HALF_CONVINCED_DB)
            ahead = line[np.minimum(np.arange(row + 6, row + 18, 2), 63)].max()
            excess = ahead - line[row + 1 : row + 4].max() - evidence.SIDE_LOBE_DB
            slow += evidence.LI_EDGE_NATS * np.clip(excess / 5, 0, 0.6)
        else:
            bright = 10 ** (line * evidence.BRIGHTNESS_POWER[False] / 20)
            rise = max(bright[row + 1 : row + 4].mean() - bright[row - 4 : row - 1].mean(), 0)
            slow -= evidence.MA_EDGE_NATS * rise / (0.75 * bright.max() + 0.25)
        assert cost == pytest.approx(slow, abs=1e-4)


def test_profiles_are_aligned_on_the_curve_then_averaged_along_it():
    random = np.random.default_rng(0)
    amplitude, rows = random.random((9, 64), np.float32), random.uniform(5, 60, 9)
    around = np.arange(-edges.CENTRE, edges.CENTRE + 1)
    aligned = [
        np.interp(row + around, np.arange(64), a) for row, a in zip(rows, amplitude, strict=True)
    ]
    slow = convolve1d(aligned, np.array([1, 2, 3, 2, 1]) / 9, axis=0, mode="nearest")
    np.testing.assert_allclose(edges.profiles(amplitude, rows), slow, atol=1e-6)


@pytest.mark.parametrize("li_mm", [10.0, 10.013, 10.027])
def test_edges_lie_one_sigma_before_gaussian_echoes_whatever_their_strength(li_mm):
    guides_mm = np.array([[9.85], [10.65]]) + np.zeros(20)
    bands = read_bands(pulses((li_mm, 0.2), (10.8, 1.0)), guides_mm, FOLLOW.window)
    found_mm, layers = edges.leading_edges(bands, guides_mm)
    np.testing.assert_allclose(found_mm[:, 10], [li_mm - SIGMA_MM, 10.8 - SIGMA_MM], atol=0.01)
    assert np.diff(found_mm[:, 10]) == pytest.approx(10.8 - li_mm, abs=0.002)
    levels_db = (
        layers.lumen_db[10],
        layers.intima_db[10],
        layers.media_db[10],
        layers.adventitia_db[10],
    )
    np.testing.assert_allclose(levels_db, [-40, -13.6, -40, 0], atol=0.6)
    assert layers.pause[10] == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize("moved_mm", [-0.8, -0.3, 0.0, 0.6])
def test_the_near_wall_stays_the_last_echo_when_its_adventitia_moves_onto_it(moved_mm):
    guide_mm = np.full(20, 4.8)
    *_, pattern = near_wall(pulses((4.4, 1.0), (5.0, 0.25)), guide_mm, NO_PATTERN, 0.0)
    moved = pulses((4.4 + moved_mm, 1.0), (5.0 + moved_mm, 0.25))
    near_mm, seen, _ = near_wall(moved, guide_mm, pattern, 0.0)
    assert seen.all()
    np.testing.assert_allclose(near_mm, 5.0 + moved_mm - SIGMA_MM, atol=0.008)


def test_misfits_are_mean_squared_differences():
    random = np.random.default_rng(0)
    levels, pattern = random.random((3, 50), np.float32), random.random(12, np.float32)
    slow = np.square(sliding_window_view(levels, 12, axis=1) - pattern).mean(axis=2)
    np.testing.assert_allclose(misfits(levels, pattern), slow, rtol=1e-5)


@pytest.mark.parametrize("floor_mm", [9.6, 10.9])
@pytest.mark.parametrize("intima", [0.1, 1.0, 1.4])
def test_the_profile_finds_the_double_line_from_either_and_under_a_side_lobe(floor_mm, intima):
    echoes = pulses((9.3, 0.06 * intima), (9.7, intima), (11.0, 1.0))
    lines_mm = double_line_mm(echoes, np.full(20, floor_mm), np.ones(20, bool))
    np.testing.assert_allclose(lines_mm[:, 10], np.array([9.7, 11.0]) - SIGMA_MM, atol=0.08)


@pytest.mark.parametrize(("lines", "samples"), [(0, 0), (2, 30), (-7, -41), (11, 9)])
def test_a_known_move_is_measured_both_ways(lines, samples):
    exam = simulator(lines=200, tilt_deg=0.0, curvature_mm=0.0)
    whole = exam.frame(0).data
    before, after = (
        echoes_of(Frame.of(data[20:180], "rf", 0.01925, 0.15))
        for data in (whole, np.roll(whole, (lines, samples), (0, 1)))
    )
    curves_mm, seen = np.array([[12.0], [12.65]]) + np.zeros(32), np.ones(32, bool)
    pattern = motion.pattern_about(read_bands(before, curves_mm, FOLLOW.window), curves_mm)
    down_mm, match = motion.axial_motion_mm(after, curves_mm[1], pattern, seen)
    assert match > 0.9
    np.testing.assert_allclose(down_mm, samples * 0.01925, atol=1.5 * ROW_MM)

    curves_mm += down_mm
    moved = motion.pattern_about(read_bands(after, curves_mm, FOLLOW.window), curves_mm)
    along_mm = motion.lateral_motion(pattern, moved, seen) * COLUMN_MM
    assert along_mm == pytest.approx(lines * 0.15, abs=0.15)
