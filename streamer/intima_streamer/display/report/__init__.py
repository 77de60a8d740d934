"""The printable report and its tables, by file name, for a saved exam and for a reviewed file."""

from collections.abc import Iterable

from intima_engine import InputError
from intima_streamer.display.exams import Exam
from intima_streamer.display.report import tables
from intima_streamer.display.report.sheet import exam_report, file_report
from intima_streamer.display.review.session import Review
from intima_streamer.display.review.showing import file_name

EXAM_DOCUMENTS = ("report.html", "captures.csv", "beats.csv")
FILE_DOCUMENTS = ("report.html", "frames.csv", "beats.csv")


def exam_document(exam: Exam, name: str) -> Iterable[bytes]:
    """One of `EXAM_DOCUMENTS`."""
    if name == "report.html":
        return [exam_report(exam)]
    return tables.captures(exam) if name == "captures.csv" else tables.captured_beats(exam)


def file_document(review: Review, name: str, index: int | None = None) -> Iterable[bytes]:
    """One of `FILE_DOCUMENTS`, of a finished review. The report is on frame `index` or the best."""
    if review.failure:
        raise InputError(f"{file_name(review)}: {review.failure}")
    if name == "report.html":
        return [file_report(review, index)]
    return tables.frames(review) if name == "frames.csv" else tables.beats(review)
