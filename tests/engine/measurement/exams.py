"""Diameter waveforms with known beats, and a loop that measures them."""

import numpy as np

from intima_engine.measurement import History, measure

X_MM = np.arange(77) * 0.5
EVEN_MM = np.full(len(X_MM), 0.6)
ALL_USABLE = np.ones(len(X_MM), bool)
NO_WALL = (X_MM[:0], EVEN_MM[:0], ALL_USABLE[:0])


def bump(since, centre, width):
    return np.exp(-(((since - centre) / width) ** 2))


def rise(since, length):
    return np.sin(np.pi / 2 * np.clip(since / length, 0, 1)) ** 2


def run_off(since_s, period_s, rise_s, decay_s):
    """A rise, then a decay that is back at zero when the beat ends."""
    decay, end = (np.exp(-np.maximum(s - rise_s, 0) / decay_s) for s in (since_s, period_s))
    return rise(since_s, rise_s) * (decay - end) / (1 - end)


SHAPES = {
    "run-off": lambda s, period: run_off(s, period, 0.13, 0.4),
    "notched": lambda s, period: (
        run_off(s, period, 0.12, 0.3)
        + 0.25 * bump(s, 0.42 * period, 0.06 * period)
        - 0.1 * bump(s, 0.33 * period, 0.04 * period)
    ),
    "peaked": lambda s, period: bump(s / period, 0.2, 0.075) + 0.5 * bump(s / period, 0.42, 0.2),
    "shouldered": lambda s, period: (
        0.75 * run_off(s, period, 0.1, 0.8) + 0.4 * bump(s / period, 0.3, 0.12)
    ),
    "sine": lambda s, period: np.sin(np.pi * s / period) ** 2,
}


def pulse_mm(times_s, onsets_s, distension_mm=0.5, shape="notched"):
    """Beats that begin at `onsets_s`, which must enclose `times_s`; each spans `distension_mm`."""
    wave = np.zeros(len(times_s))
    for onset_s, period_s in zip(onsets_s, np.diff(onsets_s), strict=False):
        whole = SHAPES[shape](np.linspace(0, period_s, 500), period_s)
        during = (times_s >= onset_s) & (times_s < onset_s + period_s)
        part = SHAPES[shape](times_s[during] - onset_s, period_s)
        wave[during] = (part - whole.min()) / np.ptp(whole)
    return 6.0 + distension_mm * wave


def regular_onsets_s(rate_bpm, duration_s, phase=0.4):
    return (np.arange(duration_s * rate_bpm / 60 + 2) - phase) * 60 / rate_bpm


def measure_all(
    times_s, diameters_mm, wall=lambda index: (X_MM, EVEN_MM, ALL_USABLE), actions=None
):
    """Each frame's `Measurements`. A NaN diameter stands for an unseen near wall."""
    history, found = History(), []
    elapsed_s = np.diff(times_s, prepend=times_s[0]).round(6).tolist()
    for index, diameter_mm in enumerate(np.asarray(diameters_mm).tolist()):
        history, measurements = measure(
            history,
            index,
            elapsed_s[index],
            float(times_s[index]),
            *wall(index),
            None if np.isnan(diameter_mm) else diameter_mm,
            (actions or {}).get(index, ()),
        )
        found.append(measurements)
    return found


def all_beats(found):
    return list({beat.number: beat for each in found for beat in each.beats}.values())
