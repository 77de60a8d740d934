"""`intima report`: one printable page and its tables, for a file or a saved exam."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intima_streamer.cli.options import analysis, listening, option

if TYPE_CHECKING:
    from intima_streamer.display.review.session import Review


def report(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="Any file that segment reads, or an exam's folder."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Where to write [./NAME-report]."),
    ] = None,
    frame: Annotated[
        int | None, option("--frame", "N", "The frame to report on, from 0 [the best].")
    ] = None,
    age: Annotated[
        float | None, option("--age", "YEARS", "With --sex, gives the percentile.")
    ] = None,
    sex: Annotated[str | None, option("--sex", "female|male", "With --age.")] = None,
    pressure: Annotated[
        str | None,
        option("--pressure", "120/80", "Brachial blood pressure in mmHg; gives the stiffness."),
    ] = None,
    side: Annotated[
        str | None, option("--side", "right|left", "Which artery [not stated].")
    ] = None,
    angle: Annotated[
        str | None, option("--angle", "anterior|lateral|posterior", "[not stated]")
    ] = None,
    site: Annotated[str | None, option("--site", "common|bulb|internal", "[common]")] = None,
    captures: listening.Captures = None,
    axial_step_mm: analysis.AxialStep = None,
    lateral_step_mm: analysis.LateralStep = None,
    frame_rate_hz: analysis.FrameRate = None,
    kind: analysis.KindName = None,
    model: analysis.ModelName = None,
    mixture: analysis.MixtureName = None,
    seed: analysis.Seed = None,
    points: analysis.Points = None,
) -> None:
    """Write a one-page report and CSV by frame and by beat, with the edits made in review."""
    from intima_engine import InputError
    from intima_streamer.display import report as reports
    from intima_streamer.display.exams import EXAM_FILE, Exam
    from intima_streamer.display.review.session import open_review
    from intima_streamer.display.storage import captures_folder

    patient = _given(age_years=age, sex=sex, **_pressure(pressure))
    place = _given(side=side, angle=angle, site=site)
    if file.is_dir() or file.name == EXAM_FILE:
        folder = file if file.is_dir() else file.parent
        exam = Exam.read(folder)
        steps = (axial_step_mm, lateral_step_mm, frame_rate_hz, kind)
        others = (frame, *steps, model, mixture, seed, points)
        if patient or place or any(value is not None for value in others):
            raise InputError("a saved exam is reported as it was captured; give only --output")
        output = output or Path(f"{folder.resolve().name}-report")
        _require_room(output, reports.EXAM_DOCUMENTS)
        _write(output, {name: reports.exam_document(exam, name) for name in reports.EXAM_DOCUMENTS})
        return
    output = output or Path(f"{file.stem}-report")
    _require_room(output, reports.FILE_DOCUMENTS)
    calibration = analysis.calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz, kind)
    method = analysis.method_from(model, mixture, seed, points)
    with open_review(file, calibration, method, captures_folder(captures)) as review:
        review.suppose(patient, place)
        review.require_frame(frame or 0)
        _analyse(review)
        documents = {
            name: reports.file_document(review, name, frame) for name in reports.FILE_DOCUMENTS
        }
        _write(output, documents)


def _given(**values: Any) -> dict[str, Any]:
    lowered = {key: v.lower() if isinstance(v, str) else v for key, v in values.items()}
    return {key: value for key, value in lowered.items() if value is not None}


def _pressure(text: str | None) -> dict[str, float]:
    from intima_engine import InputError

    if text is None:
        return {}
    try:
        systolic, diastolic = map(float, text.lower().removesuffix("mmhg").split("/"))
    except ValueError:
        raise InputError(f"--pressure is {text[:40]!r}; write it as 120/80") from None
    return {"systolic_mmhg": systolic, "diastolic_mmhg": diastolic}


def _require_room(folder: Path, names: Iterable[str]) -> None:
    """Only an earlier report is replaced: a table without its page is the user's own."""
    from intima_adapters.readers import printable
    from intima_engine import InputError

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--output is the file {printable(folder)}; name a folder")
    found = [folder / name for name in names if (folder / name).exists()]
    if found and not (folder / "report.html").exists():
        raise InputError(f"{printable(found[0])} exists and is no report's; name another --output")


def _analyse(review: "Review") -> None:
    from intima_streamer.terminal import warm_up_aloud, with_progress

    warm_up_aloud(review.settings)
    for done in with_progress(range(len(review.sequence)), len(review.sequence), "frames"):
        while not review.finished and len(review.automatic.entries) <= done:
            review.advance()
    review.work()


def _write(folder: Path, documents: Mapping[str, Iterable[bytes]]) -> None:
    from intima_adapters.readers import printable
    from intima_streamer.display.storage import write_private

    for name, chunks in documents.items():
        write_private(folder / name, chunks)
        print(printable(folder / name))
