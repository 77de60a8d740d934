"""Noticing a source that sends one frozen picture again and again, as a video grabber does."""

from intima_engine import Frame

# Longer than a grabber repeats each picture of a scanner that is slower than itself.
STILL_AFTER_S = 1.0
LINES_COMPARED = 3


class Stillness:
    """Compares a few inner lines: that is cheap, and misses the clock in a screen's corner."""

    def __init__(self) -> None:
        self.is_still = False
        self.is_left_over = False
        """Whether the picture has not changed since `disown`."""
        self._lines = b""
        self._changed_s = 0.0

    def see(self, frame: Frame, now_s: float) -> None:
        every = frame.geometry.lines // (LINES_COMPARED + 1)
        lines = frame.data[every::every][:LINES_COMPARED].tobytes()
        if lines != self._lines:
            self._lines, self._changed_s, self.is_left_over = lines, now_s, False
        self.is_still = now_s - self._changed_s >= STILL_AFTER_S

    def disown(self) -> None:
        """The present picture is the last patient's."""
        self.is_left_over = True
