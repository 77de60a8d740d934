"""The one loop that takes a file's frames through a tracker, as the live service would."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from intima_adapters.readers import Cue, FrameSequence, printable
from intima_engine import Action, Frame, InputError, Measurements, Result, Settings
from intima_engine.settings import Mixture, Model

if TYPE_CHECKING:
    from intima_engine import State, Tracker


@dataclass(frozen=True, slots=True)
class Method:
    """How the user wants files analysed. None leaves a recording's own choice, or the default."""

    model: Model | None = None
    mixture: Mixture | None = None
    seed: int | None = None
    start: tuple[Action, ...] = ()
    """The operator's points or outline, for the first frame."""
    backward_pass: bool | None = None
    """By default it runs for the paper's model, except on a recording, where live had none."""

    def settings(self, recorded: Settings | None = None) -> Settings:
        chosen: dict[str, Any] = {"model": self.model, "mixture": self.mixture, "seed": self.seed}
        given = {name: value for name, value in chosen.items() if value is not None}
        return replace(recorded or Settings(), **given)

    def require_start(self) -> None:
        """For the paper's model, wherever no recording gives it a start."""
        if not self.start:
            raise InputError(
                'the paper model cannot find the wall; give 3 to 5 --points "x,z x,z x,z" in it'
            )


@dataclass(frozen=True, slots=True)
class Analysed:
    """One frame and its result."""

    index: int
    frame: Frame
    result: Result
    cue: Cue
    state: "State"
    """The tracker's, just after this frame: what `follow` needs to go on from the next."""
    engine_s: float
    total_s: float
    """Reading the frame and analysing it."""


def analyse(sequence: FrameSequence, method: Method | None = None) -> Iterator[Analysed]:
    """Every frame's result, in order. Frames are read only as the results are taken."""
    from intima_engine import Tracker

    method = method or Method()
    settings = method.settings(sequence.settings)
    paper_from_scratch = settings.model == "paper" and settings != sequence.settings
    if paper_from_scratch:
        method.require_start()
    _require_inside(sequence, method.start)
    tracker = Tracker(settings)
    forward = follow(sequence, tracker, {0: method.start})
    backward = paper_from_scratch if method.backward_pass is None else method.backward_pass
    return _with_backward_pass(forward, tracker) if backward else forward


def follow(
    sequence: FrameSequence,
    tracker: "Tracker",
    actions: Mapping[int, Sequence[Action]],
    first: int = 0,
) -> Iterator[Analysed]:
    """Go on from frame `first` with `tracker`, adding `actions`, by index, to recorded ones."""
    from intima_engine.state import load_state

    as_recorded = tracker.settings == sequence.settings
    for index in range(first, len(sequence)):
        began_s = time.perf_counter()
        frame, cue = sequence.read(index), sequence.cue(index)
        if cue.state is not None:
            # A state that other settings built means nothing to these.
            tracker.state = load_state(cue.state if as_recorded else b"")
        read_s = time.perf_counter()
        result = tracker.process(frame, (*cue.actions, *actions.get(index, ())))
        ended_s = time.perf_counter()
        if not sequence.timed:
            result = replace(result, measurements=Measurements(result.measurements.segment))
        yield Analysed(
            index, frame, result, cue, tracker.state, ended_s - read_s, ended_s - began_s
        )


def _with_backward_pass(forward: Iterator[Analysed], tracker: "Tracker") -> Iterator[Analysed]:
    """Section III-D-6. A shorter file's frames are revisited from its last one."""
    from intima_engine.tracker import BACKWARD_PASS_FRAMES

    *seen, turning_point = islice(forward, BACKWARD_PASS_FRAMES + 1)
    results = tracker.revisit([item.frame for item in seen], [item.result for item in seen])
    for result in results:
        yield replace(seen.pop(0), result=result)
    yield turning_point
    yield from forward


def _require_inside(sequence: FrameSequence, actions: Sequence[Action]) -> None:
    """Points outside the frame are most likely pixels, or x and depth swapped."""
    geometry = sequence.geometry
    top_mm, margin_mm = geometry.depth_origin_mm, geometry.lateral_step_mm
    for action in actions:
        for x_mm, depth_mm in action.points_mm + action.ma_points_mm:
            if not (
                -margin_mm <= x_mm <= geometry.width_mm + margin_mm
                and top_mm <= depth_mm <= geometry.bottom_mm
            ):
                raise InputError(
                    f"{printable(sequence.path)}: the point {x_mm:g},{depth_mm:g} is outside the "
                    f"frame; give x from 0 to {geometry.width_mm:.1f} mm, then a depth from "
                    f"{top_mm:.1f} to {geometry.bottom_mm:.1f} mm"
                )
