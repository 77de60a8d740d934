"""Frames of every kind as grey B-mode pictures, for people to look at. Nothing measures these."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from intima_engine import Frame

MAX_ROWS = 1200
DYNAMIC_RANGE_DB = 55.0
WHITE_QUANTILE = 0.999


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
    # A damaged frame is still shown: what overflows, or is no number, comes out black or white.
    with np.errstate(all="ignore"):
        values, stride = _brightness(frame)
        merged = -(-values.shape[1] // max_rows)
        values = _average_rows(values, merged)
        if geometry.kind != "bmode":
            values = _compress(values)
        elif frame.data.dtype != np.uint8:
            values = _stretch(values)
        pixels = np.ascontiguousarray(np.fmin(np.fmax(values, 0), 255).astype(np.uint8).T)
    value_step_mm = stride * geometry.axial_step_mm
    top_mm = geometry.depth_origin_mm - value_step_mm / 2
    return Picture(
        pixels,
        left_mm=-geometry.lateral_step_mm / 2,
        right_mm=geometry.width_mm + geometry.lateral_step_mm / 2,
        top_mm=top_mm,
        bottom_mm=top_mm + len(pixels) * merged * value_step_mm,
    )


def _brightness(frame: Frame) -> tuple[NDArray[Any], int]:
    """The echo's power, or B-mode's own grey, and how many samples lie between two values."""
    match frame.geometry.kind:
        case "bmode":
            return frame.data.astype(np.float32), 1
        case "rf":
            return np.square(np.abs(_analytic_at_half_rate(frame.data))), 2
        case _:
            samples = frame.data if frame.geometry.kind == "iq" else frame.data.astype(np.float32)
            return np.square(np.abs(samples)), 1


def _analytic_at_half_rate(rf: NDArray[Any]) -> NDArray[np.complex64]:
    """The positive frequencies fill half the band, so every second sample loses nothing."""
    samples = rf.shape[1]
    half = scipy.fft.next_fast_len(-(-samples // 2), real=True)
    centred = rf.astype(np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    spectrum = scipy.fft.rfft(centred, 2 * half, axis=1)[:, :half]
    # An amplifier's slow drift is no echo, and would fill the lumen with haze.
    spectrum[:, : half // 50] = 0
    analytic: NDArray[np.complex64] = scipy.fft.ifft(spectrum, axis=1, overwrite_x=True)
    return analytic[:, : -(-samples // 2)]


def _average_rows(values: NDArray[Any], merged: int) -> NDArray[Any]:
    if merged == 1:
        return values
    end = values.shape[1] // merged * merged
    total = values[:, 0:end:merged].copy()
    for offset in range(1, merged):
        total += values[:, offset:end:merged]
    total /= merged
    return total


def _compress(power: NDArray[Any]) -> NDArray[Any]:
    level_db: NDArray[Any] = 10 * np.log10(power)
    some_db = level_db[::3, ::5]
    some_db = some_db[np.isfinite(some_db)]
    white_db = float(np.quantile(some_db, WHITE_QUANTILE)) if some_db.size else 0.0
    # The square is a scanner's grey map: blood comes out black, and tissue darker than the walls.
    share: NDArray[Any] = np.fmax((level_db - white_db) / DYNAMIC_RANGE_DB + 1, 0)
    return 255 * share * share


def _stretch(grey: NDArray[Any]) -> NDArray[Any]:
    """Grey in units that only the scanner knows: darkest to brightest."""
    finite = grey[np.isfinite(grey)]
    black, white = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    grey -= black
    grey /= (white - black) / 255
    return grey
