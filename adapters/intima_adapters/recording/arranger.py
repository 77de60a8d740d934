"""Putting a stream's frames back in order, and deciding where each file begins. No I/O.

A frame is dropped while an earlier one is still being analysed, so dropped frames are held until
that one's result has come. A file can only begin with its true state when a result brings it.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from intima_engine import Action, Frame

MAX_HELD_BYTES = 128 * 2**20


@dataclass(slots=True)
class Entry:
    """One frame to record. Without a `result` it was dropped."""

    frame: Frame
    run: str
    actions: Sequence[Action] = ()
    result: bytes | None = None
    start_state: bytes | None = None
    """Set on the frame that begins a file."""
    at_ns: int = field(default_factory=time.time_ns)

    @property
    def size(self) -> int:
        return self.frame.data.nbytes + len(self.result or b"")

    def follows(self, other: "Entry") -> bool:
        """Whether this frame can come after `other` in one file."""
        return (
            self.run == other.run
            and self.frame.seq > other.frame.seq
            and self.frame.geometry == other.frame.geometry
            and self.frame.data.dtype == other.frame.data.dtype
        )


class Arranger:
    """Passes each entry to `emit` once, in the order of the files."""

    def __init__(self, rotate_bytes: int, emit: Callable[[Entry], None]) -> None:
        self._rotate_bytes, self._emit = rotate_bytes, emit
        self._held: list[Entry] = []
        self._newest: Entry | None = None
        self._room_bytes = 0
        self._state_is_known = False
        """False in a file that a dropped frame began. No analysed frame may join that."""

    def add_analysed(self, entry: Entry, state_before: Callable[[], bytes]) -> None:
        just_before = [held for held in self._held if entry.follows(held)]
        self._held = [held for held in self._held if not entry.follows(held)]
        while self._held and self._is_from_before(self._held[0], entry):
            self._place_without_state(self._held.pop(0))
        for each in (*just_before, entry):
            self._place(each, state_before)

    def add_dropped(self, entry: Entry) -> None:
        place = len(self._held)
        while place and self._held[place - 1].follows(entry):
            place -= 1
        self._held.insert(place, entry)
        # While the workers are away no result comes, and the frames must not wait for one.
        while self._held and self._is_next(self._held[0]):
            self._place_without_state(self._held.pop(0))
        if len(self._held) * entry.size > MAX_HELD_BYTES:
            self.flush()

    def split(self) -> None:
        """Begin a new file with the next frame."""
        self._room_bytes = 0

    def flush(self) -> None:
        """Hold nothing back."""
        while self._held:
            self._place_without_state(self._held.pop(0))

    def _is_from_before(self, held: Entry, analysed: Entry) -> bool:
        """For a held frame that cannot share a file with the analysed one ahead of it."""
        if held.run == analysed.run:
            return held.frame.seq <= analysed.frame.seq
        return self._newest is not None and self._newest.run != analysed.run

    def _is_next(self, entry: Entry) -> bool:
        """Whether no frame can come between this one and the last in the file."""
        newest = self._newest
        return bool(newest and entry.frame.seq == newest.frame.seq + 1 and self._fits(entry))

    def _fits(self, entry: Entry) -> bool:
        return bool(self._newest and entry.follows(self._newest) and entry.size <= self._room_bytes)

    def _place_without_state(self, entry: Entry) -> None:
        self._state_is_known &= self._fits(entry)
        self._append(entry, None if self._fits(entry) else b"")

    def _place(self, entry: Entry, state_before: Callable[[], bytes]) -> None:
        carries_on = self._state_is_known and self._fits(entry)
        self._state_is_known = True
        self._append(entry, None if carries_on else bytes(state_before()))

    def _append(self, entry: Entry, start_state: bytes | None) -> None:
        if start_state is not None:
            entry.start_state, self._room_bytes = start_state, self._rotate_bytes - len(start_state)
        self._room_bytes -= entry.size
        self._newest = entry
        self._emit(entry)
