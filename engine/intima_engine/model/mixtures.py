"""Mixtures of three gamma distributions, by the MAP-EM of the 2009 paper's Table I.

A Nakagami envelope is a gamma intensity. A sample is a list of intensities with a count for each,
so a histogram costs its bins and not its samples. Mixtures are `(strips, 3, COMPONENTS)`: the
weights, shapes and scales of each strip's components, by rising mean.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from intima_engine.arrays import Floats
from intima_engine.compiling import inner, kernel
from intima_engine.settings import Mixture

COMPONENTS = 3
WEIGHT, SHAPE, SCALE = range(3)
MAX_SHAPE = 10.0  # Eq. 6
RANDOM_STARTS = 10
PARTING_ITERATIONS = 50
"""Random labels start the components alike. They part so slowly that it would pass for the end."""
TINY = 1e-300


class Fitting(NamedTuple):
    """How EM runs."""

    prior_counts: Floats
    """The Dirichlet prior's `A0 * alpha - 1` for each component; zeros make it uniform."""
    exponential: bool
    drop_below: float
    """A component whose weight falls under this is dropped (footnote 4)."""
    max_iterations: int
    tolerance: float
    """Stop when the parameters move by less than this share of their norm."""


def published_fitting(prior_counts: Floats, mixture: Mixture) -> Fitting:
    return Fitting(prior_counts, mixture == "exponential", 0.05, 10_000, 0.005)


@kernel
def gamma_shape(log_mean_excess: float) -> float:
    """Solve `log k - digamma(k) = log_mean_excess`: a closed-form start, then Newton's step."""
    s = max(log_mean_excess, 1e-6)
    k = (3 - s + math.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)
    x = k + 4  # far enough out for the asymptotic series
    digamma = math.log(x) - 1 / (2 * x) - 1 / (12 * x * x) + 1 / (120 * x * x * x * x)
    trigamma = 1 / x + 1 / (2 * x * x) + 1 / (6 * x * x * x)
    for n in range(4):
        digamma -= 1 / (k + n)
        trigamma += 1 / ((k + n) * (k + n))
    return min(k - (math.log(k) - digamma - s) / (1 / k - trigamma), MAX_SHAPE)


@inner
def _maximise(sums: Floats, fitting: Fitting, mixture: Floats) -> None:
    """The M-step, from each component's sums of 1, I and log I (Table I's P, Q and R)."""
    everything = sums[0, 0] + sums[1, 0] + sums[2, 0] + fitting.prior_counts.sum()
    kept = 0.0
    for i in range(COMPONENTS):
        count = sums[i, 0]
        weight = (count + fitting.prior_counts[i]) / everything
        if not (count > 1e-9 and weight >= fitting.drop_below):
            mixture[WEIGHT, i] = 0.0
            continue
        mean = sums[i, 1] / count
        shape = 1.0 if fitting.exponential else gamma_shape(math.log(mean) - sums[i, 2] / count)
        mixture[WEIGHT, i], mixture[SHAPE, i], mixture[SCALE, i] = weight, shape, mean / shape
        kept += weight
    for i in range(COMPONENTS):
        mixture[WEIGHT, i] /= max(kept, TINY)


@inner
def _order(mixture: Floats) -> None:
    for i in (0, 1, 0):
        if mixture[SHAPE, i] * mixture[SCALE, i] > mixture[SHAPE, i + 1] * mixture[SCALE, i + 1]:
            for row in range(3):
                mixture[row, i], mixture[row, i + 1] = mixture[row, i + 1], mixture[row, i]


@kernel
def start_from_labels(
    intensity: Floats, log_intensity: Floats, counts: Floats, fitting: Fitting
) -> Floats:
    """Table I's start: one distribution for each label. `counts` is `(strips, 3, values)`."""
    mixtures = np.ones((counts.shape[0], 3, COMPONENTS))
    sums = np.empty((COMPONENTS, 3))
    for strip in range(counts.shape[0]):
        sums.fill(0.0)
        for i in range(COMPONENTS):
            for j in range(intensity.size):
                sums[i, 0] += counts[strip, i, j]
                sums[i, 1] += counts[strip, i, j] * intensity[j]
                sums[i, 2] += counts[strip, i, j] * log_intensity[j]
        _maximise(sums, fitting, mixtures[strip])
        _order(mixtures[strip])
    return mixtures


@kernel
def improve(
    intensity: Floats, log_intensity: Floats, counts: Floats, fitting: Fitting, mixtures: Floats
) -> None:
    """Run EM on `mixtures`, in place. `counts` is `(strips, values)`."""
    sums = np.empty((COMPONENTS, 3))
    constant, share = np.empty(COMPONENTS), np.empty(COMPONENTS)
    for strip in range(counts.shape[0]):
        mixture = mixtures[strip]
        for iteration in range(fitting.max_iterations):
            for i in range(COMPONENTS):
                weight, shape = mixture[WEIGHT, i], mixture[SHAPE, i]
                constant[i] = math.log(weight) if weight > 0 else -1e300
                constant[i] -= math.lgamma(shape) + shape * math.log(mixture[SCALE, i])
            sums.fill(0.0)
            for j in range(intensity.size):
                if counts[strip, j] == 0:
                    continue
                for i in range(COMPONENTS):
                    share[i] = constant[i] + mixture[SHAPE, i] * log_intensity[j]
                    share[i] -= intensity[j] / mixture[SCALE, i]
                likeliest = max(share[0], share[1], share[2])
                for i in range(COMPONENTS):
                    gap = share[i] - likeliest
                    share[i] = 1.0 if gap == 0 else 0.0 if gap < -25 else math.exp(gap)
                per_share = counts[strip, j] / (share[0] + share[1] + share[2])
                for i in range(COMPONENTS):
                    sums[i, 0] += share[i] * per_share
                    sums[i, 1] += share[i] * per_share * intensity[j]
                    sums[i, 2] += share[i] * per_share * log_intensity[j]
            before = mixture.copy()
            _maximise(sums, fitting, mixture)
            _order(mixture)
            moved = norm = 0.0
            for row in range(3):
                for i in range(COMPONENTS):
                    moved += (mixture[row, i] - before[row, i]) ** 2
                    norm += mixture[row, i] ** 2
            if iteration >= PARTING_ITERATIONS and moved < fitting.tolerance**2 * norm:
                break


@kernel
def component_densities(intensity: Floats, log_intensity: Floats, mixtures: Floats) -> Floats:
    """Eq. 3 as a density of log I, `(strips, COMPONENTS, values)`.

    A dropped component takes the density of the nearest one that is left.
    """
    densities = np.empty((mixtures.shape[0], COMPONENTS, intensity.size))
    for strip in range(mixtures.shape[0]):
        mixture = mixtures[strip]
        for i in range(COMPONENTS):
            source = i
            for other in (1, i, 2 - i, 0, 2):
                if mixture[WEIGHT, source] == 0:
                    source = other
            shape, scale = mixture[SHAPE, source], mixture[SCALE, source]
            constant = -math.lgamma(shape) - shape * math.log(scale)
            for j in range(intensity.size):
                exponent = constant + shape * log_intensity[j] - intensity[j] / scale
                densities[strip, i, j] = math.exp(exponent) if exponent > -60 else 1e-26
    return densities


def fit_from_random_starts(
    intensity: Floats, counts: Floats, fitting: Fitting, random: np.random.Generator
) -> Floats:
    """Section II-B: each strip's likeliest mixture from ten random labellings.

    One more start labels the rising `intensity` by thirds. Without it all ten often end with two
    components alike, and a gamma mixture then fits worse than the exponential one that it contains.
    """
    log_intensity = np.log(intensity)
    starts = [
        random.multinomial(counts.astype(np.int64), [1 / COMPONENTS] * COMPONENTS).swapaxes(1, 2)
        for _ in range(RANDOM_STARTS)
    ]
    rank = (counts.cumsum(axis=1) - counts / 2) / counts.sum(axis=1, keepdims=True)
    thirds = (rank * COMPONENTS).astype(int)[:, None] == np.arange(COMPONENTS)[:, None]
    tries, log_posteriors = [], []
    for labels in (*starts, counts[:, None] * thirds):
        labelled = np.ascontiguousarray(labels, np.float64)
        mixtures = start_from_labels(intensity, log_intensity, labelled, fitting)
        improve(intensity, log_intensity, counts, fitting, mixtures)
        weights = mixtures[:, WEIGHT]
        densities = component_densities(intensity, log_intensity, mixtures)
        mixed = np.einsum("si,sij->sj", weights, densities)
        log_prior = np.log(np.where(weights > 0, weights, 1)) @ fitting.prior_counts
        tries.append(mixtures)
        log_posteriors.append((counts * np.log(mixed + TINY)).sum(axis=1) + log_prior)
    best: Floats = np.array(tries)[np.argmax(log_posteriors, axis=0), np.arange(len(counts))]
    return best


def fit_mixture(
    intensity: ArrayLike, mixture: Mixture = "gamma", seed: int = 0
) -> tuple[Floats, Floats, Floats]:
    """The weights, shapes and scales that Table I gives for a sample of positive intensities."""
    values = np.sort(np.array(intensity, np.float64).ravel())
    unit = values.max() / 1000  # section II-A
    fitting = published_fitting(np.zeros(COMPONENTS), mixture)
    weights, shapes, scales = fit_from_random_starts(
        np.maximum(values / unit, 1e-12),
        np.ones((1, values.size)),
        fitting,
        np.random.default_rng(seed),
    )[0]
    return weights, shapes, scales * unit
