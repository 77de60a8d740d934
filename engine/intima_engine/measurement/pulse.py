"""Beats from the lumen's diameter.

Frames are gathered into samples, at most 50 a second. Each rise that has passed its peak is
examined; a beat is the time from one upstroke to the next, and counts only if the whole cycle
behaved like an artery. A wandering diameter does that now and then by chance, so beats wait until
together they are evidence enough of a pulse. When in doubt a beat is left out: none is filled in.
"""

from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from intima_engine.measurement.cycles import (
    DURATION_RANGE_S,
    is_beat,
    is_ripple,
    overshoots,
    pulse_evidence,
)
from intima_engine.measurement.extremes import extremes_mm
from intima_engine.measurement.history import (
    BEATS_KEPT,
    NO_BEATS,
    NO_SAMPLES,
    NO_UPSTROKE,
    SAMPLES_KEPT,
    SEQ_SPLIT,
    Cycle,
    Running,
    Table,
    Upstroke,
    beats_in,
)
from intima_engine.measurement.upstrokes import MIN_DISTENSION_MM, find_upstroke
from intima_engine.result import Segment

SAMPLE_S = 0.0195
LONGEST_GAP_S = 0.27
# Long enough for the late systolic peak that follows a shoulder in stiff arteries.
PEAK_PATIENCE_S = 0.18
# Beats are no longer current after this long without an upstroke, or without a whole beat.
PULSE_LOST_S = 2.5
BEATS_LOST_S = 5.0
OTHER_PLACE_MM = 0.7
# One flawless beat is just enough. The limit and the fading let a pulse that has gone be doubted.
ENOUGH_EVIDENCE = 6.0
MOST_EVIDENCE = 10.0
EVIDENCE_FADES_PER_S = 1.1


@dataclass(slots=True)
class Pulse:
    """One frame's working copy of the history. Its arrays are replaced, never written to."""

    running: Running
    samples: Table
    upstroke: Table
    beats: Table
    waiting: Table

    def add_frame(self, diameter_mm: float, segment: Segment, seq: int, time_s: float) -> None:
        running = self.running
        waited_s = running.clock_s - running.last_sample_s
        if running.frame_count and waited_s > 2 * SAMPLE_S:
            self._start_sample()  # A mean across a gap would hide the gap.
        running.frame_count += 1
        running.clock_sum_s += running.clock_s
        running.diameter_sum_mm += diameter_mm
        running.imt_sum_mm += segment.imt_mm or nan
        running.max_imt_sum_mm += segment.max_imt_mm or nan
        if waited_s < SAMPLE_S:
            return
        count = running.frame_count
        clock_s, mean_mm = running.clock_sum_s / count, running.diameter_sum_mm / count
        imts_mm = running.imt_sum_mm / count, running.max_imt_sum_mm / count
        sample = (clock_s, mean_mm, *imts_mm, *divmod(seq, SEQ_SPLIT), time_s)
        self.samples = _with_row(self.samples, sample, SAMPLES_KEPT)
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
        self._doubt_pulse()
        self.beats = NO_BEATS

    def _doubt_pulse(self) -> None:
        self.running.evidence = self.running.convinced = 0.0
        self.waiting = NO_BEATS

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
        found = find_upstroke(self.samples, running.last_peak_s, running.high_s)
        if found is None:
            return
        opening = Upstroke(*self.upstroke.tolist()) if len(self.upstroke) else None
        interval_s = found.clock_s - opening.clock_s if opening else nan
        if opening and interval_s <= DURATION_RANGE_S[1]:
            if opening.arterial and is_ripple(found, opening):
                return
            if opening.arterial and overshoots(found, opening):
                found = found._replace(arterial=0.0)
            if is_beat(opening, found, self.samples, running.last_interval_s):
                self._weigh_beat(opening, found)
        self.upstroke = np.array(found)
        running.last_peak_s, running.last_interval_s = running.high_s, interval_s
        if found.arterial:
            running.last_upstroke_s = found.clock_s

    def _weigh_beat(self, opening: Upstroke, closing: Upstroke) -> None:
        running = self.running
        paused_s = opening.clock_s - running.evidence_s
        running.evidence -= EVIDENCE_FADES_PER_S * paused_s
        running.evidence_s = closing.clock_s
        if paused_s > PULSE_LOST_S or (paused_s > 0 and running.evidence <= 0):
            self._doubt_pulse()
        running.evidence += pulse_evidence(opening, closing, self.samples, running.last_interval_s)
        running.evidence = min(max(running.evidence, 0.0), MOST_EVIDENCE)
        needed = 0.0 if running.convinced else ENOUGH_EVIDENCE
        running.convinced = float(running.evidence > needed)
        # An odd beat waits too, since those that follow it without a break may vouch for it.
        row = (*self._cycle(opening, closing), *opening)
        self.waiting = _with_row(self.waiting, row, BEATS_KEPT)
        if running.convinced:
            for cycle, upstroke in beats_in(self.waiting):
                self._add_beat(cycle, upstroke)
            self.waiting = NO_BEATS

    def _cycle(self, opening: Upstroke, closing: Upstroke) -> Cycle:
        duration_s = closing.clock_s - opening.clock_s
        earlier = [upstroke for _, upstroke in beats_in(self.beats) + beats_in(self.waiting)]
        foot_mm, peak_mm = extremes_mm(self.samples, opening, [closing, *earlier[::-1]], duration_s)
        clocks_s = self.samples[self.samples[:, 0] >= opening.foot_s, 0].tolist()
        frame_s = (clocks_s[-1] - clocks_s[0]) / (len(clocks_s) - 1)
        return Cycle(0.0, duration_s, foot_mm, peak_mm - foot_mm, frame_s)

    def _add_beat(self, cycle: Cycle, upstroke: Upstroke) -> None:
        running = self.running
        running.beat_count += 1
        running.last_beat_s = running.clock_s
        for last, _ in beats_in(self.beats[-1:]):
            if abs(last.min_diameter_mm - cycle.min_diameter_mm) > OTHER_PLACE_MM:
                self.beats = NO_BEATS
        row = (*cycle._replace(number=running.beat_count), *upstroke)
        self.beats = _with_row(self.beats, row, BEATS_KEPT)


def _with_row(table: Table, row: tuple[float, ...], most_rows: int) -> Table:
    kept = table[1 - most_rows :]
    longer = np.empty((len(kept) + 1, len(row)))
    longer[:-1], longer[-1] = kept, row
    return longer
