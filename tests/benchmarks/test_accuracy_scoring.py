"""The accuracy benchmark passes right answers and fails wrong ones."""

import math
from dataclasses import replace

import numpy as np
import pytest

from intima_adapters.simulator import Lesion, Scene, Shadow, Simulator
from intima_engine import Beat, Measurements, Result
from intima_engine.measurement import summarise
from tests.benchmarks import accuracy_figures as figures
from tests.benchmarks import accuracy_scoring as scoring

LEADING_EDGE_MM = -0.08


def perfect(truth):
    curves = truth.x_mm, truth.li_mm + LEADING_EDGE_MM, truth.ma_mm + LEADING_EDGE_MM
    return Result(
        *(truth.seq, truth.time_s, "tracking", None, *curves, truth.visible),
        imt_mm=truth.imt_mm,
        diameter_mm=truth.diameter_mm,
        plaques=truth.plaques,
    )


def silent(result):
    return Result(result.seq, result.time_s, "searching")


def run_of(scene, spoil=lambda result: result, length=6):
    return [(truth, spoil(perfect(truth))) for truth in map(Simulator(scene).truth, range(length))]


def missed(shown, score):
    return {figure.sample for figure in shown if figure.met([score]) is False}


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda r: r, set()),
        (lambda r: replace(r, imt_mm=r.imt_mm + 0.02), {"imt_error_mm"}),
        (lambda r: replace(r, imt_mm=r.imt_mm - 0.11), {"imt_error_mm", "wrong"}),
        (lambda r: replace(r, li_mm=r.li_mm - 6, ma_mm=r.ma_mm - 6), {"wrong"}),
        (lambda r: replace(r, valid=r.valid & (r.x_mm > 9)), {"measured"}),
        (silent, {"imt_error_mm", "measured"}),
    ],
)
def test_healthy_targets(spoil, expected):
    score = scoring.score_wall(run_of(Scene(imt_variation=0, shadows=(Shadow(),)), spoil))
    assert missed(figures.HEALTHY, score) == expected


def test_the_common_offset_and_claims_in_a_shadow_are_reported():
    scene = Scene(shadows=(Shadow(),))
    score = scoring.score_wall(run_of(scene))
    assert figures.OFFSET.value([score]) == pytest.approx(LEADING_EDGE_MM)
    assert not any(score["valid_where_hidden"])
    bold = run_of(scene, lambda result: replace(result, valid=np.ones_like(result.valid)))
    assert all(scoring.score_wall(bold)["valid_where_hidden"])


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda r: r, set()),
        (lambda r: replace(r, plaques=()), {"found", "thickness_error_mm"}),
        (
            lambda r: replace(r, li_mm=r.ma_mm - 0.65),
            {"dice", "distance_mm", "hausdorff_mm"},
        ),
    ],
)
def test_plaque_targets(spoil, expected):
    score = scoring.score_plaque(run_of(Scene(plaques=(Lesion(),)), spoil))
    assert missed(figures.PLAQUE, score) == expected


@pytest.mark.parametrize(("first_seq", "frames"), [(0, 1), (4, 3), (99, math.inf)])
def test_recovery_counts_from_the_first_frame_back(first_seq, frames):
    run = run_of(Scene(), lambda result: result if result.seq >= first_seq else silent(result))
    assert scoring.score_recovery(run, back_s=0.1)["frames_to_recover"] == [frames]


@pytest.mark.parametrize(
    ("late_s", "distension_mm", "expected"),
    [
        (0, 0.5, set()),
        (0.4, 0.5, {"invented_beat"}),
        (0, 0.53, {"distension_misfit"}),
        (0, None, {"has_distension", "distension_misfit"}),
    ],
)
def test_beat_targets(late_s, distension_mm, expected):
    simulator = Simulator()
    beats = [
        Beat(number, 0, time_s + late_s, 60 / 66, 0.65, 0.7, 6.2, distension_mm)
        for number, time_s in enumerate(simulator.beat_times_s(0, 2)[:2])
    ]
    run = run_of(simulator.scene, lambda r: replace(r, measurements=summarise(beats)), length=45)
    assert missed(figures.BEATS, scoring.score_beats(run, simulator)) == expected


def test_any_beat_without_a_pulse_is_invented():
    scene = Scene(distension_mm=0)
    invented = Measurements(beats=(Beat(1, 0, 0.1, 0.9, None, None, 6.2, 0.1),))
    run = run_of(scene, lambda result: replace(result, measurements=invented))
    assert scoring.score_beats(run, Simulator(scene))["invented_beat"] == [True]
