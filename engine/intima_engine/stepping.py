"""The one step that live, replay, batch and the Python API all call."""

from collections.abc import Callable, Sequence

from intima_engine.actions import Action
from intima_engine.frame import Frame
from intima_engine.result import Result
from intima_engine.settings import Settings
from intima_engine.state import State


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
    return state, Result(frame.seq, frame.time_s, "searching", "The method is not built yet.")
