"""Small simulated exams for the engine's tests."""

from functools import cache

from intima_adapters.simulator import Scene, Simulator
from intima_engine import Settings, Tracker

SMALL = {"lines": 128, "samples": 900, "depth_mm": 12.0}


@cache
def simulator(**changes):
    return Simulator(Scene(**{**SMALL, **changes}))


def run(frames, actions=(), **settings):
    """Each frame's result, with `actions` on the first."""
    tracker = Tracker(Settings(**settings))
    return [tracker.process(frame, () if n else actions) for n, frame in enumerate(frames)]


def numbers(result):
    return result.li_mm.tolist(), result.ma_mm.tolist(), result.imt_mm, result.diameter_mm
