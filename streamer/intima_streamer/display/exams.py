"""An exam is one patient's captures: a folder with `exam.json` and a file for each capture."""

import re
import secrets
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from intima_adapters.readers import printable
from intima_engine import InputError, Settings
from intima_streamer.display.details import Patient, Place
from intima_streamer.display.figures import Reading, measurements_of, reading_of
from intima_streamer.display.storage import Stored, load
from intima_streamer.display.views import Snapshot

EXAM_FILE = "exam.json"
CAPTURE_FILES = "capture-*.json"
EXAM_ID = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{4}-(?P<stream>[A-Za-z0-9_-]{1,64})")


class Capture(Stored, frozen=True):
    """Written once and never changed."""

    id: str
    captured_s: float
    place: Place
    patient: Patient
    """As entered at that moment."""
    settings: Settings
    intima_version: str
    frame_sha256: str
    snapshot: Snapshot

    @property
    def reading(self) -> Reading:
        return reading_of(self.snapshot.result, measurements_of(self.snapshot.result))


class ExamRecord(Stored, frozen=True):
    id: str
    stream: str
    started_s: float
    changed_s: float
    patient: Patient = Patient()
    place: Place = Place()
    discarded: frozenset[str] = frozenset()
    """Captures that are left out of the report. Their files stay."""


@dataclass(frozen=True, eq=False)
class Exam:
    record: ExamRecord
    captures: tuple[Capture, ...] = ()

    @classmethod
    def begin(cls, stream: str) -> "Exam":
        now_s = time.time()
        return cls(ExamRecord(f"{unique_id(now_s)}-{stream}", stream, now_s, now_s))

    @classmethod
    def read(cls, folder: Path) -> "Exam":
        if not (folder / EXAM_FILE).exists():
            raise InputError(f"{printable(folder)} is not a saved exam: it has no {EXAM_FILE}")
        captures = [load(path, Capture) for path in sorted(folder.glob(CAPTURE_FILES))]
        return cls(load(folder / EXAM_FILE, ExamRecord), tuple(captures))

    @cached_property
    def kept(self) -> list[Capture]:
        return [capture for capture in self.captures if capture.id not in self.record.discarded]

    @property
    def is_blank(self) -> bool:
        return not self.captures and self.record.patient == Patient()

    def patient_at(self, capture: Capture) -> Patient:
        """Age and sex belong to the exam. A pressure belongs to its moment, if one was entered."""
        patient, then = self.record.patient, capture.patient
        if then.systolic_mmhg is None:
            return patient
        return msgspec.structs.replace(then, age_years=patient.age_years, sex=patient.sex)


def unique_id(time_s: float) -> str:
    """Sorts by time, in UTC so that summer time cannot reorder it."""
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(time_s))
    return f"{stamp}.{int(time_s % 1 * 1e6):06d}Z-{secrets.token_hex(2)}"
