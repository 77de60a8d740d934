"""One pass of the default model: mixtures, posterior and ES about a predicted pair of curves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intima_engine.arrays import Floats, Singles
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import ROW_MM, column_x_mm
from intima_engine.model.posterior import (
    LI,
    MA,
    Exploration,
    Posterior,
    explore_and_select,
)
from intima_engine.model.seeding import best_on_rows
from intima_engine.settings import Settings
from intima_engine.timing import Stopwatch
from intima_engine.wall.fit.bands import WINDOW_DEPTH_MM, Bands, Window, read_bands
from intima_engine.wall.fit.evidence import window_costs
from intima_engine.wall.fit.outline import Outline, outline_of
from intima_engine.wall.fit.tissues import tissue_costs

THINNEST_MM = 0.26
STIFFNESS = 120.0
"""Beta, per mm squared of step from one column to the next."""

KNEE_MM = 0.08
"""The step beyond which smoothness costs only linearly."""

EXPLORATION = Exploration(particles=4, iterations=80, tau=6.0, radius_mm=0.012, diameter=1)


@dataclass(frozen=True, slots=True)
class Scan:
    """One frame, and all else that its passes share."""

    echoes: Echoes
    settings: Settings
    generator: NDArray[np.uint64]
    stopwatch: Stopwatch


@dataclass(frozen=True, slots=True)
class Approach:
    """How far a pass looks, and how much it believes the prediction."""

    window: Window
    trust: float
    """From 0 to 1: scales the temporal prior and what the tissue weights learn."""
    thickness_sd_mm: float
    thickness_most_nats: float
    seed_reach: tuple[int, int]
    """The most rows that ES's seed steps from one column to the next, for LI and for MA."""


FOLLOW = Approach(Window(0.46, 0.46, 0.96), 1.0, 0.12, 2.0, (3, 3))
"""About a good prediction."""
SETTLE = Approach(Window(0.78, 0.78, 1.6), 0.6, 0.15, 1.5, (5, 3))
"""About a rough one."""
ACROSS_WALL = Approach(Window(1.4, 1.0, 2.8), 0.0, 0.4, 1.5, (3, 3))
"""When only the wall's whereabouts are known."""

LEARNT_SHARE = 0.4
"""Of each tissue's weights, when the prediction is fully trusted."""


def posterior_of(
    bands: Bands, costs: Singles, predicted_mm: Floats, approach: Approach, li_stiffness: float
) -> Posterior:
    top_mm = bands.top_mm + WINDOW_DEPTH_MM
    return Posterior(
        costs=window_costs(bands, costs, predicted_mm, approach.trust),
        top_mm=top_mm,
        row_mm=ROW_MM,
        node_columns=np.arange(top_mm.shape[1]),
        expected_steps_mm=top_mm[:, 1:] - top_mm[:, :-1],
        free_tilt=False,
        stiffness=np.array([li_stiffness, STIFFNESS]),
        knee_mm=KNEE_MM,
        thickness_mm=predicted_mm[MA] - predicted_mm[LI],
        thickness_weight=1 / (2 * approach.thickness_sd_mm**2),
        thickness_limit=approach.thickness_most_nats,
        thinnest_mm=THINNEST_MM,
    )


def optimise(posterior: Posterior, approach: Approach, generator: NDArray[np.uint64]) -> Floats:
    """ES's answer, from a population seeded with the best curves on the table's rows."""
    seed = best_on_rows(posterior, approach.seed_reach)
    bottom_mm = posterior.top_mm + (posterior.costs.shape[2] - 1) * ROW_MM
    bounds_mm = np.array((posterior.top_mm, bottom_mm))
    return explore_and_select(posterior, seed[None], bounds_mm, EXPLORATION, generator)


@dataclass(frozen=True, slots=True)
class Fit:
    """What one pass found."""

    bands: Bands
    mixtures: Floats
    outline: Outline


def read(scan: Scan, guides_mm: Floats, approach: Approach) -> Bands:
    scan.stopwatch.start()
    bands = read_bands(scan.echoes, guides_mm, approach.window)
    scan.stopwatch.stop("envelope")
    return bands


def fit_wall(
    scan: Scan,
    bands: Bands,
    predicted_mm: Floats,
    approach: Approach,
    last_mixtures: Floats | None = None,
    li_stiffness: float = STIFFNESS,
) -> Fit:
    scan.stopwatch.start()
    costs, mixtures = tissue_costs(
        bands, predicted_mm, last_mixtures, scan.settings.mixture, approach.trust * LEARNT_SHARE
    )
    scan.stopwatch.stop("em")
    posterior = posterior_of(bands, costs, predicted_mm, approach, li_stiffness)
    curves_mm = optimise(posterior, approach, scan.generator)
    scan.stopwatch.stop("es")
    return Fit(bands, mixtures, outline_of(column_x_mm(scan.echoes.geometry), bands, curves_mm))
