"""The kernels that read evidence, edges and motion, against slow twins and known walls."""

import numpy as np
import pytest
from scipy.ndimage import convolve1d

from intima_engine import Frame
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import COLUMN_MM, ROW_MM
from intima_engine.echo.receiver import tune
from intima_engine.wall import edges, evidence, motion
from intima_engine.wall.bands import WINDOW_ROW, Bands, read_bands
from intima_engine.wall.fitting import FOLLOW
from intima_engine.wall.near import near_wall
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


def test_the_near_wall_is_the_leading_edge_of_the_last_echo():
    near = near_wall(pulses((4.4, 1.0), (5.0, 0.25)), np.full(20, 4.7), 0.0)
    assert near.seen.all()
    np.testing.assert_allclose(near.depth_mm, 5.0 - SIGMA_MM, atol=0.008)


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
