"""The accuracy subsets that run on drawn scenes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from intima_adapters.simulator import Shadow, Simulator, draw_scene
from intima_adapters.simulator.draws import EVENT_FRAME, LIFT_FRAMES, RESOLVABLE_WIDTHS
from intima_engine import Tracker
from tests.benchmarks import accuracy_figures as figures
from tests.benchmarks import accuracy_scoring as scoring

FRAMES = 20
PAPER_FRAMES = 3
BEATS = 8
DRIFT_FRAMES = 1000


@dataclass(frozen=True)
class Subset:
    title: str
    family: str
    figures: tuple
    score: Callable
    """Of a simulator and a model's name."""
    alter: Callable = lambda scene: scene
    share: float = 1.0
    """Of the sequences asked for; less for those that are long."""
    paper_share: float = 0.0

    def scene(self, seed, wider=False):
        return self.alter(draw_scene(self.family, seed, wider=wider))

    def seeds(self, first, count, model="default"):
        share = self.paper_share if model == "paper" else self.share
        return range(first, first + math.ceil(count * share))


def score_seed(name, seed, wider=False, model="default"):
    subset = SUBSETS[name]
    return dict(subset.score(Simulator(subset.scene(seed, wider)), model))


def _short_run(simulator, model):
    return scoring.track_scene(simulator, PAPER_FRAMES if model == "paper" else FRAMES, model)


def _wall(simulator, model):
    return scoring.score_wall(_short_run(simulator, model))


def _plaque(simulator, model):
    return scoring.score_plaque(_short_run(simulator, model))


def _recovery(simulator, model):
    scene = simulator.scene
    back_s = scene.jumps[0].at_s + sum(lift.duration_s for lift in scene.lifts)
    length = EVENT_FRAME + LIFT_FRAMES * len(scene.lifts) + 14
    return scoring.score_recovery(scoring.track_scene(simulator, length, model), back_s)


def _beats(simulator, model):
    scene = simulator.scene
    kept_hz = scene.frame_rate_hz * (1 - scene.dropped_fraction)
    length = round(BEATS * 60 / scene.heart_rate_bpm * kept_hz)
    return scoring.score_beats(scoring.track_scene(simulator, length, model), simulator)


def _drift(simulator, model):
    return scoring.score_drift(scoring.track_scene(simulator, DRIFT_FRAMES, model))


def _step_ratio(simulator, model):
    plain = Simulator(replace(simulator.scene, plaques=()))
    return {"ratio": [_median_step_s(simulator) / _median_step_s(plain)]}


def _median_step_s(simulator):
    tracker, durations_s = Tracker(), []
    for frame in list(simulator.frames(2 * FRAMES)):
        began_s = time.process_time()
        tracker.process(frame)
        durations_s.append(time.process_time() - began_s)
    return np.median(durations_s[scoring.FINDING_FRAMES :])


def _plaque_lookalike(scene):
    """By turns an evenly thick wall, a strong reverberation and a shadow."""
    if scene.seed % 3 == 0:
        thick_mm = max(1.2, RESOLVABLE_WIDTHS * scene.resolution_mm)
        return replace(scene, imt_mm=thick_mm, imt_variation=0.02)
    if scene.seed % 3 == 1:
        return replace(scene, reverberation_db=-18, reverberation_delay_mm=0.7 * scene.diameter_mm)
    return replace(scene, span_mm=None, shadows=(Shadow(scene.geometry.width_mm / 2),))


SUBSETS = {
    "healthy": Subset("healthy wall", "healthy", figures.HEALTHY, _wall, paper_share=1),
    "no-artery": Subset("no artery", "no-artery", (figures.NO_IMT, figures.FALSE_PLAQUE), _wall),
    "unresolvable": Subset(
        "wall thinner than the pulse",
        *("unresolvable", (figures.NO_IMT,), _wall),
        share=0.5,
        paper_share=0.1,
    ),
    "jump": Subset("probe jump", "jump", figures.RECOVERY, _recovery, share=0.5, paper_share=0.05),
    "lift": Subset("probe lift", "lift", figures.RECOVERY, _recovery, share=0.5, paper_share=0.05),
    "beats": Subset("regular pulse", "healthy", figures.BEATS, _beats, share=0.3),
    "irregular": Subset(
        "irregular pulse",
        *("healthy", (figures.INVENTED_BEATS,), _beats),
        alter=lambda scene: replace(scene, irregularity=0.9),
        share=0.1,
    ),
    "pulseless": Subset(
        "absent pulse",
        *("healthy", (figures.INVENTED_BEATS,), _beats),
        alter=lambda scene: replace(scene, distension_mm=0),
        share=0.1,
    ),
    "plaque": Subset("plaque", "plaque", figures.PLAQUE, _plaque, paper_share=0.3),
    "lookalike": Subset(
        "1.2 mm wall, reverberation or shadow",
        *("healthy", (figures.FALSE_PLAQUE, figures.HAS_IMT, figures.WRONG), _wall),
        alter=_plaque_lookalike,
        share=0.6,
        paper_share=0.1,
    ),
    "drift": Subset("plaque, frames 901 to 1,000", "plaque", figures.DRIFT, _drift, share=0.04),
    "plaque-cost": Subset("plaque", "plaque", (figures.STEP_RATIO,), _step_ratio, share=0.1),
}
