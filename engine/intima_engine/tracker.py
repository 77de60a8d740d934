"""The Python API: frames in, results out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from intima_engine.actions import Action
from intima_engine.frame import Frame
from intima_engine.result import Result
from intima_engine.settings import Settings
from intima_engine.state import State
from intima_engine.stepping import step

BACKWARD_PASS_FRAMES = 20


class Tracker:
    """Follows one stream's wall, keeping the state between frames."""

    def __init__(
        self,
        settings: Settings | None = None,
        state: State | None = None,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self.state = state or State()
        self._clock = clock

    def process(self, frame: Frame, actions: Sequence[Action] = ()) -> Result:
        """Analyse the stream's next frame."""
        self.state, result = step(self.settings, self.state, frame, actions, self._clock)
        return result

    def revisit(self, frames: Sequence[Frame], results: Sequence[Result]) -> list[Result]:
        """The backward pass (section III-D-6): better `results` for the `frames` already seen.

        Call it just after the frame that follows them. The tracker's own state stays as it is.
        """
        backward = Tracker(self.settings, self.state)
        revised = []
        for frame, forward in zip(reversed(frames), reversed(results), strict=True):
            result = backward.process(frame)
            # Beats only make sense with time running forward.
            result = replace(result, measurements=forward.measurements, stage_s=forward.stage_s)
            revised.append(result if result.status == "tracking" else forward)
        return revised[::-1]
