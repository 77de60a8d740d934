"""The one step that live, replay, batch and the Python API all call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from intima_engine import paper, reasons
from intima_engine.actions import Action
from intima_engine.arrays import Flags, Floats
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import column_x_mm
from intima_engine.echo.receiver import BadSamplesError, tune
from intima_engine.frame import Frame, Geometry
from intima_engine.measurement import measure
from intima_engine.model.posterior import LI, MA
from intima_engine.result import Plaque, Result
from intima_engine.settings import Settings
from intima_engine.state import State
from intima_engine.timing import Stopwatch
from intima_engine.wall import report
from intima_engine.wall.fitting import Scan
from intima_engine.wall.watch import Watch, watch_frame

COARSEST_STEP_MM = 0.16
SMALLEST_MM = 8.0
WIDEST_MM = 190.0
NEW_VIEW_S = 1.0
"""The pause after which measuring starts afresh, as it must when the probe has jumped."""


@dataclass(frozen=True, slots=True)
class Wall:
    """What either model makes of a frame."""

    x_mm: Floats
    curves_mm: Floats
    thickness_mm: Floats
    valid: Flags
    usable: Flags
    near_mm: Floats
    imt: float | str
    """In mm, or the reason that there is none."""
    diameter_mm: float | None = None
    plaques: tuple[Plaque, ...] = ()
    guided: bool = False
    continues: bool = True


def _no_wall(reason: str) -> Wall:
    empty, no_flags = np.empty(0), np.empty(0, np.bool_)
    return Wall(empty, np.empty((2, 0)), empty, no_flags, no_flags, empty, reason)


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
    elapsed_us = 0 if state.time_s is None else round(abs(frame.time_s - state.time_s) * 1e6)
    stopwatch = Stopwatch(clock)
    watch, paper_track = state.watch, state.paper
    try:
        if (reason := _unusable(frame.geometry)) is not None:
            wall = _no_wall(reason)
        elif settings.model == "paper":
            paper_track, wall = _paper_wall(paper_track, frame, settings, stopwatch)
        else:
            # A Unix time is good to a microsecond or so, which must not reach the curves.
            elapsed_s = round(elapsed_us / 100) / 1e4
            watch, wall = _default_wall(watch, frame, elapsed_s, settings, stopwatch)
    except BadSamplesError:
        wall = _no_wall(reasons.BAD_SAMPLES)

    history, measurements = measure(
        state.history,
        frame.seq,
        elapsed_us / 1e6 if wall.continues else NEW_VIEW_S,
        frame.time_s,
        wall.x_mm,
        wall.thickness_mm,
        wall.usable,
        wall.diameter_mm,
        actions,
    )
    tracking = len(wall.x_mm) > 0
    result = Result(
        frame.seq,
        frame.time_s,
        "tracking" if tracking else "lost" if state.has_tracked else "searching",
        wall.imt if isinstance(wall.imt, str) else None,
        wall.x_mm,
        wall.curves_mm[LI],
        wall.curves_mm[MA],
        wall.valid,
        wall.near_mm,
        None if isinstance(wall.imt, str) else wall.imt,
        wall.diameter_mm,
        wall.plaques,
        wall.guided,
        measurements,
        stopwatch.stage_s if clock else {},
    )
    has_tracked = state.has_tracked or tracking
    return State(
        frame.geometry, float(frame.time_s), has_tracked, watch, paper_track, history
    ), result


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


def _default_wall(
    watch: Watch, frame: Frame, elapsed_s: float, settings: Settings, stopwatch: Stopwatch
) -> tuple[Watch, Wall]:
    generator = np.array([(settings.seed << 32) ^ int(frame.seq)], np.uint64)
    watch, sighting = watch_frame(
        watch, frame, elapsed_s, lambda echoes: Scan(echoes, settings, generator, stopwatch)
    )
    if isinstance(sighting, str):
        return watch, _no_wall(sighting)
    assert watch.track is not None
    outline = sighting.fit.outline
    lumen = report.lumen_of(sighting.scan, sighting.fit, watch.track.near_gap_mm)
    track = replace(watch.track, near_gap_mm=lumen.near_gap_mm)
    shown = np.flatnonzero(outline.valid | outline.in_plaque)
    span = slice(shown[0], shown[-1] + 1)
    return Watch(track, watch.lookout), Wall(
        column_x_mm(frame.geometry)[span].copy(),
        outline.curves_mm[:, span].copy(),
        outline.thickness_mm[span],
        outline.valid[span],
        outline.usable[span],
        lumen.near_mm[span],
        report.imt_of(outline),
        lumen.diameter_mm,
        outline.plaques,
        track.guided,
        sighting.continues,
    )


def _paper_wall(
    track: paper.PaperTrack | None, frame: Frame, settings: Settings, stopwatch: Stopwatch
) -> tuple[paper.PaperTrack | None, Wall]:
    if track is None:
        return None, _no_wall(reasons.NEEDS_POINTS)
    random = np.random.default_rng((settings.seed, frame.seq))
    track = paper.segment(track, Echoes(frame, tune(frame)), settings.mixture, random, stopwatch)
    x_mm = track.node_lines * float(frame.geometry.lateral_step_mm)
    li_mm, ma_mm = track.curves_mm
    thickness_mm = (ma_mm - li_mm) / np.hypot(1, np.gradient(ma_mm, x_mm))
    long_enough = x_mm[-1] - x_mm[0] >= report.SHORTEST_MM
    imt = float(thickness_mm.mean()) if long_enough else reasons.TOO_SHORT
    valid, no_near_mm = np.ones(len(x_mm), np.bool_), np.full(len(x_mm), np.nan)
    curves_mm = track.curves_mm.copy()
    return track, Wall(x_mm, curves_mm, thickness_mm, valid, valid, no_near_mm, imt, guided=True)
