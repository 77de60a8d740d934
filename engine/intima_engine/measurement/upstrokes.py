"""Telling a systolic upstroke from noise, breathing and jumps, and measuring it.

These functions run about twice a beat, on a few dozen samples, so they use plain floats.
"""

from bisect import bisect_left
from math import isnan, nan

import numpy as np

from intima_engine.measurement.history import Sample, Table, Upstroke

MIN_DISTENSION_MM = 0.09
MIN_DISTENSION_SDS = 6.0
LONGEST_RISE_S = 0.8
# From a quarter to three quarters of the rise, a pulse takes less than this and a breath more.
SLOWEST_MIDDLE_S = 0.26
# No artery does nearly all of its rise this quickly: the probe or the track has jumped.
JUMP_S = 0.06
JUMP_SHARE = 0.95
END_DIASTOLE_S = 0.12
END_DIASTOLE_SHARE = 0.15
LONGEST_FRAME_GAP_S = 0.16


def noise_sd_mm(diameters_mm: Table) -> float:
    """From the lower second differences, which the pulse hardly touches."""
    bends_mm = np.abs(diameters_mm[:-2] + diameters_mm[2:] - 2 * diameters_mm[1:-1])
    bends_mm.sort()
    # For white noise, two fifths of them lie under 0.524 * sqrt(6) standard deviations.
    return float(bends_mm[len(bends_mm) * 2 // 5]) / 1.284 if len(bends_mm) >= 8 else 0.0


def find_upstroke(
    samples: Table, after_s: float, peak_s: float, noise_mm: float
) -> Upstroke | None:
    """The upstroke that began after `after_s` and peaked at `peak_s`, if it was one."""
    clocks_s, diameters_mm = samples[:, :2].T.tolist()
    peak = bisect_left(clocks_s, peak_s)
    first = bisect_left(clocks_s, max(after_s, peak_s - LONGEST_RISE_S))
    if not first < peak < len(clocks_s) - 1:
        return None
    base_mm = min(diameters_mm[first:peak])
    height_mm = diameters_mm[peak] - base_mm
    if height_mm < max(MIN_DISTENSION_MM, MIN_DISTENSION_SDS * noise_mm):
        return None
    quarter_s, half_s, three_quarters_s = _crossings_s(
        clocks_s, diameters_mm, peak, base_mm, height_mm
    )
    middle_s = three_quarters_s - quarter_s
    if middle_s > SLOWEST_MIDDLE_S:
        return None

    # Only just before the rise: under a drift, the cycle's lowest point may come much earlier.
    rising = bisect_left(clocks_s, quarter_s)
    earliest = bisect_left(clocks_s, quarter_s - max(END_DIASTOLE_S, middle_s) - 0.04)
    foot = min(range(max(min(earliest, rising - 2), first), rising), key=diameters_mm.__getitem__)
    rise = range(foot, peak + 1)
    foot_mm = diameters_mm[foot]
    rise_mm = diameters_mm[peak] - foot_mm
    if rise_mm < MIN_DISTENSION_MM or _is_jump(clocks_s, diameters_mm, rise, rise_mm):
        return None

    longest_gap_s = max(clocks_s[index + 1] - clocks_s[index] for index in rise)
    measurable = clocks_s[foot] - clocks_s[0] >= 0.03 and longest_gap_s <= LONGEST_FRAME_GAP_S
    foot_mm = _level_mm(diameters_mm, foot, noise_mm)
    peak_mm = _peak_mm(clocks_s, diameters_mm, peak, noise_mm)
    imts_mm = _end_diastolic_imts_mm(samples, clocks_s, foot, END_DIASTOLE_SHARE * rise_mm)
    label = Sample(*samples[foot].tolist())[-3:]
    return Upstroke(half_s, foot_mm, peak_mm - foot_mm, float(measurable), *imts_mm, *label)


def _crossings_s(
    clocks_s: list[float], diameters_mm: list[float], peak: int, base_mm: float, height_mm: float
) -> list[float]:
    """When the rise passed a quarter, a half and three quarters of its height."""
    index = peak
    while diameters_mm[index - 1] >= base_mm + height_mm / 4:
        index -= 1
    crossings_s = []
    for share in (0.25, 0.5, 0.75):
        level_mm = base_mm + share * height_mm
        while diameters_mm[index] < level_mm:
            index += 1
        back = (diameters_mm[index] - level_mm) / (diameters_mm[index] - diameters_mm[index - 1])
        crossings_s.append(clocks_s[index] - back * (clocks_s[index] - clocks_s[index - 1]))
    return crossings_s


def _is_jump(clocks_s: list[float], diameters_mm: list[float], rise: range, rise_mm: float) -> bool:
    return any(
        diameters_mm[end] - diameters_mm[start] > JUMP_SHARE * rise_mm
        and clocks_s[end] - clocks_s[start] <= JUMP_S
        for start in rise
        for end in range(start + 1, min(start + 3, rise.stop))
    )


def _level_mm(diameters_mm: list[float], extreme: int, noise_mm: float) -> float:
    """Noise exaggerates an extreme, so neighbours that lie within its reach are averaged in."""
    neighbours_mm = diameters_mm[max(extreme - 2, 0) : extreme + 3]
    close_mm = [mm for mm in neighbours_mm if abs(mm - diameters_mm[extreme]) <= 2 * noise_mm]
    return sum(close_mm) / len(close_mm)


def _peak_mm(clocks_s: list[float], diameters_mm: list[float], peak: int, noise_mm: float) -> float:
    """The top of the parabola through three samples, since peaks fall between frames."""
    before_s, after_s = clocks_s[peak] - clocks_s[peak - 1], clocks_s[peak + 1] - clocks_s[peak]
    up = (diameters_mm[peak] - diameters_mm[peak - 1]) / before_s
    down = (diameters_mm[peak] - diameters_mm[peak + 1]) / after_s
    slope = (up * after_s - down * before_s) / (before_s + after_s)
    bend = (up + down) / (before_s + after_s)
    between_mm = slope**2 / (4 * bend) if bend > 0 else 0.0
    return _level_mm(diameters_mm, peak, noise_mm) + between_mm


def _end_diastolic_imts_mm(
    samples: Table, clocks_s: list[float], foot: int, tolerance_mm: float
) -> tuple[float, float]:
    """Mean and maximum IMT, averaged over the few samples that are at the minimum diameter."""
    start = bisect_left(clocks_s, clocks_s[foot] - END_DIASTOLE_S)
    highest_mm = float(samples[foot, 1]) + tolerance_mm
    imts_mm = [
        (imt_mm, max_imt_mm)
        for diameter_mm, imt_mm, max_imt_mm in samples[start : foot + 3, 1:4].tolist()
        if diameter_mm <= highest_mm and not isnan(imt_mm)
    ]
    if not imts_mm:
        return nan, nan
    means_mm, maxima_mm = zip(*imts_mm, strict=True)
    return sum(means_mm) / len(imts_mm), sum(maxima_mm) / len(imts_mm)
