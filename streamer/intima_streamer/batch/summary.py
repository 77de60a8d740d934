"""What became of each file, and the table of it."""

import statistics
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from typing import Literal

from intima_adapters.analysis import Analysed
from intima_adapters.exports import csv_line

VERSION = 1


@dataclass(frozen=True)
class Summary:
    frames: int = 0
    measured_frames: int = 0
    """Those with an IMT."""
    median_imt_mm: float | None = None
    plaque_frames: int = 0
    note: str = ""
    """Why nothing was measured, or why the file failed."""

    def __str__(self) -> str:
        if self.median_imt_mm is None:
            return f"no IMT in {self.frames} frames: {self.note}"
        plaque = f", plaque in {self.plaque_frames}" if self.plaque_frames else ""
        return (
            f"IMT in {self.measured_frames} of {self.frames} frames, "
            f"median {self.median_imt_mm:.3f} mm{plaque}"
        )


class Tally:
    """Sums up the results that pass through `count`."""

    def __init__(self) -> None:
        self._frames = self._plaque_frames = 0
        self._imts_mm = array("d")
        self._reason = ""

    def count(self, results: Iterable[Analysed]) -> Iterator[Analysed]:
        for item in results:
            self._frames += 1
            self._plaque_frames += bool(item.result.plaques)
            self._reason = item.result.reason or ""
            if item.result.imt_mm is not None:
                self._imts_mm.append(item.result.imt_mm)
            yield item

    def summary(self) -> Summary:
        median_mm = statistics.median(self._imts_mm) if self._imts_mm else None
        note = "" if self._imts_mm else self._reason
        return Summary(self._frames, len(self._imts_mm), median_mm, self._plaque_frames, note)


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "kept", "failed"]
    """`kept`: an earlier run's output is still right."""
    summary: Summary
    warnings: tuple[str, ...] = ()
    results: bytes = b""
    """For a job that was given no file to write them to."""

    @classmethod
    def failure(cls, cause: str) -> "Outcome":
        return cls("failed", Summary(note=" ".join(cause.split())))

    @property
    def notes(self) -> str:
        return "; ".join(filter(None, (*self.warnings, self.summary.note)))


def text_table(names: Sequence[str], outcomes: Sequence[Outcome]) -> str:
    """Plain columns that never wrap or shorten a name, so that they can be searched."""
    rows = [("file", "status", "frames", "with IMT", "median IMT mm", "with plaque", "note")]
    for name, outcome in zip(names, outcomes, strict=True):
        frames, measured, median_mm, plaque, _ = astuple(outcome.summary)
        median = "-" if median_mm is None else f"{median_mm:.3f}"
        numbers = map(str, (frames, measured, median, plaque) if frames else "----")
        rows.append((name, outcome.status, *numbers, outcome.notes))  # type: ignore[arg-type]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def csv_table(names: Sequence[str], outcomes: Sequence[Outcome]) -> bytes:
    header = ("v", "file", "status", *(field.name for field in fields(Summary)))
    rows = (
        (VERSION, name, outcome.status, *astuple(outcome.summary)[:-1], outcome.notes)
        for name, outcome in zip(names, outcomes, strict=True)
    )
    return b"".join(map(csv_line, (header, *rows)))
