"""The method as published in 2009 (section III-D): the baseline for every claim.

It needs points to start from, works on the scanner's own samples, and never doubts its answer.
"""

from dataclasses import dataclass

import numpy as np

from intima_engine.actions import Points
from intima_engine.arrays import Floats, Indices, Singles
from intima_engine.echo.band import Echoes
from intima_engine.frame import Geometry
from intima_engine.model import likelihood, mixtures
from intima_engine.model.posterior import LI, MA, Exploration, Posterior, explore_and_select
from intima_engine.settings import Mixture
from intima_engine.timing import Stopwatch

MEAN_IMT_MM, SPATIAL_SD_MM, TEMPORAL_SD_MM = 0.635, 0.1411, 0.1208
STRIP_MM = 3.0
POINTS_PER_STRIP = 800
PARTICLES, TAU, RADIUS = 30, 15.0, 1 / 8

ITERATIONS = 10_000
"""The paper gives no stopping rule."""
NODE_SPACING_MM = 2.0
"""Nor the control points' spacing."""
BETA = 2 * 51.9**2 / 6.7
"""Eq. 13's beta of 2, moved from the paper's pixels (51.9 a mm down, 6.7 across) to mm."""

BINNING = likelihood.Binning(-70.0, 30.0, 0.25)
"""Up to the intensity of 1000 to which section II-A scales each frame."""


@dataclass(frozen=True, slots=True)
class PaperTrack:
    node_lines: Indices
    curves_mm: Floats
    """LI and MA at the control points. Before the first frame both are the operator's curve."""
    started: bool = False


def start_at(points_mm: Points, geometry: Geometry) -> PaperTrack | None:
    """Step 1; None unless the points span a few control points' worth of the picture."""
    x_mm, depth_mm = np.array(sorted(points_mm)).T
    first, last = np.rint(x_mm[[0, -1]] / geometry.lateral_step_mm).clip(0, geometry.lines - 1)
    spans = round((last - first) * geometry.lateral_step_mm / NODE_SPACING_MM)
    if spans < 2 or not any(geometry.contains(*point) for point in points_mm):
        return None
    node_lines = np.unique(np.rint(np.linspace(first, last, spans + 1)).astype(np.int64))
    curve_mm = np.interp(node_lines * geometry.lateral_step_mm, x_mm, depth_mm)
    return PaperTrack(node_lines, np.array((curve_mm, curve_mm)))


def segment(
    track: PaperTrack,
    echoes: Echoes,
    mixture: Mixture,
    random: np.random.Generator,
    stopwatch: Stopwatch,
) -> PaperTrack:
    """Steps 2 and 3 on the first frame, and 4 and 5 on the others."""
    nodes, row_mm = track.node_lines, echoes.geometry.axial_step_mm
    all_lines = np.arange(echoes.geometry.lines)
    lines = slice(nodes[0], nodes[-1] + 1)
    last_mm = np.array([np.interp(all_lines, nodes, curve) for curve in track.curves_mm])
    above_mm, below_mm, reach_mm = (3.0, 2.0, 1.0) if track.started else (5.0, 3.0, 2.0)
    top_mm = last_mm[LI] - above_mm
    borders = (np.array((top_mm, *last_mm, last_mm[MA] + below_mm)) - top_mm)[:, lines] / row_mm
    borders = np.ascontiguousarray(borders)

    stopwatch.start()
    levels = echoes.native_levels_db(top_mm, int(borders.max()) + 2)[lines]
    bins = BINNING.of(levels - levels.max() + 30)
    stopwatch.stop("envelope")
    lines_per_strip = STRIP_MM / echoes.geometry.lateral_step_mm
    prior = _dirichlet_prior(track.started, float(borders[-1].mean()) * row_mm)
    fitting = mixtures.published_fitting(prior, mixture)
    costs = _likelihood_costs(bins, borders, lines_per_strip, track.started, fitting, random)
    stopwatch.stop("em")

    columns = nodes - nodes[0]
    if track.started:
        depths_mm = top_mm[nodes, None] + np.arange(costs.shape[2]) * row_mm
        costs[:, columns] += (depths_mm - track.curves_mm[..., None]) ** 2 / (2 * TEMPORAL_SD_MM**2)
    posterior = _posterior(costs, top_mm[lines], row_mm, columns)
    limits_mm = track.curves_mm + np.array([[-reach_mm], [reach_mm]])
    curves_mm = _optimise(posterior, limits_mm, float(borders[-1].mean()) * row_mm, random)
    stopwatch.stop("es")
    return PaperTrack(nodes, curves_mm, True)


def _dirichlet_prior(started: bool, height_mm: float) -> Floats:
    """`A0 * alpha - 1`, from the anatomy."""
    outer_mm = (3.0, 2.0) if started else ((height_mm - MEAN_IMT_MM) / 2,) * 2
    heights_mm = np.array((outer_mm[0], MEAN_IMT_MM, outer_mm[1]))
    alpha = heights_mm / heights_mm.sum()
    confidence = alpha[1] * (1 - alpha[1]) * (heights_mm.sum() / SPATIAL_SD_MM) ** 2 - 1
    prior: Floats = confidence * alpha - 1
    return prior


def _likelihood_costs(
    bins: likelihood.Bins,
    borders: Floats,
    lines_per_strip: float,
    started: bool,
    fitting: mixtures.Fitting,
    random: np.random.Generator,
) -> Singles:
    strip_of_line, blend = likelihood.strip_layout(len(bins), lines_per_strip)
    counts = np.zeros((blend.shape[1], likelihood.TISSUES, BINNING.count))
    likelihood.count_tissues(bins, borders, strip_of_line, counts)
    everything = counts.sum(axis=1)
    drawn = random.multinomial(POINTS_PER_STRIP, everything / everything.sum(axis=1, keepdims=True))
    fitted = mixtures.fit_from_random_starts(
        BINNING.intensity, drawn.astype(np.float64), fitting, random
    )
    densities = mixtures.component_densities(BINNING.intensity, BINNING.log_intensity, fitted)

    weights = np.tile(np.eye(3), (len(counts), 1, 1))
    likeliest = densities.argmax(axis=1)[:, None] == np.arange(3)[:, None]
    votes = (likeliest * counts[:, None, likelihood.WALL]).sum(axis=2) * started + 1e-9
    weights[:, likelihood.WALL] = votes / votes.sum(axis=1, keepdims=True)
    log_densities = likelihood.tissue_log_densities(densities, weights, blend)
    costs = np.empty((2, *bins.shape), np.float32)
    for curve, above in ((LI, likelihood.LUMEN), (MA, likelihood.WALL)):
        likelihood.curve_costs(bins, log_densities, above, 1.0, np.inf, costs[curve])
    return costs


def _posterior(costs: Singles, top_mm: Floats, row_mm: float, columns: Indices) -> Posterior:
    return Posterior(
        costs=costs,
        top_mm=np.array((top_mm, top_mm)),
        row_mm=float(row_mm),
        node_columns=columns,
        expected_steps_mm=np.zeros((2, len(columns) - 1)),
        free_tilt=True,
        stiffness=np.full(2, BETA / NODE_SPACING_MM),
        knee_mm=np.inf,
        thickness_mm=np.full(len(columns), MEAN_IMT_MM),
        thickness_weight=1 / (2 * SPATIAL_SD_MM**2),
        thickness_limit=np.inf,
        thinnest_mm=0.0,
    )


def _optimise(
    posterior: Posterior, limits_mm: Floats, height_mm: float, random: np.random.Generator
) -> Floats:
    """ES from a random population, with both curves between the two in `limits_mm`."""
    seeds = np.sort(
        random.uniform(limits_mm[0], limits_mm[1], (PARTICLES, *limits_mm.shape)), axis=1
    )
    exploration = Exploration(PARTICLES, ITERATIONS, TAU, RADIUS * height_mm, round(1 / RADIUS / 2))
    generator = random.integers(2**63, size=1, dtype=np.uint64)
    bounds_mm = np.repeat(limits_mm[:, None], 2, axis=1)
    return explore_and_select(posterior, seeds, bounds_mm, exploration, generator)
