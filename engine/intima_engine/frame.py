"""One ultrasound frame, with its calibration and the limits on both."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from numpy.typing import NDArray

from intima_engine.errors import InputError

Kind = Literal["rf", "iq", "envelope", "bmode"]
KINDS: tuple[Kind, ...] = get_args(Kind)

LINES_RANGE = (8, 4096)
SAMPLES_RANGE = (32, 32768)
MAX_FRAME_SAMPLES = 2**23
AXIAL_STEP_RANGE_MM = (0.001, 0.5)
LATERAL_STEP_RANGE_MM = (0.005, 2.0)
DEPTH_ORIGIN_RANGE_MM = (-100.0, 500.0)
SEQ_RANGE = (0, 2**63 - 1)
TIME_RANGE_S = (-1e12, 1e12)


def require_within(name: str, value: float, limits: tuple[float, float]) -> None:
    """Refuse a value outside `limits`, ends included; NaN is outside any."""
    if not limits[0] <= value <= limits[1]:
        low, high = (f"{limit:g}" if isinstance(limit, float) else limit for limit in limits)
        raise InputError(f"{name} is {value}; it must be from {low} to {high}")


@dataclass(frozen=True, slots=True)
class Geometry:
    """What a frame's samples are and where they lie.

    Line `i` is at `x = i * lateral_step_mm`; sample `j` is at the depth
    `depth_origin_mm + j * axial_step_mm`.
    """

    kind: Kind
    lines: int
    samples: int
    axial_step_mm: float
    lateral_step_mm: float
    depth_origin_mm: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"kind is {self.kind!r}; it must be one of {', '.join(KINDS)}")
        require_within("lines", self.lines, LINES_RANGE)
        require_within("samples", self.samples, SAMPLES_RANGE)
        require_within("lines times samples", self.lines * self.samples, (1, MAX_FRAME_SAMPLES))
        require_within("axial_step_mm", self.axial_step_mm, AXIAL_STEP_RANGE_MM)
        require_within("lateral_step_mm", self.lateral_step_mm, LATERAL_STEP_RANGE_MM)
        require_within("depth_origin_mm", self.depth_origin_mm, DEPTH_ORIGIN_RANGE_MM)
        # Plain numbers, whatever was given: a numpy scalar would make the kernels compile again.
        for name in ("lines", "samples"):
            object.__setattr__(self, name, int(getattr(self, name)))
        for name in ("axial_step_mm", "lateral_step_mm", "depth_origin_mm"):
            object.__setattr__(self, name, float(getattr(self, name)))

    @property
    def width_mm(self) -> float:
        """The last line's x."""
        return (self.lines - 1) * self.lateral_step_mm

    @property
    def bottom_mm(self) -> float:
        """The last sample's depth."""
        return self.depth_origin_mm + (self.samples - 1) * self.axial_step_mm

    def contains(self, x_mm: float, depth_mm: float) -> bool:
        return 0 <= x_mm <= self.width_mm and self.depth_origin_mm <= depth_mm <= self.bottom_mm


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One frame. `data` is `(lines, samples)`: complex for `iq`, real for the other kinds."""

    data: NDArray[Any]
    geometry: Geometry
    seq: int = 0
    time_s: float = 0.0

    def __post_init__(self) -> None:
        expected = (self.geometry.lines, self.geometry.samples)
        if self.data.shape != expected:
            raise InputError(
                f"the frame's shape is {self.data.shape}; its geometry says {expected}"
            )
        wanted = "c" if self.geometry.kind == "iq" else "iuf"
        if self.data.dtype.kind not in wanted:
            raise InputError(
                f"{self.geometry.kind} frames cannot hold {self.data.dtype} samples: "
                "iq is complex and the other kinds are real"
            )
        require_within("seq", self.seq, SEQ_RANGE)
        require_within("time_s", self.time_s, TIME_RANGE_S)

    @classmethod
    def of(
        cls,
        data: NDArray[Any],
        kind: Kind,
        axial_step_mm: float,
        lateral_step_mm: float,
        *,
        depth_origin_mm: float = 0.0,
        seq: int = 0,
        time_s: float = 0.0,
    ) -> "Frame":
        """Make a frame whose geometry takes its shape from `data`."""
        if data.ndim != 2:
            raise InputError(f"a frame is (lines, samples); this array's shape is {data.shape}")
        lines, samples = data.shape
        geometry = Geometry(kind, lines, samples, axial_step_mm, lateral_step_mm, depth_origin_mm)
        return cls(data, geometry, seq, time_s)
