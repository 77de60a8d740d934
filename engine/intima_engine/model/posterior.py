"""The posterior of a pair of curves (Eq. 13 to 20), and the ES that minimises it (Table II).

Curves are `(2, nodes)`: the depths in mm of LI's and MA's control points, straight in between.
The two share a file because ES re-scores only the terms that a move changes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intima_engine.arrays import Floats, Indices, Singles
from intima_engine.compiling import inner, kernel

LI, MA = 0, 1
FORBIDDEN = 1e6


class Posterior(NamedTuple):
    """Minus the log posterior, in nats."""

    costs: Singles
    """`(2, columns, rows)`: the likelihood and the temporal prior of each curve at each place."""
    top_mm: Floats
    """`(2, columns)`: the depth of row 0."""
    row_mm: float
    node_columns: Indices
    expected_steps_mm: Floats
    """`(2, nodes - 1)`: smoothness judges how the steps between nodes differ from these."""
    free_tilt: bool
    """Whether the mean step costs nothing, as in Eq. 14."""
    stiffness: Floats
    """Beta for each curve, per mm squared."""
    knee_mm: float
    """Beyond it a step's cost grows linearly, which lets a curve climb a plaque."""
    thickness_mm: Floats
    """Eq. 15's mean at each node."""
    thickness_weight: float
    """Eq. 15's `1 / (2 sigma ** 2)`."""
    thickness_limit: float
    """The most that a node's thickness can cost."""
    thinnest_mm: float


class Exploration(NamedTuple):
    """Table II's parameters."""

    particles: int
    iterations: int
    tau: float
    radius_mm: float
    diameter: int


@kernel
def step_cost(excess_mm: float, stiffness: float, knee_mm: float) -> float:
    size = abs(excess_mm)
    inner = min(size, knee_mm)
    return stiffness * inner * (2 * size - inner)


@kernel
def thickness_cost(
    thickness_mm: float, expected_mm: float, weight: float, limit: float, thinnest_mm: float
) -> float:
    if thickness_mm < thinnest_mm:
        return FORBIDDEN
    return min(weight * (thickness_mm - expected_mm) ** 2, limit)


@kernel
def prior_tables(posterior: Posterior, reach: int) -> tuple[Singles, Singles]:
    """The priors on the grid of rows.

    For each curve, the cost of stepping 0 to `reach` rows; and for each node, the cost of MA's row
    less LI's, from `1 - rows` to `rows - 1`.
    """
    rows, row_mm = posterior.costs.shape[2], posterior.row_mm
    steps = np.empty((2, reach + 1), np.float32)
    for curve in range(2):
        for n in range(reach + 1):
            steps[curve, n] = step_cost(n * row_mm, posterior.stiffness[curve], posterior.knee_mm)
    gaps = np.empty((posterior.thickness_mm.size, 2 * rows - 1), np.float32)
    for node in range(len(gaps)):
        apart_mm = posterior.top_mm[MA, node] - posterior.top_mm[LI, node]
        for gap in range(2 * rows - 1):
            gaps[node, gap] = thickness_cost(
                apart_mm + (gap - rows + 1) * row_mm,
                posterior.thickness_mm[node],
                posterior.thickness_weight,
                posterior.thickness_limit,
                posterior.thinnest_mm,
            )
    return steps, gaps


@inner
def _between(before: float, upper: float, lower: float, after: float, t: float) -> float:
    """The Catmull-Rom cubic. Straight lines would pin the optimum to whole rows."""
    cubic = 3 * (upper - lower) + after - before
    quadratic = 2 * before - 5 * upper + 4 * lower - after
    return upper + t * (lower - before + t * (quadratic + t * cubic)) / 2


@inner
def _stretch_energy(posterior: Posterior, curves: Floats, first: int, last: int) -> float:
    """Every term that depends on the nodes from `first` to `last`, but for the mean step."""
    costs, top_mm, nodes = posterior.costs, posterior.top_mm, posterior.node_columns
    last_row = costs.shape[2] - 1
    rows_per_mm = 1 / posterior.row_mm
    total = 0.0
    for curve in range(2):
        for node in range(max(first - 1, 0), min(last + 2, nodes.size)):
            step_mm, span = 0.0, 1
            if node <= last and node + 1 < nodes.size:
                step_mm = curves[curve, node + 1] - curves[curve, node]
                span = nodes[node + 1] - nodes[node]
                excess_mm = step_mm - posterior.expected_steps_mm[curve, node]
                total += step_cost(excess_mm, posterior.stiffness[curve], posterior.knee_mm)
            for along in range(0 if first <= node <= last else 1, span):
                column = nodes[node] + along
                depth_mm = curves[curve, node] + (step_mm * along / span if along else 0.0)
                row = (depth_mm - top_mm[curve, column]) * rows_per_mm
                row = min(row, last_row) if row > 0 else 0.0  # NaN too stays in the table
                whole = int(row)
                total += _between(
                    costs[curve, column, max(whole - 1, 0)],
                    costs[curve, column, whole],
                    costs[curve, column, min(whole + 1, last_row)],
                    costs[curve, column, min(whole + 2, last_row)],
                    row - whole,
                )
    for node in range(first, last + 1):
        total += thickness_cost(
            curves[MA, node] - curves[LI, node],
            posterior.thickness_mm[node],
            posterior.thickness_weight,
            posterior.thickness_limit,
            posterior.thinnest_mm,
        )
    if posterior.free_tilt and (first == 0 or last == nodes.size - 1):
        for curve in range(2):
            rise_mm = curves[curve, -1] - curves[curve, 0]
            for node in range(nodes.size - 1):
                rise_mm -= posterior.expected_steps_mm[curve, node]
            total -= posterior.stiffness[curve] * rise_mm**2 / (nodes.size - 1)
    return total


@kernel
def energy(posterior: Posterior, curves: Floats) -> float:
    return _stretch_energy(posterior, curves, 0, curves.shape[1] - 1)


@inner
def _uniform(generator: NDArray[np.uint64]) -> float:
    """SplitMix64. Its state is the caller's, so no step depends on what ran before it."""
    generator[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = generator[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)


@inner
def _copy(source: Floats, target: Floats) -> None:
    for curve in range(2):
        for node in range(source.shape[1]):
            target[curve, node] = source[curve, node]


@kernel
def explore_and_select(
    posterior: Posterior,
    seeds: Floats,
    bounds_mm: Floats,
    exploration: Exploration,
    generator: NDArray[np.uint64],
) -> Floats:
    """Table II: the best curves met by a population that starts as `seeds`, `(n, 2, nodes)`.

    `bounds_mm`, `(2, 2, nodes)`, holds the shallowest and the deepest curves allowed.
    """
    nodes = seeds.shape[2]
    population = np.empty((exploration.particles, 2, nodes))
    energies = np.empty(exploration.particles)
    for particle in range(exploration.particles):
        _copy(seeds[particle % len(seeds)], population[particle])
        seeded = particle < len(seeds)
        energies[particle] = (
            energy(posterior, seeds[particle]) if seeded else energies[particle % len(seeds)]
        )
    leader: Floats = seeds[0].copy()
    best, best_energy = leader.copy(), np.inf
    log_miss = np.log(1 - 1 / nodes)
    for iteration in range(2, exploration.iterations + 3):
        leading = 0
        for particle in range(exploration.particles):
            if energies[particle] < energies[leading]:
                leading = particle
        leader_energy = energies[leading]
        _copy(population[leading], leader)
        if leader_energy < best_energy:
            best_energy = leader_energy
            _copy(leader, best)
        exploring = iteration ** (-1 / exploration.tau)
        for particle in range(exploration.particles):
            curves = population[particle]
            if _uniform(generator) > exploring:
                _copy(leader, curves)
                energies[particle] = leader_energy
                continue
            moves = 1
            for _ in range(exploration.diameter - 1):
                moves += _uniform(generator) * (exploration.diameter - 1) < 1
            for _ in range(moves):
                # Each node moves with probability 1 / L: the gaps between them are geometric.
                node = int(np.log(1 - _uniform(generator)) / log_miss)
                while node < nodes:
                    energies[particle] -= _stretch_energy(posterior, curves, node, node)
                    floor_mm = -np.inf
                    for curve in range(2):
                        here_mm = curves[curve, node]
                        low = max(here_mm - exploration.radius_mm, bounds_mm[0, curve, node])
                        high = min(here_mm + exploration.radius_mm, bounds_mm[1, curve, node])
                        low = min(max(low, floor_mm), bounds_mm[1, curve, node])
                        floor_mm = low + _uniform(generator) * max(high - low, 0.0)
                        curves[curve, node] = floor_mm
                    energies[particle] += _stretch_energy(posterior, curves, node, node)
                    node += 1 + int(np.log(1 - _uniform(generator)) / log_miss)
    return best
