"""One frame's step of measuring."""

from collections.abc import Sequence
from functools import lru_cache
from math import isfinite, isnan, nan

import numpy as np

from intima_engine.actions import Action
from intima_engine.measurement.history import (
    NO_BEATS,
    SEQ_SPLIT,
    Cycle,
    History,
    Running,
    Upstroke,
    beats_in,
)
from intima_engine.measurement.pulse import Pulse
from intima_engine.measurement.segment import follow_segment, move_segment
from intima_engine.measurement.summary import summarise
from intima_engine.result import Beat, Curve, Mask, Measurements, Segment

# After this long the probe may be on another wall, or another patient.
WALL_LOST_S = 0.5
# Everything has expired by then, and a clock that jumps by years would lose its precision.
LONGEST_ELAPSED_S = 10.0
# How far the present frame may be from the beats that are called stable.
CURRENT_IMT_MM = 0.12
CURRENT_DIAMETER_MM = 0.4
OVERDUE_DURATIONS = 1.6
# With sparser frames a young artery's whole peak can pass unseen, beat after beat.
LONGEST_FRAME_S = 0.095
FEWEST_FRAMES_A_BEAT = 7.0

_NOTHING = Measurements()


def measure(
    history: History,
    seq: int,
    elapsed_s: float,
    time_s: float,
    x_mm: Curve,
    thickness_mm: Curve,
    usable: Mask,
    diameter_mm: float | None,
    actions: Sequence[Action] = (),
) -> tuple[History, Measurements]:
    """Take in one frame. Changes none of its arguments.

    `thickness_mm` is perpendicular to the wall at each `x_mm`, and `usable` marks what is seen and
    free of plaque; all three are empty without a track. `elapsed_s`, the time since the last
    frame, is the only time that influences numbers: `seq` and `time_s` just label beats.
    """
    running = Running(*history.running.tolist())
    pulse = Pulse(running, history.samples, history.upstroke, history.beats, history.waiting)
    elapsed_s = min(elapsed_s, LONGEST_ELAPSED_S)
    running.clock_s += elapsed_s
    running.unseen_s += elapsed_s
    if running.unseen_s > WALL_LOST_S:
        _start_again(pulse)
    for action in actions:
        _obey(action, pulse, x_mm)
    pulse.expire()

    measurements = _NOTHING
    if len(x_mm):
        running.unseen_s = 0.0
        start_mm = running.segment_start_mm
        segment = follow_segment(running, elapsed_s, x_mm, thickness_mm, usable)
        if segment.start_mm != start_mm:
            pulse.forget()
        if diameter_mm is not None and isfinite(diameter_mm):
            pulse.add_frame(diameter_mm, segment, seq, time_s)
        measurements = _current(pulse, segment, diameter_mm)
    tables = pulse.samples, pulse.upstroke, pulse.beats, pulse.waiting
    return History(running.as_array(), *tables), measurements


def _start_again(pulse: Pulse) -> None:
    pulse.forget()
    if not pulse.running.segment_is_manual:
        pulse.running.segment_start_mm = nan


def _obey(action: Action, pulse: Pulse, x_mm: Curve) -> None:
    """Every action changes what is measured, so the beats so far no longer describe it."""
    if action.kind == "segment":
        move_segment(pulse.running, action.centre_mm, x_mm)
    elif action.kind == "automatic":
        move_segment(pulse.running, None, x_mm)
    _start_again(pulse)


def _current(pulse: Pulse, segment: Segment, diameter_mm: float | None) -> Measurements:
    if not len(pulse.beats):
        return Measurements(segment)
    summary, last = _summarise_table(pulse.beats.tobytes())
    waited_s = pulse.running.clock_s - pulse.running.last_beat_s
    return Measurements(
        segment,
        summary.beats,
        summary.imt_mm,
        summary.imt_sd_mm,
        summary.max_imt_mm,
        summary.min_diameter_mm,
        summary.distension_mm,
        summary.heart_rate_bpm,
        summary.stable and _still_holds(summary, last, segment, diameter_mm, waited_s),
    )


def _still_holds(
    summary: Measurements, last: Cycle, segment: Segment, diameter_mm: float | None, waited_s: float
) -> bool:
    """Whether this frame looks like the beats, and the next one is not overdue."""
    if segment.imt_mm is None or abs(segment.imt_mm - (summary.imt_mm or 0.0)) > CURRENT_IMT_MM:
        return False
    if diameter_mm is not None:
        above_mm = diameter_mm - last.min_diameter_mm
        if not -CURRENT_DIAMETER_MM <= above_mm <= last.distension_mm + CURRENT_DIAMETER_MM:
            return False
    return waited_s <= OVERDUE_DURATIONS * 60 / (summary.heart_rate_bpm or nan)


# The table changes once a beat, and building its objects would be most of a frame's cost.
@lru_cache(maxsize=256)
def _summarise_table(table: bytes) -> tuple[Measurements, Cycle]:
    """Also the last beat's cycle, which has a rough distension even if the beat gives none."""
    rows = beats_in(np.frombuffer(table).reshape(-1, NO_BEATS.shape[1]))
    return summarise([_beat(*row) for row in rows]), rows[-1][0]


def _beat(cycle: Cycle, upstroke: Upstroke) -> Beat:
    measured = not isnan(upstroke.imt_mm)
    sparse = cycle.frame_s > min(LONGEST_FRAME_S, cycle.duration_s / FEWEST_FRAMES_A_BEAT)
    return Beat(
        number=int(cycle.number),
        seq=int(upstroke.seq_high) * SEQ_SPLIT + int(upstroke.seq_low),
        time_s=upstroke.time_s,
        duration_s=cycle.duration_s,
        imt_mm=upstroke.imt_mm if measured else None,
        max_imt_mm=upstroke.max_imt_mm if measured else None,
        min_diameter_mm=cycle.min_diameter_mm,
        distension_mm=None if sparse else cycle.distension_mm,
    )
