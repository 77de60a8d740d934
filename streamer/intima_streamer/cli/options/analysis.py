"""The options of every command that reads a file: its calibration, and how to analyse it."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intima_streamer.cli.options import option

if TYPE_CHECKING:
    from intima_adapters.analysis import Method
    from intima_adapters.readers import Calibration


AxialStep = Annotated[
    float | None,
    option("--axial-step-mm", "MM", "Depth between samples (a pixel's height), if not stored."),
]
LateralStep = Annotated[
    float | None,
    option("--lateral-step-mm", "MM", "Distance between lines (a pixel's width), if not stored."),
]
FrameRate = Annotated[
    float | None, option("--frame-rate-hz", "HZ", "Frames a second, in place of stored times.")
]
KindName = Annotated[
    str | None, option("--kind", "rf|iq|envelope|bmode", "What the samples are, if not stored.")
]
ModelName = Annotated[
    str | None,
    option("--model", "default|paper", "paper is the 2009 method as published; it needs points."),
]
MixtureName = Annotated[
    str | None, option("--mixture", "gamma|exponential", "The intensity's components [gamma].")
]
Seed = Annotated[int | None, option("--seed", "N", "Fixes every random number [0].")]
Points = Annotated[
    str | None,
    option("--points", '"x,z x,z ..."', "Points in the far wall of the first frame, in mm."),
]
OutlineLi = Annotated[
    str | None,
    option("--outline-li", '"x,z x,z ..."', "An outline of LI on the first frame, in mm."),
]
OutlineMa = Annotated[
    str | None, option("--outline-ma", '"x,z x,z ..."', "The MA side of that outline.")
]
BackwardPass = Annotated[
    bool | None,
    typer.Option(
        "--backward-pass/--no-backward-pass",
        help="Segment the first 20 frames again, backwards [on for the paper model].",
        show_default=False,
    ),
]


def calibration_from(
    axial_step_mm: float | None,
    lateral_step_mm: float | None,
    frame_rate_hz: float | None = None,
    kind: str | None = None,
) -> "Calibration":
    from intima_adapters.readers import Calibration

    return Calibration(axial_step_mm, lateral_step_mm, frame_rate_hz, _lower(kind))


def method_from(
    model: str | None = None,
    mixture: str | None = None,
    seed: int | None = None,
    points: str | None = None,
    outline_li: str | None = None,
    outline_ma: str | None = None,
    backward_pass: bool | None = None,
) -> "Method":
    from intima_adapters.analysis import Method
    from intima_engine import Action, InputError

    start: tuple[Action, ...] = ()
    if outline_li is not None or outline_ma is not None:
        if outline_li is None or outline_ma is None or points is not None:
            raise InputError("an outline takes both --outline-li and --outline-ma, and no --points")
        start = (Action("outline", parse_points(outline_li), parse_points(outline_ma)),)
    elif points is not None:
        start = (Action("points", parse_points(points)),)
    method = Method(_lower(model), _lower(mixture), seed, start, backward_pass)
    method.settings()  # Refuses a bad choice now, not once for each file.
    return method


def parse_points(text: str) -> tuple[tuple[float, float], ...]:
    """Read `"x,z x,z"`. Semicolons, brackets and spaces around a comma are allowed."""
    from intima_engine import InputError

    unbracketed = re.sub(r"[)\]]\s*,|[][();]", " ", text)
    points = []
    for pair in ",".join(part.strip() for part in unbracketed.split(",")).split():
        try:
            x_mm, depth_mm = map(float, pair.split(","))
        except ValueError:
            raise InputError(
                f"{pair[:40]!r} is not a point; write x,z in mm with decimal points, and spaces "
                'between points, as in "10,18.5 20,19"'
            ) from None
        points.append((x_mm, depth_mm))
    return tuple(points)


def _lower(choice: str | None) -> Any:
    """A choice in any letter case. The engine's types check it."""
    return choice and choice.lower()
