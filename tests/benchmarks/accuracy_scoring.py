"""Results held against the truth.

`track_scene` gives a run: a `(Truth, Result)` for each frame. Each `score_*` turns one into a
score: lists of samples by name, mostly one a frame, so that sequences pool by joining their lists.
"""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np
from scipy.ndimage import binary_dilation

from intima_engine import Action, Settings, Tracker
from intima_engine.evaluation import Outline, common_offset_mm, curve_distances, region_overlap
from intima_engine.tracker import BACKWARD_PASS_FRAMES

WRONG_IMT_MM = 0.1
OFF_WALL_MM = 0.5
ENOUGH_COVERAGE = 0.8
SHADOW_EDGE_MM = 1.5
FINDING_FRAMES = 5
BEAT_TOLERANCE_S = 0.12


def track(frames, model="default", points_mm=()):
    """Each frame's result. The paper's model starts from the points and has its backward pass."""
    tracker = Tracker(Settings(model=model))
    if model != "paper":
        return [tracker.process(frame) for frame in frames]
    frames, results = list(frames), []
    turn = min(BACKWARD_PASS_FRAMES, len(frames) - 1)
    for index, frame in enumerate(frames):
        result = tracker.process(frame, [] if index else [Action("points", tuple(points_mm))])
        if index == turn > 0:
            results = tracker.revisit(frames[:turn], results)
        results.append(result)
    return results


def track_scene(simulator, length, model="default"):
    truths = [simulator.truth(index) for index in range(length)]
    points_mm = points_in_wall(truths[0]) if model == "paper" else ()
    return list(zip(truths, track(simulator.frames(length), model, points_mm), strict=True))


def points_in_wall(truth, count=5):
    """What a careful operator would click: halfway between LI and MA, spread along the wall."""
    lines = np.flatnonzero(truth.visible)
    lines = lines[np.linspace(0.03 * len(lines), 0.97 * (len(lines) - 1), count).astype(int)]
    return [(float(truth.x_mm[i]), float(truth.li_mm[i] + truth.ma_mm[i]) / 2) for i in lines]


def claimed(truth, result):
    """The result's valid curves on the truth's lines."""
    return Outline.of(result).at(truth.x_mm)


def imt_error_mm(truth, result):
    """Against the healthy wall under the result's valid stretch; infinite if there is no wall."""
    under = claimed(truth, result).traced & truth.healthy
    true_mm = truth.thickness_mm[under].mean() if under.any() else truth.imt_mm
    return math.inf if true_mm is None else float(result.imt_mm - true_mm)


def is_on_wall(truth, result):
    """False for a number, even a right one, that was taken from some other structure."""
    apart_mm = np.abs(claimed(truth, result).li_mm - truth.li_mm)
    apart_mm = apart_mm[np.isfinite(apart_mm)]
    return bool(len(apart_mm) and np.median(apart_mm) < OFF_WALL_MM)


def is_wrong(truth, result):
    if result.imt_mm is None:
        return False
    return abs(imt_error_mm(truth, result)) > WRONG_IMT_MM or not is_on_wall(truth, result)


def score_wall(run):
    score = defaultdict(list)
    for truth, result in run:
        ours = claimed(truth, result)
        score["has_imt"].append(result.imt_mm is not None)
        score["wrong"].append(is_wrong(truth, result))
        score["false_plaque"].append(bool(result.plaques) and not truth.plaques)
        if truth.visible.any():
            coverage = ours.traced[truth.visible].mean()
            score["coverage"].append(coverage)
            score["measured"].append(result.imt_mm is not None and coverage >= ENOUGH_COVERAGE)
            if (hidden := _well_hidden(truth)).any():
                score["valid_where_hidden"].append(ours.traced[hidden].any())
        if result.imt_mm is not None:
            error_mm = imt_error_mm(truth, result)
            score["imt_mm"].append(result.imt_mm)
            score["imt_bias_mm"].append(error_mm)
            score["imt_error_mm"].append(abs(error_mm))
            if (offset_mm := common_offset_mm(ours, _visible_outline(truth))) is not None:
                score["offset_mm"].append(offset_mm)
        if truth.diameter_mm is not None and math.isfinite(truth.diameter_mm):
            score["has_diameter"].append(result.diameter_mm is not None)
            if result.diameter_mm is not None:
                score["diameter_error_mm"].append(abs(result.diameter_mm - truth.diameter_mm))
    return score


def score_recovery(run, back_s):
    """`back_s` is when the probe has jumped, or is on the skin again. That frame counts as 1."""
    after = [pair for pair in run if pair[0].time_s >= back_s]
    good = [result.imt_mm is not None and not is_wrong(truth, result) for truth, result in after]
    return score_wall(run) | {
        "frames_to_recover": [good.index(True) + 1 if any(good) else math.inf]
    }


def score_beats(run, simulator):
    """The summary on the last frame that has one, and whether each beat ever listed took place."""
    score = score_wall(run)
    onsets_s = simulator.beat_times_s(0, run[-1][0].time_s + 1)
    tolerance_s = BEAT_TOLERANCE_S + 1 / simulator.scene.frame_rate_hz
    beats = {beat.number: beat for _, result in run for beat in result.measurements.beats}
    score["invented_beat"] = [
        not any(
            max(abs(beat.time_s - start_s), abs(beat.time_s + beat.duration_s - end_s))
            < tolerance_s
            for start_s, end_s in pairwise(onsets_s)
        )
        for beat in beats.values()
    ] or [False]
    summaries = [result.measurements for _, result in run if len(result.measurements.beats) > 1]
    score["has_beats"] = [bool(summaries)]
    if summaries and onsets_s:
        last, scene = summaries[-1], simulator.scene
        score["has_distension"] = [last.distension_mm is not None]
        if last.distension_mm is not None:
            error_mm = abs(last.distension_mm - scene.distension_mm)
            score["distension_misfit"] = [error_mm / max(0.03 * scene.distension_mm, 0.02)]
        # From the listed beats, so that a withheld rate escapes no target.
        rate_bpm = 60 / np.mean([beat.duration_s for beat in last.beats])
        score["heart_rate_error_bpm"] = [abs(rate_bpm - scene.heart_rate_bpm)]
        if last.imt_sd_mm is not None:
            score["beat_imt_sd_mm"] = [last.imt_sd_mm]
    return score


def score_plaque(run):
    """Shapes are scored from the frame by which the plaque is due, or on a shorter run's last."""
    score = score_wall(run)
    score["found"] = [
        any(_matching(plaque, result) for _, result in run[:FINDING_FRAMES])
        for plaque in run[0][0].plaques
    ]
    for truth, result in run[min(FINDING_FRAMES, len(run)) - 1 :]:
        _score_plaque_outline(score, truth, result)
        hidden = _well_hidden(truth)
        for plaque in truth.plaques:
            if not (matches := _matching(plaque, result)):
                continue
            sizes_mm = [match.max_thickness_mm for match in matches]
            lines = (truth.x_mm >= plaque.start_mm) & (truth.x_mm <= plaque.end_mm)
            if hidden[lines].any():
                areas_mm2 = [match.area_mm2 for match in matches]
                score["sized_in_shadow"].append(any(v is not None for v in sizes_mm + areas_mm2))
            elif truth.visible[lines].all():
                score["sized"].append(None not in sizes_mm)
                if None not in sizes_mm:
                    error_mm = abs(max(sizes_mm) - plaque.max_thickness_mm)
                    score["thickness_error_mm"].append(error_mm)
    return score


def score_drift(run, span=100):
    early, late = score_plaque(run[:span]), score_plaque(run[-span:])
    before_mm, after_mm = (np.mean(part["distance_mm"] or math.nan) for part in (early, late))
    return late | {"drift_mm": [np.nan_to_num(after_mm - before_mm, nan=math.inf)]}


def _score_plaque_outline(score, truth, result):
    ours, true = Outline.of(result), _visible_outline(truth)
    ours = ours.shifted(-(common_offset_mm(ours, true) or 0.0))
    true = true.only(truth.in_plaque).on_grid()
    if (overlap := region_overlap(ours, true)) is None:
        return
    score["dice"].append(overlap.dice)
    ours = ours.at(true.x_mm)
    both = [
        curve_distances(true.x_mm, ours.li_mm, true.li_mm),
        curve_distances(true.x_mm, ours.ma_mm, true.ma_mm),
    ]
    if None not in both:
        score["distance_mm"].append(np.mean([distances.mean_mm for distances in both]))
        score["hausdorff_mm"].append(max(distances.hausdorff_mm for distances in both))


def _matching(plaque, result):
    return [
        found
        for found in result.plaques
        if found.start_mm < plaque.end_mm and plaque.start_mm < found.end_mm
    ]


def _visible_outline(truth):
    return Outline(truth.x_mm, truth.li_mm, truth.ma_mm).only(truth.visible)


def _well_hidden(truth):
    """A shadow's edge is soft, so only lines well inside it count."""
    edge_lines = math.ceil(SHADOW_EDGE_MM / truth.x_mm[1])
    return ~binary_dilation(truth.visible, iterations=edge_lines)
