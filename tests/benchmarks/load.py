"""Full-size simulated frames, made beforehand so that sending them costs the machine little."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from intima_adapters.simulator import Scene, Simulator
from intima_engine import Frame
from intima_streamer.service.config import STEP_TIMEOUT_S
from tests.streamer.harness import RunningService

SCANNER_HZ = 19


class Loop:
    """A clip played forwards and backwards without end, so that the wall never jumps."""

    def __init__(self, rate_hz=SCANNER_HZ, frames=36, **scene):
        simulator = Simulator(Scene(frame_rate_hz=rate_hz, **scene))
        clip = [frame.data for frame in simulator.frames(frames)]
        self._clip = clip + clip[-2:0:-1]
        self._geometry = simulator.geometry
        self.rate_hz = rate_hz

    def frame(self, seq, offset=0):
        data = self._clip[(seq + offset) % len(self._clip)]
        return Frame(data, self._geometry, seq, seq / self.rate_hz)

    def __iter__(self):
        return map(self.frame, itertools.count())


def default_service(folder, *options, **more):
    """Two workers and the product's own step timeout."""
    defaults = ("--workers", 2, "--step-timeout-s", STEP_TIMEOUT_S["default"])
    return RunningService(Path(folder), *defaults, *options, **more)


@contextlib.contextmanager
def running_service(*options, **more):
    with tempfile.TemporaryDirectory() as folder, default_service(folder, *options, **more) as it:
        yield it
