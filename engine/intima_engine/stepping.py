"""The one step that live, replay, batch and the Python API all call."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from intima_engine import paper, reasons
from intima_engine.actions import Action
from intima_engine.answer import Answer, default_answer, no_answer, paper_answer
from intima_engine.echo.band import Echoes
from intima_engine.echo.receiver import BadSamplesError, tune
from intima_engine.frame import Frame, Geometry
from intima_engine.measurement import measure
from intima_engine.model.posterior import LI, MA
from intima_engine.result import Result
from intima_engine.settings import Settings
from intima_engine.state import State
from intima_engine.timing import Stopwatch
from intima_engine.wall.fit.fitting import Scan
from intima_engine.wall.tracking.watch import Watch, watch_frame

COARSEST_STEP_MM = 0.16
SMALLEST_MM = 8.0
WIDEST_MM = 190.0
UNTIMED_S = 0.04
"""Between frames that bear the same time, so that searching goes on without a clock."""
MOST_UNTIMED = 16
"""After this many such frames the clock has stopped, and the beats would never grow old."""
NEW_VIEW_S = 1.0
"""A pause after which measuring starts afresh, as it must when the probe has jumped."""


def step(
    settings: Settings,
    state: State,
    frame: Frame,
    actions: Sequence[Action] = (),
    clock: Callable[[], float] | None = None,
) -> tuple[State, Result]:
    """Analyse one frame. Changes none of its arguments and keeps no view of `frame.data`.

    A new geometry starts a new track. `clock` only fills `Result.stage_s`.
    """
    if state.geometry != frame.geometry:
        state = State(frame.geometry)
    for action in actions:
        state = _obey(action, state, frame.geometry)
    time_s = float(frame.time_s)
    elapsed_us = 0 if state.time_s is None else round(abs(time_s - state.time_s) * 1e6)
    untimed = 0 if elapsed_us else state.untimed_frames + 1
    stopwatch = Stopwatch(clock)
    watch, paper_track = state.watch, state.paper
    try:
        if (reason := _unusable(frame.geometry)) is not None:
            answer = no_answer(reason)
        elif settings.model == "paper":
            paper_track, answer = _step_paper(paper_track, frame, settings, stopwatch)
        else:
            watch, answer = _step_default(watch, frame, elapsed_us, settings, stopwatch)
    except BadSamplesError:
        answer = no_answer(reasons.BAD_SAMPLES)

    history, measurements = measure(
        state.history,
        frame.seq,
        NEW_VIEW_S if answer.new_view or untimed > MOST_UNTIMED else elapsed_us / 1e6,
        time_s,
        answer.x_mm,
        answer.thickness_mm,
        answer.usable,
        answer.diameter_mm,
        actions,
    )
    tracking = len(answer.x_mm) > 0
    result = Result(
        seq=frame.seq,
        time_s=time_s,
        status="tracking" if tracking else "lost" if state.has_tracked else "searching",
        reason=answer.imt if isinstance(answer.imt, str) else None,
        x_mm=answer.x_mm,
        li_mm=answer.curves_mm[LI],
        ma_mm=answer.curves_mm[MA],
        valid=answer.valid,
        near_mm=answer.near_mm,
        imt_mm=None if isinstance(answer.imt, str) else answer.imt,
        diameter_mm=answer.diameter_mm,
        plaques=answer.plaques,
        guided=answer.guided,
        measurements=measurements,
        stage_s=stopwatch.stage_s if clock else {},
    )
    has_tracked = state.has_tracked or tracking
    return State(frame.geometry, time_s, has_tracked, watch, paper_track, history, untimed), result


def _obey(action: Action, state: State, geometry: Geometry) -> State:
    if action.kind == "automatic":
        return State(geometry, state.time_s, history=state.history)
    if action.kind == "segment":
        return state
    start = paper.start_at(action.points_mm + action.ma_points_mm, geometry)
    return replace(state, watch=Watch(mark=action), paper=start or state.paper)


def _unusable(geometry: Geometry) -> str | None:
    if geometry.axial_step_mm > COARSEST_STEP_MM:
        return reasons.COARSE
    if min(geometry.width_mm, geometry.bottom_mm - geometry.depth_origin_mm) < SMALLEST_MM:
        return reasons.NARROW
    return reasons.WIDE if geometry.width_mm > WIDEST_MM else None


def _step_default(
    watch: Watch, frame: Frame, elapsed_us: int, settings: Settings, stopwatch: Stopwatch
) -> tuple[Watch, Answer]:
    # A Unix time is good only to about a microsecond, an error that must not reach the curves.
    elapsed_s = round(elapsed_us / 100) / 1e4 if elapsed_us else UNTIMED_S
    generator = np.array([(int(settings.seed) << 32) ^ int(frame.seq)], np.uint64)
    watch, found = watch_frame(
        watch, frame, elapsed_s, lambda echoes: Scan(echoes, settings, generator, stopwatch)
    )
    if isinstance(found, str):
        return watch, no_answer(found)
    return watch, default_answer(found, frame.geometry)


def _step_paper(
    track: paper.PaperTrack | None, frame: Frame, settings: Settings, stopwatch: Stopwatch
) -> tuple[paper.PaperTrack | None, Answer]:
    if track is None:
        return None, no_answer(reasons.NEEDS_POINTS)
    random = np.random.default_rng((settings.seed, frame.seq))
    track = paper.segment(track, Echoes(frame, tune(frame)), settings.mixture, random, stopwatch)
    return track, paper_answer(track, frame.geometry)
