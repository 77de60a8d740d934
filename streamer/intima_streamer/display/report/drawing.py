"""The report's picture and traces, as the numbers and paths that its SVG needs."""

import base64
import math
from collections.abc import Iterable, Sequence
from typing import Any

from intima_engine import Segment
from intima_streamer.display.figures import ResultMap
from intima_streamer.display.views import Snapshot, Trace

MAGNIFIED_MM = (13.0, 5.2)
TRACE_STEPS_MM = {"imt_mm": 0.1, "diameter_mm": 0.5}
GAP_S = 0.5

Point = tuple[float, float] | None


def picture(snapshot: Snapshot, segment: Segment | None) -> dict[str, Any]:
    """All in millimetres, so both views keep true proportions."""
    edges, wall = snapshot.edges_mm, snapshot.result
    x_mm, valid = wall["x_mm"], wall["valid"]
    whole = (edges["left"], edges["top"])
    size = (edges["right"] - edges["left"], edges["bottom"] - edges["top"])
    measured = _within(wall, segment.start_mm, segment.end_mm) if segment else []

    def curve(name: str, keep: Sequence[bool]) -> str:
        points = zip(x_mm, wall[name], keep, strict=True)
        return _path((x, mm) if kept and mm is not None else None for x, mm, kept in points)

    everywhere = [True] * len(x_mm)
    return {
        "jpeg": base64.b64encode(snapshot.jpeg).decode(),
        "whole": (*whole, *size),
        "magnified": _magnified(wall, measured) if measured else None,
        "unclear": curve("li_mm", everywhere) + curve("ma_mm", everywhere),
        "li": curve("li_mm", valid),
        "ma": curve("ma_mm", valid),
        "near": curve("near_mm", everywhere),
        "plaques": "".join(_plaque(wall, plaque) for plaque in wall["plaques"]),
        "segment": _bracket(wall, measured) if measured else "",
    }


def trace(source: Trace, key: str, beat_times_s: Iterable[float]) -> dict[str, Any] | None:
    """In a box of 100 by 100. None when there is nothing to draw."""
    values_mm, step_mm = getattr(source, key), TRACE_STEPS_MM[key]
    if not (known_mm := [mm for mm in values_mm if mm is not None]):
        return None
    low_mm = math.floor(min(known_mm) / step_mm - 0.2) * step_mm
    high_mm = math.ceil(max(known_mm) / step_mm + 0.2) * step_mm
    span_s = source.to_s - source.from_s
    points: list[Point] = []
    for index, (time_s, mm) in enumerate(zip(source.time_s, values_mm, strict=True)):
        if mm is None or time_s - source.time_s[index - 1] > GAP_S:
            points.append(None)
        if mm is not None:
            across, down = (time_s - source.from_s) / span_s, (high_mm - mm) / (high_mm - low_mm)
            points.append((100 * across, 100 * down))
    beats = "".join(f"M{100 * (s - source.from_s) / span_s:.2f} 0V100" for s in beat_times_s)
    return {"path": _path(points), "beats": beats, "low": low_mm, "high": high_mm, "span_s": span_s}


def _path(points: Iterable[Point]) -> str:
    """None lifts the pen."""
    commands, drawing = [], False
    for point in points:
        if point:
            commands.append(f"{'L' if drawing else 'M'}{point[0]:.3f} {point[1]:.3f}")
        drawing = point is not None
    return "".join(commands)


def _within(wall: ResultMap, start_mm: float, end_mm: float) -> list[int]:
    return [index for index, x_mm in enumerate(wall["x_mm"]) if start_mm <= x_mm <= end_mm]


def _magnified(wall: ResultMap, measured: list[int]) -> tuple[float, ...]:
    x_mm = (wall["x_mm"][measured[0]] + wall["x_mm"][measured[-1]]) / 2
    depths_mm = [wall[name][index] for name in ("li_mm", "ma_mm") for index in measured]
    depth_mm = (min(depths_mm) + max(depths_mm)) / 2
    return (x_mm - MAGNIFIED_MM[0] / 2, depth_mm - MAGNIFIED_MM[1] / 2, *MAGNIFIED_MM)


def _plaque(wall: ResultMap, plaque: ResultMap) -> str:
    """Where a shadow hides MA there is no thickness to colour in."""
    inside = _within(wall, plaque["start_mm"], plaque["end_mm"])
    top = [(wall["x_mm"][i], wall["li_mm"][i]) for i in inside]
    bottom = [(wall["x_mm"][i], wall["ma_mm" if wall["valid"][i] else "li_mm"][i]) for i in inside]
    return _path(top + bottom[::-1])


def _bracket(wall: ResultMap, measured: list[int]) -> str:
    corners = ((measured[0], 0.4), (measured[0], 0.9), (measured[-1], 0.9), (measured[-1], 0.4))
    return _path((wall["x_mm"][i], wall["ma_mm"][i] + below_mm) for i, below_mm in corners)
