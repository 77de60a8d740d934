"""Beats from the lumen's diameter.

Frames are gathered into samples, at most 50 a second. Each rise that has passed its peak is
examined; a beat is the time from one upstroke to the next, and counts only if the whole cycle
behaved like an artery. When in doubt a beat is left out: none is ever filled in.
"""

from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from intima_engine.measurement.history import (
    BEATS_KEPT,
    NO_BEATS,
    NO_SAMPLES,
    NO_UPSTROKE,
    SAMPLES_KEPT,
    SEQ_SPLIT,
    Running,
    Table,
    Upstroke,
)
from intima_engine.measurement.upstrokes import MIN_DISTENSION_MM, find_upstroke, noise_sd_mm
from intima_engine.result import Segment

SAMPLE_S = 0.0195
LONGEST_GAP_S = 0.27
# Long enough for the late systolic peak that follows a shoulder in stiff arteries.
PEAK_PATIENCE_S = 0.18
DURATION_RANGE_S = (0.27, 2.2)
# A fall of the whole distension takes an artery longer than this, and a slip of the track less.
QUICKEST_FALL_S = 0.075
# Beats are no longer current after this long without an upstroke, or without a whole beat.
PULSE_LOST_S = 2.5
BEATS_LOST_S = 5.0
OTHER_PLACE_MM = 0.7


@dataclass(slots=True)
class Pulse:
    """One frame's working copy of the history. Its arrays are replaced, never written to."""

    running: Running
    samples: Table
    upstroke: Table
    beats: Table

    def add_frame(self, diameter_mm: float, segment: Segment, seq: int, time_s: float) -> None:
        running = self.running
        running.frame_count += 1
        running.clock_sum_s += running.clock_s
        running.diameter_sum_mm += diameter_mm
        running.imt_sum_mm += segment.imt_mm or nan
        running.max_imt_sum_mm += segment.max_imt_mm or nan
        if running.clock_s - running.last_sample_s < SAMPLE_S:
            return
        count = running.frame_count
        clock_s, mean_mm = running.clock_sum_s / count, running.diameter_sum_mm / count
        imts_mm = running.imt_sum_mm / count, running.max_imt_sum_mm / count
        sample = (clock_s, mean_mm, *imts_mm, *divmod(seq, SEQ_SPLIT), time_s)
        self.samples = np.concatenate((self.samples[1 - SAMPLES_KEPT :], (sample,)))
        running.last_sample_s = running.clock_s
        self._start_sample()
        self._watch_for_peak(clock_s, mean_mm)

    def expire(self) -> None:
        """Drop what time has made untrustworthy."""
        running = self.running
        if len(self.samples) and running.clock_s - running.last_sample_s > LONGEST_GAP_S:
            self._break_waveform()
        if len(self.beats) and (
            running.clock_s - running.last_upstroke_s > PULSE_LOST_S
            or running.clock_s - running.last_beat_s > BEATS_LOST_S
        ):
            self.beats = NO_BEATS

    def forget(self) -> None:
        """Start again, since what follows is of another place. Beats go on being numbered."""
        self._break_waveform()
        self.beats = NO_BEATS

    def _start_sample(self) -> None:
        running = self.running
        running.frame_count = running.clock_sum_s = running.diameter_sum_mm = 0.0
        running.imt_sum_mm = running.max_imt_sum_mm = 0.0

    def _break_waveform(self) -> None:
        self.samples, self.upstroke = NO_SAMPLES, NO_UPSTROKE
        self.running.low_mm = nan
        self._start_sample()

    def _watch_for_peak(self, clock_s: float, diameter_mm: float) -> None:
        running = self.running
        height_mm = running.high_mm - running.low_mm
        peaked = (
            height_mm >= MIN_DISTENSION_MM
            and diameter_mm <= running.high_mm
            and (
                clock_s - running.high_s >= PEAK_PATIENCE_S
                or diameter_mm < running.high_mm - height_mm / 2
            )
        )
        if peaked:
            self._examine_rise()
        if peaked or isnan(running.low_mm) or diameter_mm < running.low_mm:
            running.low_mm = running.high_mm = diameter_mm
        elif diameter_mm > running.high_mm:
            running.high_mm, running.high_s = diameter_mm, clock_s

    def _examine_rise(self) -> None:
        running = self.running
        noise_mm = noise_sd_mm(self.samples[:, 1])
        found = find_upstroke(self.samples, running.last_peak_s, running.high_s, noise_mm)
        if found is None:
            return
        opening = Upstroke(*self.upstroke.tolist()) if len(self.upstroke) else None
        if opening and found.clock_s - opening.clock_s <= DURATION_RANGE_S[1]:
            if _is_ripple(found, opening):
                return
            if _is_cycle(opening, found) and not self._fell_abruptly(opening, found, noise_mm):
                self._add_beat(opening, found.clock_s - opening.clock_s)
        self.upstroke = np.array(found)
        running.last_peak_s, running.last_upstroke_s = running.high_s, found.clock_s

    def _fell_abruptly(self, opening: Upstroke, closing: Upstroke, noise_mm: float) -> bool:
        start = self.samples[:, 0].searchsorted(opening.clock_s)
        earlier, later = self.samples[start:-1], self.samples[start + 1 :]
        fastest_mm_s = max(opening.distension_mm, closing.distension_mm) / QUICKEST_FALL_S
        allowed_mm = fastest_mm_s * (later[:, 0] - earlier[:, 0]) + 3 * noise_mm
        return bool((earlier[:, 1] - later[:, 1] > allowed_mm).any())

    def _add_beat(self, opening: Upstroke, duration_s: float) -> None:
        running = self.running
        running.beat_count += 1
        running.last_beat_s = running.clock_s
        kept = self.beats[1 - BEATS_KEPT :]
        if len(kept):
            moved_mm = Upstroke(*kept[-1, 2:]).min_diameter_mm - opening.min_diameter_mm
            kept = NO_BEATS if abs(moved_mm) > OTHER_PLACE_MM else kept
        self.beats = np.concatenate((kept, ((running.beat_count, duration_s, *opening),)))


def _is_ripple(rise: Upstroke, opening: Upstroke) -> bool:
    """The wave after the dicrotic notch is small, and starts before the diameter is back down."""
    starts_high = rise.min_diameter_mm > opening.min_diameter_mm + 0.2 * opening.distension_mm
    return rise.distension_mm < (0.55 if starts_high else 0.3) * opening.distension_mm


def _is_cycle(opening: Upstroke, closing: Upstroke) -> bool:
    """Whether the diameter came back, in a heartbeat's time, from a rise that was no ripple."""
    return (
        bool(opening.measurable)
        and closing.clock_s - opening.clock_s >= DURATION_RANGE_S[0]
        and abs(closing.min_diameter_mm - opening.min_diameter_mm) < 0.7 * opening.distension_mm
        and not _is_ripple(opening, closing)
    )
