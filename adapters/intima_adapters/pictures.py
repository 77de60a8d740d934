"""Frames of every kind as grey B-mode pictures, for people to look at. Nothing measures these."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from intima_engine import Frame, Kind

Grey = NDArray[np.float32]

MAX_ROWS = 1200
DYNAMIC_RANGE_DB = 55.0
WHITE_QUANTILE = 0.999
# Lines are worked on a few at a time, so that the intermediate arrays stay in the cache.
BLOCK_SAMPLES = 2**16


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """`pixels` is `(rows, lines)`, the skin at the top. The edges are its outer rim."""

    pixels: NDArray[np.uint8]
    left_mm: float
    right_mm: float
    top_mm: float
    bottom_mm: float

    @property
    def extent_mm(self) -> tuple[float, float, float, float]:
        """As matplotlib's `imshow` takes it."""
        return self.left_mm, self.right_mm, self.bottom_mm, self.top_mm


def grey_picture(frame: Frame, max_rows: int = MAX_ROWS) -> Picture:
    """The frame as a scanner would show it. Samples are averaged down to `max_rows` or fewer."""
    geometry = frame.geometry
    stride = 2 if geometry.kind == "rf" else 1
    values = -(-geometry.samples // stride)
    merged = -(-values // max_rows)
    grey = np.empty((geometry.lines, values // merged), np.float32)
    block_lines = max(BLOCK_SAMPLES // geometry.samples, 8)
    # A damaged frame is still shown: what overflows, or is no number, comes out black or white.
    with np.errstate(all="ignore"):
        for first in range(0, geometry.lines, block_lines):
            block = slice(first, first + block_lines)
            _average_rows(_brightness(frame.data[block], geometry.kind), merged, out=grey[block])
        if geometry.kind != "bmode":
            _compress(grey)
        elif frame.data.dtype != np.uint8:
            _stretch(grey)
        pixels = np.ascontiguousarray(grey.astype(np.uint8).T)
    value_step_mm = stride * geometry.axial_step_mm
    top_mm = geometry.depth_origin_mm - value_step_mm / 2
    return Picture(
        pixels,
        left_mm=-geometry.lateral_step_mm / 2,
        right_mm=geometry.width_mm + geometry.lateral_step_mm / 2,
        top_mm=top_mm,
        bottom_mm=top_mm + len(pixels) * merged * value_step_mm,
    )


def _brightness(lines: NDArray[Any], kind: Kind) -> NDArray[Any]:
    """The echo's power, or B-mode's own grey."""
    if kind == "bmode":
        return lines
    echo = _analytic_at_half_rate(lines) if kind == "rf" else lines
    power: NDArray[Any] = np.square(echo.real, dtype=np.float32)
    if kind != "envelope":
        power += np.square(echo.imag)
    return power


def _analytic_at_half_rate(rf: NDArray[Any]) -> NDArray[np.complex64]:
    """The positive frequencies fill half the band, so every second sample loses nothing."""
    samples = rf.shape[1]
    half = scipy.fft.next_fast_len(-(-samples // 2), real=True)
    centred = np.zeros((len(rf), 2 * half), np.float32)
    centred[:, :samples] = rf
    centred[:, :samples] -= centred[:, :samples].mean(axis=1, keepdims=True)
    spectrum = scipy.fft.rfft(centred, axis=1)[:, :half]
    # An amplifier's slow drift is no echo, and would fill the lumen with haze.
    spectrum[:, : half // 50] = 0
    analytic: NDArray[np.complex64] = scipy.fft.ifft(spectrum, axis=1, overwrite_x=True)
    return analytic[:, : -(-samples // 2)]


def _average_rows(values: NDArray[Any], merged: int, out: Grey) -> None:
    end = out.shape[1] * merged
    out[:] = values[:, 0:end:merged]
    for offset in range(1, merged):
        out += values[:, offset:end:merged]
    out /= merged


def _compress(grey: Grey) -> None:
    """From power to 0-255, in place."""
    some = grey[::5, ::7]
    some = some[np.isfinite(some) & (some > 0)]
    grey /= float(np.quantile(some, WHITE_QUANTILE)) if some.size else 1.0
    black = 10 ** (-DYNAMIC_RANGE_DB / 10)
    np.fmin(np.fmax(grey, black, out=grey), 1, out=grey)
    np.log(grey, out=grey)
    grey -= math.log(black)
    # The square is a scanner's grey map: blood comes out black, and tissue darker than the walls.
    grey *= grey
    grey *= 255 / math.log(black) ** 2


def _stretch(grey: Grey) -> None:
    """From units that only the scanner knows to 0-255, in place."""
    finite = grey[np.isfinite(grey)]
    black, white = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    grey -= black
    grey /= (white - black) / 255
    np.fmin(np.fmax(grey, 0, out=grey), 255, out=grey)
