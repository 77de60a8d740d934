"""`intima info`: what Intima understands of a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intima_streamer.cli.options import analysis

if TYPE_CHECKING:
    from intima_adapters.readers import FrameSequence


def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any file that segment reads.")],
    axial_step_mm: analysis.AxialStep = None,
    lateral_step_mm: analysis.LateralStep = None,
    frame_rate_hz: analysis.FrameRate = None,
    kind: analysis.KindName = None,
) -> None:
    """Show a file's format, size, calibration and timing, or why it cannot be used."""
    from intima_adapters.readers import UncalibratedError, open_sequence

    calibration = analysis.calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz, kind)
    try:
        with open_sequence(file, calibration) as sequence:
            _show(sequence.details | _measures(sequence))
    except UncalibratedError as error:
        _show(error.details)
        raise


def _measures(sequence: "FrameSequence") -> dict[str, str]:
    geometry = sequence.geometry
    return {
        "kind": geometry.kind,
        "frames": str(len(sequence)),
        "lines": str(geometry.lines),
        "samples": str(geometry.samples),
        "axial step": f"{geometry.axial_step_mm:g} mm",
        "lateral step": f"{geometry.lateral_step_mm:g} mm",
        "x": f"0 to {geometry.width_mm:.1f} mm",
        "depth": f"{geometry.depth_origin_mm:.3g} to {geometry.bottom_mm:.1f} mm",
    } | _timing(sequence)


def _timing(sequence: "FrameSequence") -> dict[str, str]:
    if len(sequence) == 1:
        return {}
    if not sequence.timed:
        return {"frame rate": "unknown"}
    rate_hz = sequence.frame_rate_hz
    return {"frame rate": f"{rate_hz:.4g} Hz", "duration": f"{len(sequence) / rate_hz:.2f} s"}


def _show(facts: dict[str, str]) -> None:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        print(f"{name:{width}}  {value}", flush=True)
