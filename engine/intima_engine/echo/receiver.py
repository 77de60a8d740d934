"""Tuning in to a scanner: the carrier, the gain and the grey scale, read from the frame itself."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Singles
from intima_engine.echo.envelope import HALF_TAPS
from intima_engine.frame import Frame

SOUND_MM_PER_US = 1.54
ECHO_RANGE_MHZ = (1.5, 30.0)

GREY_RANGE_DB = 50.0
"""What black to white stands for. Scanners do not say; vascular presets use 45 to 60 dB."""

STREAK_POINTS = 8
STREAK_HEADROOM = 1.3

LONGEST_PERIOD_SAMPLES = 8.0
"""The filter must span one and a half periods each way; slower carriers have samples merged."""

PASS_BAND = (0.3, 1.9)
"""In carriers. Wider than any probe's band, since cutting into it would ring before each echo."""

SURVEY_LINES = 12


class BadSamplesError(ArithmeticError):
    """A frame holds NaN or infinite samples."""


@dataclass(frozen=True, slots=True)
class Receiver:
    """How to turn one stream's samples into intensity."""

    scale: float
    """Brings the largest sample near 1, or for B-mode the grey levels to decibels."""
    merge: int
    taps: Singles
    """A one-sided band-pass filter: the even half from its centre, then the odd half."""


def tune(frame: Frame) -> Receiver:
    geometry = frame.geometry
    survey = frame.data[:: max(1, geometry.lines // SURVEY_LINES)]
    peak = float(np.abs(survey.astype(np.result_type(survey, np.float32))).max())
    if not peak < np.finfo(np.float32).max:
        raise BadSamplesError
    no_taps = np.zeros(2 * HALF_TAPS + 1, np.float32)
    if geometry.kind == "bmode":
        return Receiver(GREY_RANGE_DB / _grey_span(frame), 1, no_taps)
    scale = 1 / peak if peak > 1e-30 else 1.0
    if geometry.kind != "rf":
        return Receiver(scale, 1, no_taps)
    sampling_mhz = SOUND_MM_PER_US / (2 * geometry.axial_step_mm)
    carrier = _carrier((survey * scale).astype(np.float32), sampling_mhz)
    merge = int(1 / (carrier * LONGEST_PERIOD_SAMPLES)) + 1
    return Receiver(scale / merge, merge, _analytic_taps(carrier * merge))


def _grey_span(frame: Frame) -> float:
    """From black to the tissue's white. A scanner's text is white however dim its picture is."""
    geometry = frame.geometry
    every = (
        max(1, round(0.4 / geometry.lateral_step_mm)),
        max(1, round(0.1 / geometry.axial_step_mm)),
    )
    grey = frame.data[:: every[0], :: every[1]].astype(np.float64)
    black, span = grey.min(), np.ptp(grey)
    if not 1e-30 < span < np.inf or len(grey) < STREAK_POINTS:
        return GREY_RANGE_DB
    # Tissue shows as streaks that stay bright for 3 mm. Text does not, and a banner is flat.
    streaks = grey[: len(grey) // STREAK_POINTS * STREAK_POINTS].reshape(
        -1, STREAK_POINTS, grey.shape[1]
    )
    dimmest = streaks.min(axis=1)[np.ptp(streaks, axis=1) > 0.02 * span]
    white = np.percentile(dimmest, 99.7) if len(dimmest) else black
    return float(np.clip(STREAK_HEADROOM * (white - black), span / 2, span))


def _carrier(lines: Singles, sampling_mhz: float) -> float:
    """The echoes' centre frequency in cycles a sample. It is often far below the transmitted."""
    power = (np.abs(np.fft.rfft(lines - lines.mean(axis=1, keepdims=True))) ** 2).sum(axis=0)
    frequency = np.fft.rfftfreq(lines.shape[1])
    low, high = ECHO_RANGE_MHZ
    power[(frequency < low / sampling_mhz) | (frequency > high / sampling_mhz)] = 0
    # Squaring makes the echo's peak count for more than a broad floor of noise.
    weight = power.astype(np.float64) ** 2
    return float(weight @ frequency / weight.sum()) if weight.any() else 0.25


def _analytic_taps(carrier: float) -> Singles:
    low, high = PASS_BAND[0] * carrier, min(PASS_BAND[1] * carrier, 0.47)
    lag = np.arange(-HALF_TAPS, HALF_TAPS + 1)
    window = np.cos(np.pi * lag / (2 * HALF_TAPS + 4)) ** 2
    ideal = 2 * (high - low) * np.sinc((high - low) * lag) * np.exp(1j * np.pi * (low + high) * lag)
    taps = window * ideal
    taps -= window * taps.sum() / window.sum()  # no response at all to an offset
    return np.concatenate((taps.real[HALF_TAPS:], taps.imag[HALF_TAPS + 1 :])).astype(np.float32)
