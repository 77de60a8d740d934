"""The one interface behind which every file format is read."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from intima_engine import Action, Frame, Geometry, Kind, Settings

ASSUMED_FRAME_RATE_HZ = 25.0


@dataclass(frozen=True, slots=True)
class Calibration:
    """What the user knows about a file. Each value given replaces the file's own."""

    axial_step_mm: float | None = None
    lateral_step_mm: float | None = None
    frame_rate_hz: float | None = None
    kind: Kind | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Reference:
    """Curves stored with the frames: `(frames, lines)` depths in mm, NaN where none was traced."""

    li_mm: NDArray[np.float64]
    ma_mm: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Cue:
    """What came with one frame. Only a recording has more to say than the two names."""

    stream: str
    run: str
    dropped: int = 0
    actions: tuple[Action, ...] = ()
    state: bytes | None = None
    """The dumped state to take up before this frame (empty: a new track); None carries on."""


class FrameSequence(ABC):
    """A file's frames, read one at a time, in any order and from any thread. Close it after use."""

    path: Path
    data_path: Path | None = None
    """The file that holds the frames, for a format in which that may be another."""
    geometry: Geometry
    """The first frame's. Only a recording can change it later."""
    frame_rate_hz: float
    details: dict[str, str]
    """The format, and what else `intima info` shows. Never anything that names a patient."""
    timed: bool = True
    """False when nothing gave the frames' times, so that they are only assumed."""
    settings: Settings | None = None
    """Those with which a recording was made."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of frames, at least 1."""

    @abstractmethod
    def read(self, index: int) -> Frame:
        """Frame `index`, from 0 to `len(self) - 1`, in an array that the caller may keep."""

    @abstractmethod
    def cue(self, index: int) -> Cue:
        """What came with frame `index`."""

    @abstractmethod
    def close(self) -> None: ...

    def reference(self) -> Reference | None:
        return None

    def __getitem__(self, index: int) -> Frame:
        return self.read(range(len(self))[index])

    def __iter__(self) -> Iterator[Frame]:
        return map(self.read, range(len(self)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def stream_name(path: Path) -> str:
    """The valid stream name that is nearest to the file's."""
    unaccented = unicodedata.normalize("NFKD", path.stem).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "-", unaccented).strip("-")[:64] or "file"
