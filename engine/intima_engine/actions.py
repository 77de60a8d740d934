"""What an operator can tell the engine. An action takes effect on the frame that it comes with."""

from dataclasses import dataclass
from typing import Literal, get_args

from intima_engine.errors import InputError
from intima_engine.frame import require_within

Points = tuple[tuple[float, float], ...]
"""`(x_mm, depth_mm)` pairs, in any order."""

ActionKind = Literal["points", "outline", "automatic", "segment"]

MAX_POINTS = 4096
COORDINATE_RANGE_MM = (-1000.0, 1000.0)


@dataclass(frozen=True, slots=True)
class Action:
    """One instruction, by `kind`.

    - `points`: `points_mm` lie in the far wall. One corrects the track; several start it.
    - `outline`: `points_mm` trace LI and `ma_points_mm` trace MA, for instance around a plaque.
    - `automatic`: forget the operator's points and segment, and search afresh.
    - `segment`: centre the measuring segment on `centre_mm`; None lets it place itself.
    """

    kind: ActionKind
    points_mm: Points = ()
    ma_points_mm: Points = ()
    centre_mm: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in get_args(ActionKind):
            choices = ", ".join(get_args(ActionKind))
            raise InputError(f"the action is {self.kind!r}; it must be one of {choices}")
        for points in (self.points_mm, self.ma_points_mm):
            require_within("the number of points", len(points), (0, MAX_POINTS))
            for x_mm, depth_mm in points:
                require_within("a point's x in mm", x_mm, COORDINATE_RANGE_MM)
                require_within("a point's depth in mm", depth_mm, COORDINATE_RANGE_MM)
        if self.centre_mm is not None:
            require_within("the segment's centre in mm", self.centre_mm, COORDINATE_RANGE_MM)
        if self.kind == "points" and not len(self.points_mm):
            raise InputError("no points were given; give at least one in the far wall")
        if self.kind == "outline" and min(len(self.points_mm), len(self.ma_points_mm)) < 2:
            raise InputError("an outline needs at least two points on LI and two on MA")
        for name in ("points_mm", "ma_points_mm"):  # lists and arrays are welcome too
            points = tuple((float(x_mm), float(depth_mm)) for x_mm, depth_mm in getattr(self, name))
            object.__setattr__(self, name, points)
