"""The accuracy subsets that run on the test data beside the checkout."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from intima_adapters.readers import Calibration, open_sequence
from intima_adapters.simulator import Scene, Truth
from intima_engine import Frame
from intima_engine.evaluation import Outline
from tests.benchmarks import accuracy_figures as figures
from tests.benchmarks import accuracy_scoring as scoring
from tests.benchmarks.accuracy_figures import Figure
from tests.needs import SHARED_DATA

PAPER_FRAMES = 16
HEALTHY_FILES = ("diffraction-1.npz", "diffraction-2.npz", "thin.npz", "reverberation.npz")
CINE = "real/carotid-cine.npz"
TRACED = (CINE, "real/traced-1.npz", "real/traced-2.npz")
CALIBRATIONS = {
    "real/cubs-047.tiff": Calibration(0.077126, 0.077126),
    "real/cubs-110.tiff": Calibration(0.08475, 0.08475),
    "real/clarius/carotid_env.raw": Calibration(lateral_step_mm=0.126),
    "sonix/linear-phantom.b8": Calibration(0.1073, 0.1073),
    "plus/UltrasonixLinearRfData.igs.mha": Calibration(0.01925, 0.15),
}
# The published mean IMT, and model-labelled points in the wall from which the paper's model starts.
SCREENS = {
    "real/cubs-047.tiff": (0.80, [(36, 31.1), (41, 30.8), (46, 30.65), (51, 30.5)]),
    "real/cubs-110.tiff": (0.61, [(25, 28.75), (33, 28.85), (41, 28.55), (49, 28.0)]),
}
# The lines over which the double line is clear, then model-labelled (line, LI, MA), good to 0.1 mm.
CHECK_POINTS = {
    "real/carotid-rf.npz": (
        (30, 100),
        [(35, 18.46, 19.27), (50, 18.78, 19.53), (65, 19.08, 19.86), (80, 19.37, 20.15)],
    ),
    "real/clarius/carotid_env.raw": (
        (30, 280),
        [
            *((40, 12.55, 13.19), (100, 13.65, 14.25), (160, 14.22, 14.85)),
            *((220, 14.78, 15.40), (270, 15.14, 15.76)),
        ],
    ),
}
NO_ARTERY = (
    "sonix/linear-phantom.rf",
    "sonix/linear-phantom.b8",
    "sonix/transverse-neck.bpr",
    "plus/UltrasonixLinearRfData.igs.mha",
)
MODELS = ("default", "paper")

COVERAGE = Figure("share of the clear wall that is valid", "coverage", form="{:.1%}", at_least=0.8)


def opened(name):
    return open_sequence(SHARED_DATA / name, CALIBRATIONS.get(name))


def track_file(name, model="default", points_mm=()):
    with opened(name) as sequence:
        frames = islice(sequence, PAPER_FRAMES if model == "paper" else None)
        return scoring.track(frames, model, points_mm)


def file_truths(name):
    """A file's reference curves, by frame. Every wall but that of `plaque.npz` is healthy."""
    with opened(name) as sequence:
        reference, geometry = sequence.reference(), sequence.geometry
    with np.load(SHARED_DATA / name) as archive:
        near_mm = archive.get("near_mm", np.full_like(reference.li_mm, np.nan))
    x_mm = np.arange(geometry.lines) * geometry.lateral_step_mm
    truths = []
    for seq, (li_mm, ma_mm) in enumerate(zip(reference.li_mm, reference.ma_mm, strict=True)):
        outline = Outline(x_mm, li_mm, ma_mm)
        healthy_mm = thickness_mm = outline.thickness_mm()
        if name.endswith("plaque.npz"):
            healthy_mm = np.minimum(thickness_mm, np.percentile(thickness_mm, 25))
        curves = li_mm, ma_mm, near_mm[seq], thickness_mm, healthy_mm
        truths.append(Truth(seq, math.nan, x_mm, *curves, outline.traced))
    return truths


def run_file(name, model="default"):
    truths = file_truths(name)
    results = track_file(name, model, scoring.points_in_wall(truths[0]))
    return list(zip(truths, results, strict=False))


def score_traced(name, model="default"):
    """The traced frames against their tracing, and the IMT of all."""
    run = run_file(name, model)
    traced = [(truth, result) for truth, result in run if truth.visible.any()]
    return scoring.score_wall(traced) | {
        "on_wall": [scoring.is_on_wall(run[0][0], run[0][1])],
        "has_imt": [result.imt_mm is not None for _, result in run],
        "imt_mm": [result.imt_mm for _, result in run if result.imt_mm is not None],
        "plaque": [bool(result.plaques) for _, result in run],
    }


def score_screen(name, model="default"):
    imt_mm, points_mm = SCREENS[name]
    [result] = track_file(name, model, points_mm)
    if result.imt_mm is None:
        return {"has_imt": [False], "on_wall": [False]}
    x_mm, depth_mm = np.transpose(points_mm)
    apart_mm = np.abs(Outline.of(result).at(x_mm).li_mm + imt_mm / 2 - depth_mm)
    return {
        "has_imt": [True],
        "on_wall": [(apart_mm < scoring.OFF_WALL_MM).sum() >= len(points_mm) / 2],
        "imt_bias_mm": [result.imt_mm - imt_mm],
        "imt_error_mm": [abs(result.imt_mm - imt_mm)],
        "plaque": [bool(result.plaques)],
    }


def score_check_points(name, model="default"):
    (first, last), points = CHECK_POINTS[name]
    lines, li_mm, ma_mm = np.transpose(points)
    with opened(name) as sequence:
        step_mm = sequence.geometry.lateral_step_mm
    points_mm = list(zip(lines * step_mm, (li_mm + ma_mm) / 2, strict=True))
    [result] = track_file(name, model, points_mm)
    ours = Outline.of(result)
    there = ours.at(lines * step_mm)
    apart_mm = np.abs(np.r_[there.li_mm - li_mm, there.ma_mm - ma_mm])
    return {
        "apart_mm": np.where(np.isnan(apart_mm), math.inf, apart_mm),
        "coverage": [ours.at(np.arange(first, last + 1) * step_mm).traced.mean()],
    }


def score_no_artery(results):
    return {"has_imt": [result.imt_mm is not None for result in results]}


def empty_sequences(length=10):
    """Noise and zeros, of each kind."""
    random, scene = np.random.default_rng(0), Scene()
    shape = (length, scene.lines, scene.samples)
    iq = random.normal(0, 300, shape) + 1j * random.normal(0, 300, shape)
    kinds = {
        "rf": iq.real.astype(np.int16),
        "iq": iq.astype(np.complex64),
        "envelope": np.abs(iq).astype(np.float32),
        "bmode": random.integers(0, 256, shape, np.uint8),
    }
    for kind, noise in kinds.items():
        geometry = replace(scene.geometry, kind=kind)
        for frames in (noise, np.zeros_like(noise)):
            yield [Frame(data, geometry, seq, seq / 19) for seq, data in enumerate(frames)]


def simulated_file_rows(models=MODELS):
    error = replace(figures.IMT_ERROR, at_most=0.03)
    diameter = Figure("mean diameter error", "diameter_error_mm", at_most=0.2)
    for name in HEALTHY_FILES:
        scores = [[scoring.score_wall(run_file(f"simulated/{name}", m))] for m in models]
        shown = [error, figures.HAS_IMT, figures.FALSE_PLAQUE]
        shown += [diameter] if "has_diameter" in scores[0][0] else []
        yield from (figure.row(f"Simulated, {name}", *scores) for figure in shown)
    scores = [[scoring.score_plaque(run_file("simulated/plaque.npz", m))] for m in models]
    for figure in (figures.FOUND, *figures.PLAQUE_SHAPE, figures.IMT_ERROR):
        yield figure.row("Simulated, plaque.npz", *scores)
    empty = [score_no_artery(scoring.track(frames)) for frames in empty_sequences()]
    yield figures.NO_IMT.row("Simulated, noise and zeros of each kind", empty)


def real_rows(models=MODELS):
    pictures = {name: [score_traced(name, model) for model in models] for name in TRACED}
    pictures |= {name: [score_screen(name, model) for model in models] for name in SCREENS}
    by_model = list(zip(*pictures.values(), strict=True))
    for figure in (
        Figure("outlined on the right wall", "on_wall", form="{:.0%}", at_least=1),
        replace(figures.HAS_IMT, what="with an IMT", each=lambda frames: frames[0], at_least=1),
        replace(figures.IMT_ERROR, at_most=0.12),
        Figure("frames with a plaque", "plaque", np.sum, "{:.0f}"),
    ):
        yield figure.row(f"Real, {len(pictures)} pictures with a reference", *by_model)
    bias = Figure("IMT against the reference", "imt_bias_mm", form="{:+.3f} mm")
    for name, scores in pictures.items():
        yield bias.row(_title(name), *([score] for score in scores))
    for figure in (
        COVERAGE,
        replace(figures.HAS_IMT, at_least=1),
        Figure("SD of IMT", "imt_mm", figures.sd, at_most=0.04),
    ):
        yield figure.row(_title(CINE), *([score] for score in pictures[CINE]))
    apart = Figure("furthest from a model-labelled point", "apart_mm", np.max, at_most=0.2)
    for name in CHECK_POINTS:
        scores = [[score_check_points(name, model)] for model in models]
        yield from (figure.row(_title(name), *scores) for figure in (apart, COVERAGE))
    for name in NO_ARTERY:
        yield figures.NO_IMT.row(_title(name), [score_no_artery(track_file(name))])


def _title(name):
    return f"Real, {name.removeprefix('real/')}"


FILE_SUBSETS = {"simulated-files": simulated_file_rows, "real": real_rows}
