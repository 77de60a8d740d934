"""`intima segment`: every frame of each file, as the live service would analyse it."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from intima_streamer.cli.options import analysis


def segment(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Files, or folders to search.")
    ],
    format_: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="jsonl|csv|npz", help="By default the output's suffix, or jsonl."
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file in place of standard output; or a folder, which gets a file for each "
            "input and lets a second run resume the first.",
        ),
    ] = None,
    overlay: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draw the curves over the frames: FILE.png, or FILE.gif for an animation. With "
            "an output folder, just png or gif.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace outputs that exist. Never an input.")
    ] = False,
    points: analysis.Points = None,
    outline_li: analysis.OutlineLi = None,
    outline_ma: analysis.OutlineMa = None,
    model: analysis.ModelName = None,
    mixture: analysis.MixtureName = None,
    seed: analysis.Seed = None,
    backward_pass: analysis.BackwardPass = None,
    axial_step_mm: analysis.AxialStep = None,
    lateral_step_mm: analysis.LateralStep = None,
    frame_rate_hz: analysis.FrameRate = None,
    kind: analysis.KindName = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Files at a time; by default, one a core.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same files."),
    ] = None,
) -> None:
    """Outline the far wall in every frame of each file, as the live service would."""
    from intima_streamer.batch.request import Request

    request = Request(
        arguments=files,
        calibration=analysis.calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz, kind),
        method=analysis.method_from(
            model, mixture, seed, points, outline_li, outline_ma, backward_pass
        ),
        format=format_,
        output=output,
        overlay=overlay,
        overwrite=overwrite,
        workers=workers,
        cluster=cluster,
    )
    with suppress(BrokenPipeError):  # The reader, such as `head`, has all it wants.
        request.run()
