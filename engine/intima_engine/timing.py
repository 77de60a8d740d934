"""Timing a step's stages with the caller's clock."""

from collections.abc import Callable

from intima_engine.result import STAGES


class Stopwatch:
    """Adds up the seconds between `start` and `stop` for each stage."""

    def __init__(self, clock: Callable[[], float] | None = None) -> None:
        self._clock = clock or float
        self._started = 0.0
        self.stage_s = dict.fromkeys(STAGES, 0.0)

    def start(self) -> None:
        self._started = self._clock()

    def stop(self, stage: str) -> None:
        """End `stage`, and start whichever follows it."""
        now = self._clock()
        self.stage_s[stage] += now - self._started
        self._started = now
