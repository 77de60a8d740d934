"""A file's frames, published at the pace at which they were taken."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from intima_adapters.readers import FrameSequence, printable
from intima_adapters.wire import FramePublisher
from intima_engine import Frame, InputError
from intima_engine.frame import require_within

SPEED_RANGE = (0.001, 1e6)
FAREWELL_S = 0.25
"""Closing a TCP connection can reset it, and discard what the peer has not yet read."""
_CATCH_UP_S = 0.25


class Pacer:
    """Keeps frames as far apart as their times are, divided by `speed`."""

    def __init__(self, speed: float = 1.0) -> None:
        self._speed = speed
        self._due_s = 0.0
        self._previous_s: float | None = None

    def wait(self, time_s: float) -> None:
        """Sleep until the frame taken at `time_s` is due. The first is due at once."""
        now_s = time.monotonic()
        if self._previous_s is None:
            self._due_s = now_s
        else:
            self._due_s += max(0.0, time_s - self._previous_s) / self._speed
        self._previous_s = time_s
        # After a stall the pace resumes: a burst would only be dropped by the service.
        if self._due_s < now_s - _CATCH_UP_S:
            self._due_s = now_s
        time.sleep(max(0.0, self._due_s - now_s))


class Replay:
    """Checks its arguments when made, so that a mistake shows before anyone is waited for."""

    def __init__(
        self,
        sequence: FrameSequence,
        *,
        speed: float = 1.0,
        loop: bool = False,
        first: int = 0,
        last: int | None = None,
    ) -> None:
        last = len(sequence) - 1 if last is None else last
        require_within("--speed", speed, SPEED_RANGE)
        require_within("--first", first, (0, len(sequence) - 1))
        require_within("--last", last, (first, len(sequence) - 1))
        if not sequence.timed:
            raise InputError(
                f"{printable(sequence.path)}: without frame times it has no pace, and the service "
                "would measure a wrong heart rate; give --frame-rate-hz"
            )
        self._sequence, self._speed, self._loop = sequence, speed, loop
        self.indices = range(first, last + 1)

    def publish(self, publisher: FramePublisher, stream: str) -> Iterator[Frame]:
        """Send the frames, giving back each once it is sent."""
        pacer = Pacer(self._speed)
        for frame, begins_run in self._frames():
            pacer.wait(frame.time_s)
            if begins_run:
                publisher.new_run()
            publisher.send_frame(stream, frame)
            yield frame
        time.sleep(FAREWELL_S)

    def _frames(self) -> Iterator[tuple[Frame, bool]]:
        """Times keep their recorded differences at any speed, so measurements do not change.

        Each pass of a loop is a new run, lest the seam be taken for a heartbeat. A still has none.
        """
        sequence, still = self._sequence, len(self.indices) == 1
        start_s = sequence[self.indices[0]].time_s
        has_unix_times = sequence.settings is not None
        shift_s = 0.0 if has_unix_times else round(time.time() - start_s, 6)
        for repeat in count() if self._loop else [0]:
            run = sequence.cue(self.indices[0]).run if still else None
            for index in self.indices:
                frame, previous_run, run = sequence[index], run, sequence.cue(index).run
                seq = frame.seq + (repeat if still else 0)
                yield replace(frame, seq=seq, time_s=frame.time_s + shift_s), run != previous_run
            shift_s = round(shift_s + frame.time_s - start_s + 1 / sequence.frame_rate_hz, 6)
