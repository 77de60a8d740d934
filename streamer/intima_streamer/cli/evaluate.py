"""`intima evaluate`: agreement with reference curves."""

from pathlib import Path
from typing import Annotated

import typer

from intima_streamer.cli.options import analysis


def evaluate(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Files, or folders to search.")
    ],
    reference: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="A CSV of points, an .npz, or a folder of them named like the files; once for "
            "each reader. By default a file's own curves, or the CSV of the same name beside it.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Save overlays, charts and tables."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Write into an output folder that is not empty.")
    ] = False,
    animate: Annotated[
        bool, typer.Option("--animate", help="Save the overlays as animations.")
    ] = False,
    format_: Annotated[
        str, typer.Option("--format", metavar="text|json", help="Of standard output.")
    ] = "text",
    plaque_only: Annotated[
        bool,
        typer.Option(
            "--plaque-only", help="Distances and areas only where the reference is thick."
        ),
    ] = False,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="points|outline",
            help="Start the track from the reference [points for the paper model].",
        ),
    ] = None,
    fit_frames: Annotated[
        int, typer.Option(min=0, metavar="N", help="Frames of each file that get the fit test.")
    ] = 3,
    fit_bins: Annotated[
        int, typer.Option(min=2, max=200, metavar="M", help="The fit test's bins.")
    ] = 20,
    points: analysis.Points = None,
    model: analysis.ModelName = None,
    mixture: analysis.MixtureName = None,
    seed: analysis.Seed = None,
    backward_pass: analysis.BackwardPass = None,
    axial_step_mm: analysis.AxialStep = None,
    lateral_step_mm: analysis.LateralStep = None,
    frame_rate_hz: analysis.FrameRate = None,
    kind: analysis.KindName = None,
) -> None:
    """Measure how well the outlines agree with reference curves."""
    from intima_engine import InputError
    from intima_streamer.batch.inputs import find_inputs
    from intima_streamer.evaluating.folder import OutputFolder, summary_json
    from intima_streamer.evaluating.study import Study
    from intima_streamer.evaluating.text import summary_text

    if format_.lower() not in ("text", "json"):
        raise InputError(f"--format is {format_!r}; it must be text or json")
    if animate and output is None:
        raise InputError("--animate needs --output, the folder for the animations")
    study = Study(
        find_inputs(files),
        reference or [],
        analysis.calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz, kind),
        analysis.method_from(model, mixture, seed, points, backward_pass=backward_pass),
        start and start.lower(),
        plaque_only,
        fit_frames,
        fit_bins,
    )
    inputs = [*study.files, *study.references]
    summary = study.run(OutputFolder(output, inputs, overwrite, animate) if output else None)
    typer.echo(
        summary_json(summary).strip() if format_.lower() == "json" else summary_text(summary)
    )
