"""The report: one printable page that needs no other file."""

from collections import defaultdict
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from statistics import fmean
from typing import Any

from intima_engine import InputError, Measurements, Settings
from intima_streamer.display.details import Patient, Place
from intima_streamer.display.exams import Exam
from intima_streamer.display.figures import (
    figures_of,
    fixed,
    measurements_of,
    plaque_texts,
    reading_of,
)
from intima_streamer.display.report import drawing
from intima_streamer.display.review.session import Review
from intima_streamer.display.review.showing import (
    automatic_view,
    beats_around,
    elapsed_s,
    file_name,
    snapshot_at,
)
from intima_streamer.display.site import templates
from intima_streamer.display.views import Snapshot

# What fits on the page. The rest is counted there, and listed in the CSV files.
BEATS_PRINTED = 12
CAPTURES_PRINTED = 12
PLAQUES_PRINTED = 3


def file_report(review: Review, index: int | None) -> bytes:
    """The frame `index`, or the best one, with the beats of its stretch."""
    index = review.best_frame() if index is None else index
    snapshot, edits, sequence = snapshot_at(review, index), review.edits, review.sequence
    beats, geometry = beats_around(review, index, BEATS_PRINTED), sequence.geometry
    rate = f"{sequence.frame_rate_hz:.4g} frames/s" + ("" if sequence.timed else " (assumed)")
    facts = {
        "Input": f"{file_name(review)}; {len(sequence)} {geometry.kind} frames, {rate}, "
        f"{geometry.axial_step_mm:.4g} mm a sample, {geometry.lateral_step_mm:.4g} mm a line",
        "Input SHA-256": review.sha256,
        "Edits": _edits_text(review, index),
        "Settings": _settings_text(review.settings, version("intima"), bool(review.method.start)),
    }
    return _render(
        snapshot,
        review.measured(index),
        edits.patient,
        edits.place,
        subject=f"Frame {index}, at {elapsed_s(review, snapshot.result['time_s']):.2f} s",
        facts=facts,
        beats=beats,
        more_beats=len(review.edited.beats) - len(beats),
        captures=[],
    )


def exam_report(exam: Exam) -> bytes:
    """The last capture in full, and the others in a table."""
    if not exam.kept:
        raise InputError("this exam has no captures to report")
    capture = exam.kept[-1]
    measured = measurements_of(capture.snapshot.result)
    guided = capture.snapshot.result["guided"]
    facts = {
        "Input": f"live stream {exam.record.stream}, captured {_date(capture.captured_s)}",
        "Frame SHA-256": capture.frame_sha256,
        "Settings": _settings_text(capture.settings, capture.intima_version, guided),
    }
    return _render(
        capture.snapshot,
        measured,
        exam.patient_at(capture),
        capture.place,
        subject=f"Capture {len(exam.kept)} of the exam of {_date(exam.record.started_s)}",
        facts=facts,
        beats=[asdict(beat) | {"rejected": False} for beat in measured.beats],
        more_beats=0,
        captures=list(enumerate(exam.kept, 1))[-CAPTURES_PRINTED:],
        means=_means_of_captures(exam),
        plaque_captures=[n for n, c in enumerate(exam.kept, 1) if c.snapshot.result["plaques"]],
    )


def _render(
    snapshot: Snapshot, measured: Measurements, patient: Patient, place: Place, **parts: Any
) -> bytes:
    reading, plaques = reading_of(snapshot.result, measured), plaque_texts(snapshot.result)
    beat_times_s = [beat.time_s for beat in measured.beats]
    beat_times_s = [s for s in beat_times_s if snapshot.trace.from_s <= s <= snapshot.trace.to_s]
    page = templates.get_template("report.html").render(
        reading=reading,
        reason=snapshot.result["reason"],
        segment=measured.segment,
        figures=figures_of(reading, patient, place),
        plaques=plaques[:PLAQUES_PRINTED],
        more_plaques=max(len(plaques) - PLAQUES_PRINTED, 0),
        patient=str(patient),
        place=str(place),
        picture=drawing.picture(snapshot, measured.segment),
        traces={
            "IMT, mm": drawing.trace(snapshot.trace, "imt_mm", beat_times_s),
            "Lumen diameter, mm": drawing.trace(snapshot.trace, "diameter_mm", beat_times_s),
        },
        printed=_date(datetime.now().timestamp()),
        fixed=fixed,
        **parts,
    )
    return page.encode(errors="replace")


def _means_of_captures(exam: Exam) -> list[str]:
    """Over the angles of each side and site, from the captures that were timed to the heartbeat."""
    imts_mm = defaultdict(list)
    for capture in exam.kept:
        if (reading := capture.reading).beats and reading.imt_mm is not None:
            imts_mm[capture.place.artery].append(reading.imt_mm)
    return [f"{place} {fmean(mm):.2f} mm (of {len(mm)})" for place, mm in sorted(imts_mm.items())]


def _edits_text(review: Review, index: int) -> str:
    if (automatic := automatic_view(review, index)) is None:
        return "none; this is the automatic result"
    edits = review.edits
    return (
        f"corrections: {len(edits.corrections)}; rejected beats: {len(edits.rejected_s)}; "
        f"the automatic IMT here was {fixed(automatic['imt_mm'])} mm"
    )


def _settings_text(settings: Settings, intima_version: str, guided: bool) -> str:
    chosen = ", ".join(f"{name} {value}" for name, value in asdict(settings).items())
    return f"Intima {intima_version}; {chosen}" + ("; started by the operator" if guided else "")


def _date(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().strftime("%Y-%m-%d %H:%M %Z")
