"""Each stream's exam in progress. A change counts only once it is on the disk."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from intima_engine import InputError
from intima_streamer.display.exams import (
    CAPTURE_FILES,
    EXAM_FILE,
    EXAM_ID,
    Capture,
    Exam,
    ExamRecord,
)
from intima_streamer.display.storage import load, save

# Long enough to change sides; too short for one patient to leave and the next to lie down.
INTERRUPTION_S = 120.0
MAX_CAPTURES = 500
EXAMS_LISTED = 100

log = logging.getLogger(__name__)


class Desk:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._exams: dict[str, Exam] = {}
        self._active_s: dict[str, float] = {}
        self._changing = asyncio.Lock()

    async def exam_of(self, stream: str) -> Exam:
        """The one in progress, which a restart takes up again."""
        if stream not in self._exams:
            exam = await asyncio.to_thread(self._newest, stream)
            last_s = max([exam.record.changed_s, *(each.captured_s for each in exam.captures)])
            self._exams.setdefault(stream, exam)
            self._active_s.setdefault(stream, last_s)
        return self._exams[stream]

    def in_doubt(self, stream: str) -> bool:
        """Whether there has been time for another patient to arrive without a new exam."""
        idle_s = abs(time.time() - self._active_s[stream])
        return idle_s > INTERRUPTION_S and not self._exams[stream].is_blank

    def note_scanning(self, stream: str) -> None:
        if stream in self._active_s and not self.in_doubt(stream):
            self._active_s[stream] = time.time()

    async def start_exam(self, stream: str) -> None:
        async with self._changing:
            previous, exam = await self.exam_of(stream), Exam.begin(stream)
            # Saved though empty, or a restart would take up the previous patient's exam again.
            if not previous.is_blank:
                await asyncio.to_thread(self._save, exam.record)
            self._exams[stream], self._active_s[stream] = exam, time.time()

    def in_progress(self, exam_id: str) -> Exam:
        for exam in self._exams.values():
            if exam.record.id == exam_id:
                return exam
        raise InputError("That exam is over; another has begun.")

    async def change(
        self,
        exam_id: str,
        change: Callable[[ExamRecord], dict[str, Any]],
        *,
        same_patient: bool = False,
    ) -> None:
        """Replace the fields that `change(record)` gives."""
        async with self._changing:
            exam = self.in_progress(exam_id)
            stream = exam.record.stream
            confirmed = same_patient or not self.in_doubt(stream)
            changed_s = time.time() if confirmed else exam.record.changed_s
            record = msgspec.structs.replace(
                _dated(exam), changed_s=changed_s, **change(exam.record)
            )
            await asyncio.to_thread(self._save, record)
            self._exams[stream] = replace(exam, record=record)
            if confirmed:
                self._active_s[stream] = changed_s

    async def add(self, exam_id: str, capture: Capture) -> None:
        async with self._changing:
            exam = self.in_progress(exam_id)
            if len(exam.captures) >= MAX_CAPTURES:
                raise InputError(f"an exam holds {MAX_CAPTURES} captures; start a new one")
            record = _dated(exam)
            await asyncio.to_thread(self._save, record, capture)
            self._exams[record.stream] = Exam(record, (*exam.captures, capture))
            self._active_s[record.stream] = capture.captured_s

    def read(self, exam_id: str) -> Exam:
        """Any saved exam. This reads the disk, as do `has_saved` and `saved`."""
        folder = self._folder / exam_id
        if not EXAM_ID.fullmatch(exam_id) or folder.is_symlink() or not folder.is_dir():
            raise InputError("there is no such exam")
        return Exam.read(folder)

    def has_saved(self, stream: str) -> bool:
        return bool(self._exam_folders(stream))

    def saved(self) -> list[dict[str, Any]]:
        """The newest exams that have captures."""
        found: list[dict[str, Any]] = []
        for folder in self._exam_folders():
            if len(found) == EXAMS_LISTED:
                break
            try:
                record = load(folder / EXAM_FILE, ExamRecord)
            except InputError as error:
                log.warning("an exam is not listed: %s", error)
                continue
            if (count := len(list(folder.glob(CAPTURE_FILES))) - len(record.discarded)) > 0:
                known = {"stream": record.stream, "started_s": record.started_s}
                found.append({"id": folder.name, "captures": count, **known})
        return found

    def _newest(self, stream: str) -> Exam:
        for folder in self._exam_folders(stream)[:1]:
            try:
                exam = Exam.read(folder)
            except InputError as error:
                log.error("starting a new exam, since the last cannot be opened: %s", error)
            else:
                if exam.record.id == folder.name and exam.record.stream == stream:
                    return exam
        return Exam.begin(stream)

    def _exam_folders(self, stream: str | None = None) -> list[Path]:
        """Newest first."""
        named = ((path, EXAM_ID.fullmatch(path.name)) for path in self._folder.glob("*Z-*"))
        folders = [path for path, name in named if name and stream in (None, name["stream"])]
        return sorted((path for path in folders if not path.is_symlink()), reverse=True)

    def _save(self, record: ExamRecord, capture: Capture | None = None) -> None:
        save(self._folder / record.id / EXAM_FILE, record)
        if capture:
            save(self._folder / record.id / CAPTURE_FILES.replace("*", capture.id), capture)


def _dated(exam: Exam) -> ExamRecord:
    """An exam dates from its first detail or capture: a blank one may have stood open overnight."""
    started_s = time.time() if exam.is_blank else exam.record.started_s
    return msgspec.structs.replace(exam.record, started_s=started_s)
