"""Whether the time from one upstroke to the next was a heartbeat."""

import numpy as np

from intima_engine.measurement.history import Table, Upstroke
from intima_engine.measurement.upstrokes import MEDIAN_BEND_SDS

DURATION_RANGE_S = (0.27, 1.95)
# A rise this large speaks for itself, in any rhythm. A smaller one has to repeat.
CLEAR_MM = 0.2
CLEAR_SDS = 7.0
NOISE_RISE_MM = 0.12
# A fall of the whole distension takes an artery longer than this, and a slip of the track less.
QUICKEST_FALL_S = 0.075
LARGEST_FALL_SHARE = 0.72
MIN_REPEATED_SAMPLES = 14
REGULAR_SHARE = 0.15


def is_ripple(rise: Upstroke, beat: Upstroke) -> bool:
    """Whether a rise is mere noise beside a beat's, or the wave after its dicrotic notch.

    That wave starts before the diameter is back down, which a weak beat does not.
    """
    starts_high = rise.min_diameter_mm > beat.min_diameter_mm + 0.2 * beat.rise_mm
    doubtful = starts_high or rise.rise_mm < NOISE_RISE_MM
    return rise.rise_mm < (0.55 if doubtful else 0.3) * beat.rise_mm


def is_beat(opening: Upstroke, closing: Upstroke, samples: Table, last_interval_s: float) -> bool:
    """Whether the diameter came back smoothly, in a heartbeat's time, from a real rise."""
    duration_s = closing.clock_s - opening.clock_s
    if (
        not (opening.measurable and opening.arterial and closing.arterial)
        or duration_s < DURATION_RANGE_S[0]
        or abs(closing.min_diameter_mm - opening.min_diameter_mm) > 0.7 * opening.rise_mm
        or is_ripple(opening, closing)
    ):
        return False
    noise_mm = _noise_sd_mm(samples)
    if _fell_abruptly(opening, samples, noise_mm):
        return False
    if _is_clear(opening, noise_mm) and _is_clear(closing, noise_mm):
        return True
    return abs(duration_s / last_interval_s - 1) <= REGULAR_SHARE and _repeats(samples, duration_s)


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


def _repeats(samples: Table, period_s: float) -> bool:
    """Whether the waveform is far more like itself one period earlier than half a period."""
    clocks_s, diameters_mm = samples[:, 0], samples[:, 1]
    start = int(clocks_s.searchsorted(clocks_s[0] + period_s))
    if len(samples) - start < MIN_REPEATED_SAMPLES:
        return False
    whole_mm, half_mm = (
        diameters_mm[start:] - np.interp(clocks_s[start:] - lag_s, clocks_s, diameters_mm)
        for lag_s in (period_s, period_s / 2)
    )
    # Few samples can agree by chance, so they have to agree more closely.
    allowed = min(0.3, 0.008 * len(whole_mm))
    return bool(whole_mm.var() < allowed * half_mm.var())
