"""The report's CSV files, a line at a time."""

from collections.abc import Iterator
from dataclasses import astuple, fields
from datetime import datetime

import msgspec

from intima_adapters.exports import FRAME_COLUMNS, csv_line, frame_row
from intima_engine import Beat
from intima_engine.measurement import POPULATIONS
from intima_streamer.display.details import Patient, Place
from intima_streamer.display.exams import Exam
from intima_streamer.display.figures import (
    STIFFNESS_FIGURES,
    WALL_FIGURES,
    measurements_of,
    percentiles_of,
    plaque_texts,
    stiffness_of,
)
from intima_streamer.display.review.session import Review

VERSION = 1
BEAT_COLUMNS = tuple(field.name for field in fields(Beat))
READING_COLUMNS = ("imt_mm", "imt_sd_mm", "beats", "stable", *WALL_FIGURES)


def frames(review: Review) -> Iterator[bytes]:
    """`intima segment`'s columns after the edits, and beside them the automatic result."""
    yield csv_line((*FRAME_COLUMNS, "automatic_imt_mm", "automatic_diameter_mm"))
    automatic = review.automatic.entries
    for index in range(len(review.edited.entries)):
        before = (automatic[index].imt_mm, automatic[index].diameter_mm)
        yield csv_line((*frame_row(review.edited.result(index)), *before))


def beats(review: Review) -> Iterator[bytes]:
    """After a correction, the automatic beats follow the edited ones."""
    yield csv_line(("v", "analysis", "stretch", "frame", *BEAT_COLUMNS, "rejected"))
    passes = {"edited": review.edited} if review.edits.corrections else {}
    for name, source in (passes | {"automatic": review.automatic}).items():
        for found in source.beats:
            rejected = source is review.edited and review.edits.rejects(found.beat)
            yield csv_line(
                (VERSION, name, found.stretch, found.index, *astuple(found.beat), rejected)
            )


def captures(exam: Exam) -> Iterator[bytes]:
    populations = [population.name for population in POPULATIONS]
    yield csv_line(
        (
            *("v", "capture", "stream", "time", *Place.__struct_fields__, *READING_COLUMNS),
            *("plaques", *Patient.__struct_fields__, *STIFFNESS_FIGURES),
            *(f"percentile_{name.lower().replace(' ', '_')}" for name in populations),
            *("model", "intima_version", "frame_sha256"),
        )
    )
    for number, capture in enumerate(exam.kept, 1):
        reading, patient = capture.reading, exam.patient_at(capture)
        ranks = {
            p.population: p.percentile for p in percentiles_of(reading, patient, capture.place)
        }
        time = datetime.fromtimestamp(capture.captured_s).astimezone().isoformat("T", "seconds")
        yield csv_line(
            (
                *(VERSION, number, exam.record.stream, time),
                *msgspec.structs.astuple(capture.place),
                *(getattr(reading, column) for column in READING_COLUMNS),
                "; ".join(plaque_texts(capture.snapshot.result)),
                *msgspec.structs.astuple(patient),
                *map(stiffness_of(reading, patient).get, STIFFNESS_FIGURES),
                *map(ranks.get, populations),
                *(capture.settings.model, capture.intima_version, capture.frame_sha256),
            )
        )


def captured_beats(exam: Exam) -> Iterator[bytes]:
    yield csv_line(("v", "capture", *Place.__struct_fields__, *BEAT_COLUMNS))
    for number, capture in enumerate(exam.kept, 1):
        for beat in measurements_of(capture.snapshot.result).beats:
            place = msgspec.structs.astuple(capture.place)
            yield csv_line((VERSION, number, *place, *astuple(beat)))
