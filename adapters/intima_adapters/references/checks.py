"""Refusing tracings that cannot belong to their frames."""

import numpy as np

from intima_engine import Geometry, InputError
from intima_engine.evaluation import Outline, Tracings

# A tracing may stray a little over the frame's edge, and its curves may touch.
SLACK_MM = 0.5
CROSSING_MM = 0.05


def check_tracings(tracings: Tracings, geometry: Geometry) -> None:
    if not tracings:
        raise InputError("no frame has both LI and MA traced over a common stretch")
    for index, outline in tracings.items():
        _check_outline(index, outline, geometry)


def _check_outline(index: int, outline: Outline, geometry: Geometry) -> None:
    """Curves in pixels, or swapped, would give figures that look real."""
    depths_mm = np.concatenate((outline.li_mm, outline.ma_mm))
    x_mm = outline.x_mm[np.isfinite(outline.li_mm) | np.isfinite(outline.ma_mm)]
    for what, values_mm, low_mm, high_mm in (
        ("x", x_mm, 0.0, geometry.width_mm),
        ("depth", depths_mm, geometry.depth_origin_mm, geometry.bottom_mm),
    ):
        outside_mm = values_mm[(values_mm < low_mm - SLACK_MM) | (values_mm > high_mm + SLACK_MM)]
        if len(outside_mm):
            raise InputError(
                f"frame {index} has a point at {what} {outside_mm[0]:g} mm, outside the frame's "
                f"{low_mm:g} to {high_mm:.1f} mm; check the calibration, and if a CSV is in "
                "pixels end its column names in _px"
            )
    crossed_mm = outline.x_mm[outline.li_mm > outline.ma_mm + CROSSING_MM]
    if len(crossed_mm):
        raise InputError(
            f"frame {index} has MA above LI at x {crossed_mm[0]:.1f} mm; on the far wall LI is the "
            "upper curve, and depth grows downwards"
        )
