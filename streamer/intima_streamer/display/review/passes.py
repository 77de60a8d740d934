"""One run of the engine through a file. Curves and states wait on disk, to keep memory small."""

import pickle
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from intima_adapters.analysis import Analysed
from intima_adapters.exports import analysed_map
from intima_adapters.failures import describe
from intima_engine import Beat, InputError

CHECKPOINT_FRAMES = 100
# Longer than any beat at any frame rate: how far back a beat's own frame is looked for.
BEAT_SEARCH_FRAMES = 5000


class Spill:
    """Values in a nameless temporary file, which nobody else can open and no crash leaves."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, value: object) -> int:
        offset = self._file.seek(0, 2)
        pickle.dump(value, self._file)
        return offset

    def get(self, offset: int) -> Any:
        self._file.seek(offset)
        return pickle.load(self._file)


class Entry(NamedTuple):
    """What stays in memory of one frame."""

    time_s: float
    imt_mm: float | None
    diameter_mm: float | None
    seq: int
    stretch: int
    """Frames of one stretch were measured on one place of one wall, without a correction."""
    result_at: int
    checkpoint_at: int | None


@dataclass(frozen=True, slots=True)
class FoundBeat:
    beat: Beat
    index: int
    """The frame of its minimum diameter."""
    stretch: int
    found_index: int


@dataclass(frozen=True, slots=True)
class _Continuity:
    """What the last frame with a wall held, which tells whether the next one carries it on."""

    stretch: int = 0
    beats: tuple[Beat, ...] = ()
    segment_start_mm: float | None = None

    def after(self, item: Analysed) -> "_Continuity":
        measured = item.result.measurements
        if measured.segment is None:
            return _Continuity(self.stretch, self.beats)
        if self.beats:
            carries_on = self.beats[-1] in measured.beats
        else:
            carries_on = self.segment_start_mm == measured.segment.start_mm
        stretch = self.stretch if carries_on else self.stretch + 1
        return _Continuity(stretch, measured.beats, measured.segment.start_mm)


class Pass:
    def __init__(self, spill: Spill, frames: int, results: Iterator[Analysed]) -> None:
        self.entries: list[Entry] = []
        self.beats: list[FoundBeat] = []
        self.failure: str | None = None
        self._spill, self._frames, self._results = spill, frames, results
        self._continuity = _Continuity()

    @property
    def finished(self) -> bool:
        return len(self.entries) == self._frames or self.failure is not None

    def result(self, index: int) -> dict[str, Any]:
        result: dict[str, Any] = self._spill.get(self.entries[index].result_at)
        return result

    def advance(self) -> None:
        """Analyse one more frame. A frame that cannot be read ends the pass with a `failure`."""
        try:
            # A branch starts at a checkpoint, and so repeats some frames that it already has.
            if (item := next(self._results)).index == len(self.entries):
                self._add(item)
        except (InputError, OSError) as error:
            self.failure = f"frame {len(self.entries)} cannot be analysed: {describe(error)}"

    def checkpoint_before(self, index: int) -> tuple[int, bytes]:
        """The last frame up to `index` that can be started from, and the state to start with."""
        first = index // CHECKPOINT_FRAMES * CHECKPOINT_FRAMES
        offset = self.entries[first - 1].checkpoint_at if first else None
        return first, b"" if offset is None else self._spill.get(offset)

    def branch(self, index: int, results: Iterator[Analysed]) -> "Pass":
        """A pass that shares the frames before `index`, and takes the rest from `results`."""
        branch = Pass(self._spill, self._frames, results)
        branch.entries = self.entries[:index]
        branch.beats = self.beats[: bisect_left(self.beats, index, key=lambda b: b.found_index)]
        branch._continuity = _Continuity(self.entries[index - 1].stretch if index else 0)
        return branch

    def _add(self, item: Analysed) -> None:
        from intima_engine.state import dump_state

        result, known = item.result, self._continuity.beats
        self._continuity = self._continuity.after(item)
        stretch = self._continuity.stretch
        due = (item.index + 1) % CHECKPOINT_FRAMES == 0
        self.entries.append(
            Entry(
                *(result.time_s, result.imt_mm, result.diameter_mm, result.seq, stretch),
                result_at=self._spill.put(analysed_map(item)),
                checkpoint_at=self._spill.put(dump_state(item.state)) if due else None,
            )
        )
        for beat in result.measurements.beats:
            if beat not in known:
                self.beats.append(FoundBeat(beat, self._index_of(beat), stretch, item.index))

    def _index_of(self, beat: Beat) -> int:
        """A recording that began in mid-stream holds beats from before its first frame."""
        recent = range(len(self.entries))[:-BEAT_SEARCH_FRAMES:-1]
        return next((index for index in recent if self.entries[index].seq <= beat.seq), recent[-1])
