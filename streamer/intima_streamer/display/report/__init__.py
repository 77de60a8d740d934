"""The printable report and its tables, by file name, for a saved exam and for a reviewed file."""

from collections.abc import Callable, Iterable

from intima_streamer.display.exams import Exam
from intima_streamer.display.report import tables
from intima_streamer.display.report.sheet import exam_report, file_report
from intima_streamer.display.review.session import Review

EXAM_DOCUMENTS: dict[str, Callable[[Exam], bytes]] = {
    "report.html": exam_report,
    "captures.csv": lambda exam: b"".join(tables.captures(exam)),
    "beats.csv": lambda exam: b"".join(tables.captured_beats(exam)),
}

FILE_DOCUMENTS: dict[str, Callable[[Review, int | None], Iterable[bytes]]] = {
    "report.html": lambda review, index: [file_report(review, index)],
    "frames.csv": lambda review, _: tables.frames(review),
    "beats.csv": lambda review, _: tables.beats(review),
}
"""Each takes a finished review, and the frame to report on or None for the best."""
