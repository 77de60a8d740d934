"""A file under review. Synchronous, and for one thread at a time."""

import math
import tempfile
import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from intima_adapters.analysis import Method, analyse, follow
from intima_adapters.readers import Calibration, FrameSequence, open_sequence
from intima_adapters.readers.storage import file_sha256
from intima_engine import Action, InputError, Measurements
from intima_engine.measurement import summarise
from intima_streamer.display.details import changed
from intima_streamer.display.figures import measurements_of
from intima_streamer.display.review.edits import (
    MAX_CORRECTIONS,
    Correction,
    Edits,
    edits_path,
    is_same_beat,
)
from intima_streamer.display.review.passes import FoundBeat, Pass, Spill
from intima_streamer.display.storage import load, save


@contextmanager
def open_review(
    path: Path, calibration: Calibration, method: Method, folder: Path
) -> Iterator["Review"]:
    """`folder` is where edits are kept. Nothing is analysed until `Review.work` is called."""
    with open_sequence(path, calibration) as sequence, tempfile.TemporaryFile() as file:
        yield Review(sequence, method, folder, Spill(file))


class Review:
    def __init__(self, sequence: FrameSequence, method: Method, folder: Path, spill: Spill) -> None:
        self.sequence, self.method = sequence, method
        self.settings = method.settings(sequence.settings)
        self.automatic = self.edited = Pass(spill, len(sequence), analyse(sequence, method))
        self.sha256 = file_sha256(sequence.path)
        self._edits_path = edits_path(folder, sequence, self.sha256)
        self.edits = load(self._edits_path, Edits) if self._edits_path.exists() else Edits()
        self.revision = 0
        """Rises whenever anything that is shown may have changed."""

    @property
    def finished(self) -> bool:
        return self.automatic.finished and self.edited.finished

    @property
    def failure(self) -> str | None:
        return self.edited.failure or self.automatic.failure

    def advance(self) -> None:
        """Analyse one frame, keeping the edited and the automatic pass abreast."""
        # Saved corrections take effect when the automatic pass reaches the first of them.
        if self.edited is self.automatic and len(self.edited.entries) == self._first_corrected:
            self._rerun_from(len(self.edited.entries))
        unfinished = (each for each in (self.edited, self.automatic) if not each.finished)
        min(unfinished, key=lambda each: len(each.entries)).advance()
        self.revision += 1

    def work(self, for_s: float = math.inf) -> None:
        until_s = time.monotonic() + for_s
        while not self.finished and time.monotonic() < until_s:
            self.advance()

    def correct(self, correction: Correction) -> None:
        if not 0 <= correction.frame < len(self.edited.entries):
            raise InputError("That frame has not been analysed yet.")
        if len(self.edits.corrections) >= MAX_CORRECTIONS:
            raise InputError(f"a file takes up to {MAX_CORRECTIONS} corrections")
        self.edit(corrections=(*self.edits.corrections, correction))
        self._rerun_from(correction.frame)

    def undo(self) -> None:
        if not self.edits.corrections:
            raise InputError("There is no correction to undo.")
        *kept, undone = self.edits.corrections
        self.edit(corrections=tuple(kept))
        # A branch must begin at a correction, where a stretch does, and on analysed frames.
        reached = min(undone.frame, len(self.edited.entries))
        earlier = [each.frame for each in kept if each.frame <= reached]
        if earlier:
            self._rerun_from(max(earlier))
            return
        self.edited = self.automatic
        if (first := self._first_corrected) is not None and first <= len(self.automatic.entries):
            self._rerun_from(first)

    def reject(self, time_s: float, rejected: bool) -> None:
        beat = next((f.beat for f in self.edited.beats if is_same_beat(f.beat, time_s)), None)
        if beat is None:
            raise InputError("There is no such beat.")
        others_s = tuple(each for each in self.edits.rejected_s if not is_same_beat(beat, each))
        self.edit(rejected_s=(*others_s, beat.time_s) if rejected else others_s)

    def edit(self, **changes: Any) -> None:
        edits = msgspec.structs.replace(self.edits, **changes)
        save(self._edits_path, edits)
        self.edits = edits
        self.revision += 1

    def suppose(self, patient: dict[str, Any], place: dict[str, Any]) -> None:
        """Change some of the details for one report, leaving the saved edits alone."""
        patient, place = changed(self.edits.patient, patient), changed(self.edits.place, place)
        self.edits = msgspec.structs.replace(self.edits, patient=patient, place=place)

    def require_frame(self, index: int) -> None:
        if not 0 <= index < len(self.sequence):
            raise InputError(f"there is no frame {index}; they are 0 to {len(self.sequence) - 1}")

    def beats_at(self, index: int, *, automatic: bool = False) -> list[FoundBeat]:
        """The beats, earlier and later, of the stretch that the frame belongs to."""
        source = self.automatic if automatic else self.edited
        beats, stretch = source.beats, source.entries[index].stretch
        first = bisect_left(beats, stretch, key=lambda found: found.stretch)
        return beats[first : bisect_right(beats, stretch, key=lambda found: found.stretch)]

    def measured(self, index: int, *, automatic: bool = False) -> Measurements:
        """The summary of the stretch's beats; but for the automatic one, the accepted ones."""
        result = (self.automatic if automatic else self.edited).result(index)
        if (segment := measurements_of(result).segment) is None:
            return Measurements()
        beats = (found.beat for found in self.beats_at(index, automatic=automatic))
        return summarise([b for b in beats if automatic or not self.edits.rejects(b)], segment)

    def best_frame(self) -> int:
        """A beat of the longest stretch after the last correction, or the last measured frame."""
        entries = self.edited.entries
        corrected = [0, *(each.frame for each in self.edits.corrections)]
        measured = [index for index, entry in enumerate(entries) if entry.imt_mm is not None]
        if not measured:
            return len(entries) - 1
        start = max(frame for frame in corrected if frame <= measured[-1])
        usable = [
            found
            for found in self.edited.beats
            if found.found_index >= start
            and found.beat.imt_mm is not None
            and entries[found.index].imt_mm is not None
            and entries[found.index].stretch == found.stretch
            and not self.edits.rejects(found.beat)
        ]
        if not usable:
            return measured[-1]
        [(stretch, count)] = Counter(found.stretch for found in usable).most_common(1)
        return [found.index for found in usable if found.stretch == stretch][count // 2]

    @property
    def _first_corrected(self) -> int | None:
        return min((each.frame for each in self.edits.corrections), default=None)

    def _rerun_from(self, index: int) -> None:
        from intima_engine import Tracker
        from intima_engine.state import load_state

        actions: dict[int, list[Action]] = defaultdict(list, {0: list(self.method.start)})
        for correction in self.edits.corrections:
            actions[correction.frame].append(correction.action)
        first, state = self.edited.checkpoint_before(index)
        results = follow(self.sequence, Tracker(self.settings, load_state(state)), actions, first)
        self.edited = self.edited.branch(index, results)
