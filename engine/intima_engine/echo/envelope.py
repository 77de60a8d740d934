"""The kernel that detects the envelope, on only the samples that a band needs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intima_engine.arrays import Floats, Indices, Singles
from intima_engine.compiling import inner, kernel

RF, IQ, AMPLITUDE, GREY = range(4)

SILENCE = 1e-12
"""Added to every intensity, since exact zeros have no logarithm."""

HALF_TAPS = 12
"""Fixed, so that the compiler unrolls the filter. Finely sampled RF is merged to suit it."""


@inner
def _load(
    data: NDArray[Any], line: int, start: int, merge: int, scale: float, out: Singles
) -> None:
    """Sums of `merge` samples from `start` on; the line's end samples stand in beyond its ends."""
    gain, samples = np.float32(scale), data.shape[1]
    first, last = 0, out.size
    if start < 0 or start + out.size * merge > samples:
        first = min(max((merge - 1 - start) // merge, 0), out.size)
        last = min(max((samples - start) // merge, first), out.size)
        for j in range(first):
            out[j] = np.float32(data[line, 0]) * np.float32(merge) * gain
        for j in range(last, out.size):
            out[j] = np.float32(data[line, samples - 1]) * np.float32(merge) * gain
    # Unsigned indices spare numba's test for negative ones, so that these loops are vectorised.
    source, target = np.uint64(start + first * merge), np.uint64(first)
    if merge == 1:
        for n in range(np.uint64(last - first)):
            out[target + n] = np.float32(data[line, source + n]) * gain
    elif merge == 2:
        for n in range(np.uint64(last - first)):
            pair = np.float32(data[line, source + n + n])
            out[target + n] = (pair + np.float32(data[line, source + n + n + np.uint64(1)])) * gain
    else:
        for n in range(np.uint64(last - first)):
            total = np.float32(0)
            for m in range(np.uint64(merge)):
                total += np.float32(data[line, source + n * np.uint64(merge) + m])
            out[target + n] = total * gain


@kernel
def _filter(phases: Singles, every: int, taps: Singles, out: Singles) -> None:
    """The intensity of RF at `every`-th sample, where `phases[p, j]` is sample `j * every + p`.

    Parted so, the filter reads neighbours whatever `every` is. It reaches `HALF_TAPS` each way.
    Give `every` as a literal: numba then compiles for that value, and unrolls the loop.
    """
    for j in range(out.size):
        real, imaginary = taps[0] * phases[0, j + HALF_TAPS // every], np.float32(0)
        for k in range(1, HALF_TAPS + 1):
            before = phases[k % every, j + (HALF_TAPS - k) // every]
            after = phases[k % every, j + (HALF_TAPS + k) // every]
            real += taps[k] * (before + after)
            imaginary += taps[HALF_TAPS + k] * (before - after)
        out[j] = real * real + imaginary * imaginary


@inner
def _detect(raw: Singles, mode: int, taps: Singles, phases: Singles, out: Singles) -> None:
    """Intensity from `raw`. `phases` is room for parting RF, with a row for each phase."""
    if mode == RF and len(phases) == 1:
        for j in range(raw.size):
            phases[0, j] = raw[j]
        _filter(phases, 1, taps, out)
    elif mode == RF:
        for j in range(phases.shape[1]):
            phases[0, j], phases[1, j] = raw[2 * j], raw[2 * j + 1]
        _filter(phases, 2, taps, out)
    elif mode == IQ:
        for j in range(out.size):
            out[j] = raw[2 * j] * raw[2 * j] + raw[2 * j + 1] * raw[2 * j + 1]
    elif mode == AMPLITUDE:
        for j in range(out.size):
            out[j] = raw[j] * raw[j]
    else:
        for j in range(out.size):
            out[j] = raw[j]


@inner
def _add_resampled(values: Singles, first: float, spacing: float, out: Singles) -> None:
    # Fixed point with 20 fractional bits: unsigned integers spare a conversion and a sign test.
    position, stride = np.uint64(first * 2**20), np.uint64(spacing * 2**20 + 0.5)
    for row in range(out.size):
        index = position >> np.uint64(20)
        fraction = np.float32(np.int32(position & np.uint64(2**20 - 1))) * np.float32(2.0**-20)
        out[row] += values[index] + fraction * (values[index + np.uint64(1)] - values[index])
        position += stride


@kernel
def pooled_intensity(
    data: NDArray[Any],
    mode: int,
    merge: int,
    scale: float,
    taps: Singles,
    lines: Indices,
    line_offsets: Floats,
    top_mm: Floats,
    origin_mm: float,
    sample_mm: float,
    row_mm: float,
    out: Singles,
) -> bool:
    """Fill `out`, `(bands * columns, rows)`, with the mean intensity (or grey) of their `lines`.

    Row 0 follows `top_mm` across each column, so that a tilted wall stays sharp. IQ `data` holds
    real and imaginary parts in turn. Returns whether every value is a number.
    """
    columns, rows, row_samples = len(lines), out.shape[1], row_mm / sample_mm
    # An envelope varies far more slowly than its carrier, so it is detected about once a row.
    every = 2 if mode == RF and row_samples >= 2 * merge else 1
    spacing = row_samples / merge / every
    margin = HALF_TAPS if mode == RF else 0
    parts = 2 if mode == IQ else 1
    count = (int(rows * spacing) + 10) // 8 * 8
    raw = np.empty((count * every + 2 * margin) * parts, np.float32)
    phases = np.empty((every, raw.size // every), np.float32)
    detected = np.empty(count, np.float32)
    spoilt = 0
    for place in range(len(out)):
        column, pooled = place % columns, out[place]
        left, right = place - (column > 0), place + (column < columns - 1)
        slope_mm = (top_mm[right] - top_mm[left]) / max(right - left, 1)
        for row in range(rows):
            pooled[row] = 0
        for n in range(lines.shape[1]):
            top = (top_mm[place] + slope_mm * line_offsets[column, n] - origin_mm) / sample_mm
            top -= (merge - 1) / 2
            top = top if abs(top) < 1e9 else 0.0
            start = math.floor(top)
            _load(data, lines[column, n], (start - margin * merge) * parts, merge, scale, raw)
            _detect(raw, mode, taps, phases, detected)
            _add_resampled(detected, (top - start) / merge / every, spacing, pooled)
        for row in range(rows):
            pooled[row] = pooled[row] * np.float32(1 / lines.shape[1]) + np.float32(SILENCE)
            spoilt += not abs(pooled[row]) < np.float32(1e30)
    return spoilt == 0
