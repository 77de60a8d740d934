"""A reviewer's edits. They are filed by the input's content, so they follow it through a rename."""

import hashlib
from dataclasses import astuple
from pathlib import Path

import msgspec

from intima_adapters.readers import FrameSequence
from intima_engine import Action, Beat
from intima_streamer.display.details import Patient, Place
from intima_streamer.display.storage import Stored

MAX_CORRECTIONS = 1000


class Correction(msgspec.Struct, frozen=True):
    frame: int
    action: Action


class Edits(Stored, frozen=True):
    corrections: tuple[Correction, ...] = ()
    """In the order that they were made."""
    rejected_s: tuple[float, ...] = ()
    """The times of rejected beats."""
    patient: Patient = Patient()
    place: Place = Place()

    def rejects(self, beat: Beat) -> bool:
        return any(is_same_beat(beat, time_s) for time_s in self.rejected_s)


def is_same_beat(beat: Beat, time_s: float) -> bool:
    """A re-run may move a beat's minimum by a frame or two, and it is still that beat."""
    return abs(beat.time_s - time_s) < min(beat.duration_s / 2, 0.2)


def edits_path(folder: Path, sequence: FrameSequence, sha256: str) -> Path:
    """Edits are in millimetres and seconds, so they hold for one calibration only.

    The first frame counts too, since a file may be only a header for data that lies elsewhere.
    """
    kind, *numbers = astuple(sequence.geometry)
    calibration = " ".join(f"{number:.6g}" for number in (*numbers, sequence.frame_rate_hz))
    digest = hashlib.sha256(f"{kind} {calibration}".encode() + sequence.read(0).data.tobytes())
    return folder / "reviews" / f"{sha256}-{digest.hexdigest()[:16]}.json"
