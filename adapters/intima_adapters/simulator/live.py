"""A scene's frames, published at the scanner's pace."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from intima_adapters.replay import FAREWELL_S, Pacer
from intima_adapters.simulator.simulator import Simulator
from intima_adapters.wire import FramePublisher
from intima_engine import Frame


def publish_live(
    simulator: Simulator,
    publisher: FramePublisher,
    streams: Sequence[str],
    frames: int | None = None,
) -> Iterator[Frame]:
    """Send each frame on every stream, and give it back once sent. Its time is Unix time.

    The streams take turns within the frame interval, as scanners that are not in step would.
    """
    turn_s = 1 / (simulator.scene.frame_rate_hz * len(streams))
    simulator.frame(0)  # The first frame builds the scatterers, which must not count as lateness.
    start_s, pacer = round(time.time(), 6), Pacer()
    for frame in simulator.frames(frames):
        stamped = replace(frame, time_s=start_s + frame.time_s)
        for turn, stream in enumerate(streams):
            pacer.wait(frame.time_s + turn * turn_s * (1 - 2 * simulator.scene.timing_jitter))
            publisher.send_frame(stream, stamped)
        yield stamped
    time.sleep(FAREWELL_S)
