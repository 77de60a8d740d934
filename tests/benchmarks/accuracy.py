"""Every accuracy target, beside the paper's model: `python -m tests.benchmarks.accuracy`.

The default model is given no points. The baseline gets five from the reference, and runs on fewer
frames and sequences. docs/simulator.md defines the figures.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from multiprocessing import get_context

from tests.benchmarks.accuracy_files import FILE_SUBSETS, MODELS
from tests.benchmarks.accuracy_scenes import SUBSETS, score_seed
from tests.benchmarks.table import print_table
from tests.needs import SHARED_DATA

NAMES = (*SUBSETS, *FILE_SUBSETS)


def run(names=NAMES, first_seed=0, count=100, wider=False, models=MODELS, worst=0, jobs=1):
    pool = ProcessPoolExecutor(jobs, get_context("spawn")) if jobs > 1 else None
    with pool or nullcontext():
        for name in names:
            if name in SUBSETS:
                scores = [
                    _scores(name, first_seed, count, wider, model, pool.map if pool else map)
                    for model in models
                ]
                yield from _scene_rows(name, wider, worst, *scores)
            elif SHARED_DATA.exists():
                yield from FILE_SUBSETS[name](models)
            else:
                print(f"Skipping {name}: ../shared/data is missing", file=sys.stderr)


def _scores(name, first_seed, count, wider, model, map_):
    seeds = SUBSETS[name].seeds(first_seed, count, model)
    scores = map_(partial(score_seed, name, wider=wider, model=model), seeds)
    return dict(zip(seeds, scores, strict=True))


def _scene_rows(name, wider, worst, scores, paper_scores=None):
    subset = SUBSETS[name]
    title = f"Simulated, {subset.title} ({len(scores)})"
    for figure in subset.figures:
        yield figure.row(title, list(scores.values()), list((paper_scores or {}).values()))
        for seed, value in figure.worst(scores, worst):
            scene = _describe(subset.scene(seed, wider))
            print(f"    seed {seed}: {figure.form.format(value)}; {scene}", file=sys.stderr)


def _describe(scene):
    words = [
        f"{scene.subject} {scene.kind} imt={scene.imt_mm:.2f} pulse={scene.pulse_mm:.2f}",
        f"tilt={scene.tilt_deg:.0f} intima={scene.intima_db:.0f} contrast={scene.contrast_db:.0f}",
        f"noise={scene.noise_db:.0f} step={scene.lateral_step_mm:.2f} {scene.frame_rate_hz:g}Hz",
        *(f"{plaque.kind}:{plaque.thickness_mm:.1f}" for plaque in scene.plaques),
    ]
    extras = ("reverberation_db", "side_lobe_db", "clip_db", "gain_step_db", "shadows", "span_mm")
    words += [name for name in extras if getattr(scene, name)]
    return " ".join(words + [f"vein={scene.vein}"] * (scene.vein != "none"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subset", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100, help="long subsets run a share of these")
    parser.add_argument("--wider", action="store_true", help="draw from the wider ranges")
    parser.add_argument("--no-paper", action="store_true", help="leave out the slow baseline")
    parser.add_argument("--worst", type=int, default=0, help="how many of the worst seeds to list")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    models = MODELS[:1] if given.no_paper else MODELS
    print_table(
        run(
            given.subset,
            given.first_seed,
            given.count,
            given.wider,
            models,
            given.worst,
            given.jobs,
        )
    )


if __name__ == "__main__":
    main()
