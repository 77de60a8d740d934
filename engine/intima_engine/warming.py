"""Compiling the kernels, or loading them from numba's cache, before the first real frame."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numba.core import event

from intima_engine.actions import Action
from intima_engine.echo.band import intensity_of
from intima_engine.frame import Frame
from intima_engine.settings import Settings
from intima_engine.tracker import Tracker

_LINES, _SAMPLES, _AXIAL_STEP_MM, _LATERAL_STEP_MM = 40, 240, 0.05, 0.5
_COVER_MM = 10.0
"""Over the drawing, since an artery just under the skin would be doubted."""


class _FirstCompile(event.Listener):
    def __init__(self, on_compile: Callable[[], None]) -> None:
        self._announce = cache(on_compile)

    def on_start(self, event: Any) -> None:
        self._announce()

    def on_end(self, event: Any) -> None:
        pass


def warm_up(settings: Settings, on_compile: Callable[[], None] = lambda: None) -> None:
    """Make every kernel ready. Calls `on_compile` once, first, if they are not in the cache."""
    with event.install_listener("numba:compile", _FirstCompile(on_compile)):
        tracker = Tracker(settings)
        points = [Action("points", ((1.0, 18.3), (9.0, 18.3)))] if settings.model == "paper" else []
        frames = list(_drawn_frames())
        tracker.process(frames[0], points)
        tracker.process(frames[0])
        for frame in frames:
            intensity_of(frame)


def _drawn_frames() -> Iterator[Frame]:
    """A cartoon of an artery, which needs every kernel, in each compiled sample type."""
    depth_mm = np.arange(_SAMPLES) * _AXIAL_STEP_MM
    layers_mm = (0, 1.9, 2.0, 2.3, 2.4, 2.5, 2.6, 7.9, 8.0, 8.1, 8.2, 8.6, 8.7, 12)
    amplitude = (120, 120, 15, 15, 100, 100, 2, 2, 120, 120, 15, 15, 250, 100)
    picture = np.tile(np.interp(depth_mm, layers_mm, amplitude), (_LINES, 1))
    # A plaque, as a bulge of the intima.
    for line, bulge in enumerate((4, 9, 14, 17, 18, 18, 17, 14, 9, 4), start=24):
        picture[line, 150 - bulge : 164 - bulge] = picture[line, 150:164].copy()
        picture[line, 164 - bulge : 164] = 15
    for dtype in (np.uint8, np.int16, np.float32):
        yield Frame.of(
            picture.astype(dtype),
            "envelope",
            _AXIAL_STEP_MM,
            _LATERAL_STEP_MM,
            depth_origin_mm=_COVER_MM,
        )
