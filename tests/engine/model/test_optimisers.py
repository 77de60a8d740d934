import itertools

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from intima_adapters.simulator import Simulator, draw_scene
from intima_engine import Tracker
from intima_engine.model.path import best_path
from intima_engine.model.posterior import (
    FORBIDDEN,
    Exploration,
    Posterior,
    energy,
    explore_and_select,
)
from intima_engine.model.seeding import best_on_rows
from intima_engine.wall.fit import fitting


def small_posterior(seed, nodes, rows, **changes):
    random, columns = np.random.default_rng(seed), nodes[-1] + 1
    top_mm = random.normal(0, 0.02, (2, columns)) + np.array([[10.0], [10.3]])
    costs = random.normal(0, 1, (2, columns, rows)).astype(np.float32)
    steps_mm, thickness_mm = np.diff(top_mm[:, nodes]), random.uniform(0.2, 0.4, len(nodes))
    stiffness = np.array([80.0, 120.0])
    return Posterior(
        costs,
        top_mm,
        0.04,
        np.array(nodes),
        steps_mm,
        False,
        stiffness,
        0.05,
        thickness_mm,
        30.0,
        1.0,
        0.26,
    )._replace(**changes)


def slow_step_cost(posterior, curve, excess_mm):
    size, knee = np.abs(excess_mm), min(posterior.knee_mm, 1e9)
    return posterior.stiffness[curve] * np.where(size < knee, size**2, 2 * knee * size - knee**2)


def slow_thickness_cost(posterior, thickness_mm, expected_mm):
    cost = posterior.thickness_weight * (thickness_mm - expected_mm) ** 2
    limited = np.minimum(cost, posterior.thickness_limit)
    return np.where(thickness_mm < posterior.thinnest_mm, FORBIDDEN, limited)


def slow_lookup(places, costs):
    """A cubic through each row's cost, with the slope between its neighbours."""
    padded = np.pad(costs, [(0, 0)] * (costs.ndim - 1) + [(1, 1)], "edge")
    slopes = (padded[..., 2:] - padded[..., :-2]) / 2
    return CubicHermiteSpline(np.arange(costs.shape[-1]), costs, slopes, axis=-1)(places)


def slow_energy(posterior, curves):
    total = slow_thickness_cost(posterior, curves[1] - curves[0], posterior.thickness_mm).sum()
    columns = posterior.costs.shape[1]
    for curve in range(2):
        depths_mm = np.interp(np.arange(columns), posterior.node_columns, curves[curve])
        places = (depths_mm - posterior.top_mm[curve]) / posterior.row_mm
        for place, costs in zip(places, posterior.costs[curve], strict=True):
            total += slow_lookup(place, costs)
        excess_mm = np.diff(curves[curve]) - posterior.expected_steps_mm[curve]
        excess_mm -= excess_mm.mean() if posterior.free_tilt else 0
        total += slow_step_cost(posterior, curve, excess_mm).sum()
    return total


def exact_optimum(posterior, fineness=4, reach=24):
    """Dynamic programming over every pair of depths, `fineness` to a row."""
    _, columns, rows = posterior.costs.shape
    places = np.arange((rows - 1) * fineness + 1) / fineness
    offsets_mm = places * posterior.row_mm
    steps = [slow_step_cost(posterior, curve, offsets_mm - offsets_mm[:, None]) for curve in (0, 1)]
    totals, arrived, costs = [], 0.0, slow_lookup(places, posterior.costs)
    for column in range(columns):
        li, ma = costs[:, column]
        gap_mm = np.diff(posterior.top_mm[:, column]) + offsets_mm - offsets_mm[:, None]
        own = slow_thickness_cost(posterior, gap_mm, posterior.thickness_mm[column])
        arrived = (arrived + li[:, None] + ma + own).astype(np.float32)
        totals.append(arrived)
        for curve in (0, 1):
            before, arrived = arrived, arrived.copy()
            for n, cost in enumerate(steps[curve][0, 1 : reach + 1].tolist(), 1):
                np.minimum(arrived[n:], before[:-n] + cost, out=arrived[n:])
                np.minimum(arrived[:-n], before[n:] + cost, out=arrived[:-n])
            arrived = arrived.T.copy()
    path, onward = [], 0.0
    for total in reversed(totals):
        li, ma = np.unravel_index((total + onward).argmin(), total.shape)
        path.append((li, ma))
        onward = steps[0][li][:, None] + steps[1][ma]
    return posterior.top_mm + offsets_mm[np.array(path[::-1]).T]


@pytest.mark.parametrize("changes", [{}, {"free_tilt": True, "knee_mm": np.inf}])
def test_the_energy_is_the_sum_of_its_terms(changes):
    posterior = small_posterior(0, [0, 3, 5, 9], 12, **changes)
    depths_mm = np.random.default_rng(1).uniform(0.1, 0.13, (2, 4)) + np.array([[0.0], [0.1]])
    curves = posterior.top_mm[:, posterior.node_columns] + depths_mm
    assert energy(posterior, curves) == pytest.approx(slow_energy(posterior, curves), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_seed_is_the_best_of_all_curves_on_the_rows(seed):
    posterior = small_posterior(seed, [0, 1, 2], 4)
    everything = (
        posterior.top_mm + np.reshape(rows, (2, 3)) * 0.04
        for rows in itertools.product(range(4), repeat=6)
    )
    best = min(everything, key=lambda curves: energy(posterior, curves))
    np.testing.assert_allclose(best_on_rows(posterior, (3, 3)), best)
    np.testing.assert_allclose(exact_optimum(posterior, 1, 3), best)


def test_es_reaches_the_optimum_from_a_random_population():
    posterior = small_posterior(0, list(range(6)), 12)
    bounds_mm = np.array([posterior.top_mm, posterior.top_mm + 11 * 0.04])
    seeds = np.random.default_rng(0).uniform(*bounds_mm, (30, 2, 6))
    exploration = Exploration(30, 10_000, 15.0, 0.25, 4)
    found = explore_and_select(posterior, seeds, bounds_mm, exploration, np.ones(1, np.uint64))
    assert np.abs(found - exact_optimum(posterior)).mean() < 0.02


def test_es_is_within_two_hundredths_of_the_exact_optimum_on_tracked_frames(monkeypatch):
    solved, optimise = [], fitting.optimise

    def watched(posterior, approach, generator):
        solved.append((posterior, optimise(posterior, approach, generator)))
        return solved[-1][1]

    monkeypatch.setattr(fitting, "optimise", watched)
    distances_mm, gains = [], []
    for seed in range(5000, 5010):
        tracker = Tracker()
        for frame in Simulator(draw_scene("plaque" if seed % 3 else "healthy", seed)).frames(11):
            if (
                tracker.process(frame).status == "tracking"
                and tracker.state.watch.track.solutions > 1
            ):
                posterior, curves = solved[-1]
                distances_mm.append(np.abs(curves - exact_optimum(posterior)).mean())
                start = best_on_rows(posterior, fitting.FOLLOW.seed_reach)
                gains.append(energy(posterior, start) - energy(posterior, curves))
    assert len(distances_mm) >= 95
    assert np.mean(np.array(distances_mm) <= 0.02) >= 0.99
    assert np.mean(np.array(gains) > 0) >= 0.95, "ES should improve on its seed"


@pytest.mark.parametrize("seed", range(4))
def test_the_best_path_beats_every_other(seed):
    gains = np.random.default_rng(seed).normal(size=(5, 5)).astype(np.float32)
    step_costs = np.array([0.9, 0.3, 0, 0.3, 0.9], np.float32)

    def worth(path):
        steps = np.diff(path)
        return (
            -np.inf
            if abs(steps).max() > 2
            else gains[range(5), path].sum() - step_costs[steps + 2].sum()
        )

    assert tuple(best_path(gains, step_costs)) == max(
        itertools.product(range(5), repeat=5), key=worth
    )
