import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_engine.evaluation import (
    Outline,
    Reading,
    agree,
    common_offset_mm,
    compare_outlines,
    curve_distances,
)

X_MM = np.linspace(0, 20, 41)


def wall(li_mm=10.0, ma_mm=11.0, slope=0.0, x_mm=X_MM):
    return Outline(x_mm, li_mm + slope * x_mm, ma_mm + slope * x_mm)


def test_an_outline_agrees_with_itself():
    found = compare_outlines(wall(slope=0.2), wall(slope=0.2))
    assert (found.dice, found.specificity, found.covered_fraction) == pytest.approx((1, 1, 1))
    assert (found.hausdorff_mm, found.area_error) == pytest.approx((0, 0))


def test_the_eight_measures_of_a_known_pair():
    found = compare_outlines(wall(10.2, 11.4), wall())
    expected = {
        "sensitivity": 0.8,
        "specificity": 0.9,
        "dice": 1.6 / 2.2,
        "overlap": 0.8 / 1.4,
        "area_error": 0.2,
        "absolute_area_error": 0.2,
        "mean_distance_mm": 0.3,
        "hausdorff_mm": 0.4,
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)


def test_distance_and_thickness_are_perpendicular():
    cosine = 1 / np.hypot(1, 0.4)
    found = compare_outlines(wall(10.1, 11.1, 0.4), wall(slope=0.4))
    assert found.li_mean_mm == pytest.approx(0.1 * cosine, rel=1e-3)
    assert wall(slope=0.4).thickness_mm() == pytest.approx(cosine)


def test_no_figure_depends_on_how_densely_a_curve_was_traced():
    sparse = wall(slope=0.3, x_mm=np.array([0.0, 20.0]))
    ours = Outline(X_MM, 10 + 0.3 * X_MM + 0.1 * np.sin(X_MM), 11 + 0.3 * X_MM)
    assert compare_outlines(ours, sparse) == pytest.approx(compare_outlines(ours, wall(slope=0.3)))


def test_an_unseen_stretch_counts_as_missed_area_but_not_as_distance():
    found = compare_outlines(wall().only(X_MM <= 10), wall())
    assert (found.covered_fraction, found.sensitivity) == pytest.approx((0.5, 0.5), abs=0.005)
    assert found.hausdorff_mm == 0


def test_outlines_that_share_nothing_have_no_figures():
    assert compare_outlines(wall().only(X_MM < 8), wall().only(X_MM > 12)) is None
    assert compare_outlines(wall(x_mm=X_MM[:0]), wall()) is None
    assert common_offset_mm(wall(x_mm=X_MM[:0]), wall()) is None


@given(st.integers(0, 1000))
def test_distances_equal_a_search_of_all_pairs(seed):
    x_mm, fine_mm = np.linspace(0, 5, 101), np.linspace(0, 5, 2001)
    knots_mm = np.random.default_rng(seed).normal(0, 0.4, (2, 6))
    curves_mm = [np.interp(x_mm, np.linspace(0, 5, 6), knots) for knots in knots_mm]
    slow_mm = [
        np.hypot(x_mm[:, None] - fine_mm, a[:, None] - np.interp(fine_mm, x_mm, b)).min(axis=1)
        for a, b in (curves_mm, curves_mm[::-1])
    ]
    expected = (np.mean(slow_mm), np.max(slow_mm))
    assert curve_distances(x_mm, *curves_mm) == pytest.approx(expected, abs=0.002)


def test_eq_25_takes_the_worse_curve_after_averaging_over_frames():
    readings = {0: Reading.traced(wall(10.3, 11.1)), 1: Reading.traced(wall(10.0, 11.3))}
    found = agree(readings, {0: wall(), 1: wall()})
    assert found.sequence_distance_mm("mean") == pytest.approx(0.2)


def test_one_offset_is_taken_off_the_whole_sequence():
    shifts_mm = [-0.08, -0.08, -0.3]
    readings = {i: Reading.traced(wall().shifted(mm)) for i, mm in enumerate(shifts_mm)}
    found = agree(readings, dict.fromkeys(readings, wall()))
    assert found.offset_mm == pytest.approx(-0.08)
    assert found.measure("hausdorff_mm", aligned=True) == pytest.approx([0, 0, 0.22])


def test_frames_without_a_number_are_kept_with_their_reason():
    readings = {
        0: Reading.traced(wall()),
        1: Reading(wall(x_mm=X_MM[:0]), None, "No echo."),
        2: Reading.traced(wall(x_mm=X_MM + 30)),
    }
    found = agree(readings, dict.fromkeys(readings, wall()))
    assert [frame.reason is None for frame in found.frames] == [True, False, False]
    assert found.reasons()["No echo."] == 1


def test_plaque_is_kept_out_of_the_imt_and_can_be_judged_alone():
    bulge_mm = np.where(np.abs(X_MM - 10) <= 3, 2.0, 0.0)
    reference = Outline(X_MM, 10 - bulge_mm, np.full(41, 10.6))
    ours = Outline(X_MM, 10 - bulge_mm / 2, np.full(41, 10.6))
    readings = {0: Reading(ours, 0.6, plaques_mm=((6.5, 13.5),))}
    whole, alone = (agree(readings, {0: reference}, only).frames[0] for only in (False, True))
    assert whole.thicknesses == pytest.approx((0.6,) * 4)
    assert alone.as_traced.sensitivity == pytest.approx(1.6 / 2.6, abs=0.01)
    assert whole.as_traced.sensitivity > 0.7
