"""Frames for the service's tests, and what the engine alone makes of them."""

import dataclasses
import functools

import numpy as np

from intima_adapters.simulator import Scene, Simulator
from intima_adapters.wire import result_map
from intima_engine import Frame

SMALL_SCENE = Scene(lines=96, samples=800, depth_mm=11)
NOT_THE_ENGINES = ("stream", "run", "dropped", "latency_ms")


@functools.cache
def wall(seq):
    return _simulator().frame(seq)


@functools.cache
def _simulator():
    return Simulator(SMALL_SCENE)


def blank(seq, shape=(8, 32)):
    return Frame.of(np.zeros(shape, "<i2"), "rf", 0.02, 0.15, seq=seq, time_s=seq % 10**6 / 19)


def renumbered(frame, seq, time_s=None):
    return dataclasses.replace(frame, seq=seq, time_s=frame.time_s if time_s is None else time_s)


def numbers(result):
    """A result map without what depends on the path that it took."""
    return {key: value for key, value in result.items() if key not in NOT_THE_ENGINES}


def expected_numbers(frames):
    from intima_engine import Tracker

    tracker = Tracker()
    return [numbers(result_map(tracker.process(frame), "", "", 0, {})) for frame in frames]
