"""Measuring one rise of the diameter, and whether an artery could have made it.

This runs about twice a beat, on a few samples, where plain floats are faster than numpy's calls.
"""

from bisect import bisect_left
from dataclasses import dataclass
from math import isnan, nan

from intima_engine.measurement.history import Sample, Table, Upstroke

MIN_DISTENSION_MM = 0.08
LONGEST_RISE_S = 0.8
# From a quarter to three quarters of the rise, a pulse takes less than this and a breath more.
SLOWEST_MIDDLE_S = 0.27
# No artery does nearly all of its rise this quickly: the probe or the track has jumped.
JUMP_S = 0.06
JUMP_SHARE = 0.95
END_DIASTOLE_S = 0.12
END_DIASTOLE_SHARE = 0.15
LONGEST_FRAME_GAP_S = 0.16


def find_upstroke(samples: Table, after_s: float, peak_s: float) -> Upstroke | None:
    """The rise that began after `after_s` and peaked at `peak_s`; None if it is too small."""
    wave = _Waveform(samples[:, 0].tolist(), samples[:, 1].tolist())
    first, peak = wave.index(max(after_s, peak_s - LONGEST_RISE_S)), wave.index(peak_s)
    if not first < peak < len(samples) - 1:
        return None
    base_mm = min(wave.mm[first:peak])
    if wave.mm[peak] - base_mm < MIN_DISTENSION_MM:
        return None
    quarter_s, half_s, three_quarters_s = wave.crossings_s(base_mm, peak)
    middle_s = three_quarters_s - quarter_s

    # Only just before the rise: under a drift, the cycle's lowest point may come much earlier.
    rising = max(wave.index(quarter_s), first + 1)
    earliest = min(wave.index(quarter_s - 0.04 - max(END_DIASTOLE_S, middle_s)), rising - 2)
    foot = min(range(max(earliest, first), rising), key=wave.mm.__getitem__)
    rise_mm = wave.mm[peak] - wave.mm[foot]
    if rise_mm < MIN_DISTENSION_MM:
        return None

    gap_s = max(wave.s[index + 1] - wave.s[index] for index in range(foot, peak + 1))
    measurable = wave.s[foot] - wave.s[0] >= 0.03 and gap_s <= LONGEST_FRAME_GAP_S
    arterial = middle_s <= SLOWEST_MIDDLE_S and not wave.jumps(foot, peak)
    late_diastole = samples[wave.index(wave.s[foot] - END_DIASTOLE_S) : foot + 3]
    return Upstroke(
        half_s,
        wave.s[foot],
        peak_s,
        middle_s,
        (wave.s[-1] - wave.s[0]) / (len(wave.s) - 1),
        wave.mm[foot],
        rise_mm,
        float(measurable),
        float(arterial),
        *_imts_mm(late_diastole, wave.mm[foot] + END_DIASTOLE_SHARE * rise_mm),
        *Sample(*samples[foot].tolist())[-3:],
    )


@dataclass(slots=True)
class _Waveform:
    """The samples' times and diameters."""

    s: list[float]
    mm: list[float]

    def index(self, clock_s: float) -> int:
        """The first sample at or after a time."""
        return bisect_left(self.s, clock_s)

    def slope(self, start: int, end: int) -> float:
        return (self.mm[end] - self.mm[start]) / (self.s[end] - self.s[start])

    def crossings_s(self, base_mm: float, peak: int) -> list[float]:
        """When the rise passed a quarter, a half and three quarters of its height."""
        levels_mm = [base_mm + share * (self.mm[peak] - base_mm) for share in (0.25, 0.5, 0.75)]
        index = peak
        while self.mm[index - 1] >= levels_mm[0]:
            index -= 1
        crossings_s = []
        for level_mm in levels_mm:
            while self.mm[index] < level_mm:
                index += 1
            early_s = (self.mm[index] - level_mm) / self.slope(index - 1, index)
            crossings_s.append(self.s[index] - early_s)
        return crossings_s

    def jumps(self, foot: int, peak: int) -> bool:
        # Across two intervals too, since a sample that averages frames splits a jump.
        jump_mm = JUMP_SHARE * (self.mm[peak] - self.mm[foot])
        return any(
            self.mm[end] - self.mm[start] > jump_mm and self.s[end] - self.s[start] <= JUMP_S
            for start in range(foot, peak)
            for end in range(start + 1, min(start + 2, peak) + 1)
        )


def _imts_mm(samples: Table, highest_mm: float) -> tuple[float, float]:
    """Mean and maximum IMT, averaged over the few samples that are at the minimum diameter."""
    imts_mm = [
        (imt_mm, max_imt_mm)
        for diameter_mm, imt_mm, max_imt_mm in samples[:, 1:4].tolist()
        if diameter_mm <= highest_mm and not isnan(imt_mm)
    ]
    if not imts_mm:
        return nan, nan
    means_mm, maxima_mm = zip(*imts_mm, strict=True)
    return sum(means_mm) / len(imts_mm), sum(maxima_mm) / len(imts_mm)
