"""Whether the time from one upstroke to the next was a heartbeat."""

from math import hypot, log

import numpy as np

from intima_engine.measurement.history import Table, Upstroke

DURATION_RANGE_S = (0.27, 1.95)
# A rise this large speaks for itself, in any rhythm. A smaller one has to repeat.
CLEAR_MM = 0.2
CLEAR_SDS = 7.0
NOISE_RISE_MM = 0.12
LATEST_DICROTIC_S = 0.46
EARLY_BEAT_S = 0.6
# A fall of the whole distension takes an artery longer than this, and a slip of the track less.
QUICKEST_FALL_S = 0.075
LARGEST_FALL_SHARE = 0.72
MIN_REPEATED_SAMPLES = 14
REGULAR_SHARE = 0.15
# The median size of white noise's second differences, 0.6745 * sqrt(6), in standard deviations.
MEDIAN_BEND_SDS = 1.652
# A cycle that rises in this time, and ends this far from where it began, could as well be a
# wandering diameter's as a pulse's. Doing better than the second of each pair proves no more.
TELLING_MIDDLE_S = (0.092, 0.03)
TELLING_MISMATCH = (0.26, 0.05)


def is_ripple(rise: Upstroke, beat: Upstroke) -> bool:
    """Whether a rise is mere noise beside a beat's, or the wave after its dicrotic notch.

    That wave starts before the diameter is back down, which a weak beat does not.
    """
    in_time = abs(rise.clock_s - beat.clock_s) <= LATEST_DICROTIC_S
    doubtful = (in_time and _left_over(beat, rise) > 0.2) or rise.rise_mm < NOISE_RISE_MM
    return rise.rise_mm < (0.55 if doubtful else 0.3) * beat.rise_mm


def overshoots(rise: Upstroke, beat: Upstroke) -> bool:
    """Whether a rise ends so far above the beat before it that a jump must be part of it.

    An early beat starts from higher up, but is weak, and so peaks no higher than the last.
    """
    early = _is_soon(beat, rise) and _left_over(beat, rise) > 0.25
    return _peak_gain(beat, rise) > (0.35 if early else 0.8) and not is_ripple(beat, rise)


def is_beat(opening: Upstroke, closing: Upstroke, samples: Table, last_interval_s: float) -> bool:
    """Whether the diameter came back smoothly, in a heartbeat's time, from a real rise."""
    duration_s = closing.clock_s - opening.clock_s
    if (
        not (opening.measurable and opening.arterial and closing.arterial)
        or duration_s < DURATION_RANGE_S[0]
        or not _came_back(opening, closing)
        or is_ripple(opening, closing)
    ):
        return False
    noise_mm = _noise_sd_mm(samples)
    if _fell_abruptly(opening, samples, noise_mm):
        return False
    if _is_clear(opening, noise_mm) and _is_clear(closing, noise_mm):
        return True
    return _repeats(samples, duration_s, last_interval_s)


def pulse_evidence(
    opening: Upstroke, closing: Upstroke, samples: Table, last_interval_s: float
) -> float:
    """How much likelier a beat is from a pulse than from a wandering diameter, as rough log odds.

    A heart ejects briskly in any rhythm, and mostly between the same two pressures. The weights
    were fitted to synthetic pulses, regular and irregular, and to random walks.
    """
    # Straight lines between samples make a rise look slower, by about half of their interval.
    middle_s = max(opening.middle_s, closing.middle_s) - 0.45 * closing.frame_s
    mismatch = hypot(_left_over(opening, closing), _peak_gain(opening, closing))
    return (
        2.2 * _log_below(middle_s, *TELLING_MIDDLE_S)
        + 2.5 * _log_below(mismatch, *TELLING_MISMATCH)
        + 1.3 * _repeats(samples, closing.clock_s - opening.clock_s, last_interval_s)
    )


def _log_below(value: float, neutral: float, least: float) -> float:
    return log(neutral / max(value, least))


def _came_back(opening: Upstroke, closing: Upstroke) -> bool:
    """Only a beat that is cut short may end high, or be followed by a much lower peak."""
    if _is_soon(opening, closing):
        return abs(_left_over(opening, closing)) <= 0.7
    return -0.7 <= _left_over(opening, closing) <= 0.4 and _peak_gain(opening, closing) >= -0.55


def _is_soon(beat: Upstroke, later: Upstroke) -> bool:
    return later.clock_s - beat.clock_s <= EARLY_BEAT_S


def _peak_gain(beat: Upstroke, later: Upstroke) -> float:
    """How much higher a later rise peaked, as a share of the beat's rise."""
    return _left_over(beat, later) + later.rise_mm / beat.rise_mm - 1


def _left_over(beat: Upstroke, later: Upstroke) -> float:
    """The share of a beat's rise that was still there when a later one began."""
    return (later.foot_mm - beat.foot_mm) / beat.rise_mm


def _noise_sd_mm(samples: Table) -> float:
    """From the second differences. At low frame rates the pulse itself inflates it."""
    diameters_mm = samples[:, 1]
    bends_mm = np.abs(diameters_mm[:-2] + diameters_mm[2:] - 2 * diameters_mm[1:-1])
    bends_mm.sort()
    return float(bends_mm[len(bends_mm) // 2]) / MEDIAN_BEND_SDS


def _is_clear(rise: Upstroke, noise_mm: float) -> bool:
    return rise.rise_mm >= max(CLEAR_MM, CLEAR_SDS * noise_mm)


def _fell_abruptly(opening: Upstroke, samples: Table, noise_mm: float) -> bool:
    start = samples[:, 0].searchsorted(opening.clock_s)
    steps = samples[start + 1 :, :2] - samples[start:-1, :2]
    allowed = steps[:, 0] / QUICKEST_FALL_S + 3 * noise_mm / opening.rise_mm
    allowed_mm = np.minimum(allowed, LARGEST_FALL_SHARE) * opening.rise_mm
    return bool((steps[:, 1] < -allowed_mm).any())


def _repeats(samples: Table, period_s: float, last_interval_s: float) -> bool:
    """Whether the waveform is far more like itself one period earlier than half a period."""
    clocks_s, diameters_mm = samples[:, 0], samples[:, 1]
    start = int(clocks_s.searchsorted(clocks_s[0] + period_s))
    regular = abs(period_s / last_interval_s - 1) <= REGULAR_SHARE
    if not regular or len(samples) - start < MIN_REPEATED_SAMPLES:
        return False
    whole_mm, half_mm = (
        diameters_mm[start:] - np.interp(clocks_s[start:] - lag_s, clocks_s, diameters_mm)
        for lag_s in (period_s, period_s / 2)
    )
    # Few samples can agree by chance, so they have to agree more closely.
    allowed = min(0.3, 0.008 * len(whole_mm))
    return bool(whole_mm.var() < allowed * half_mm.var())
