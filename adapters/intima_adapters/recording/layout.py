"""What a recording holds. Users keep these files: change nothing here without a new `VERSION`.

One file is one stream, run, geometry and sample type, with `seq` rising. After `start` and
`state`, each frame is a `frame`, its `samples` and, if it was analysed live, its `result`.
"""

from enum import IntEnum

import msgspec

from intima_adapters.wire.messages import SampleType
from intima_engine import Action, Geometry, Settings

PROFILE = "intima"
VERSION = 1


class Channel(IntEnum):
    """MCAP's channel ids. Each one's topic is its name in lower case."""

    START = 1
    STATE = 2
    FRAME = 3
    SAMPLES = 4
    RESULT = 5

    @property
    def encoding(self) -> str:
        return "raw" if self in (Channel.STATE, Channel.SAMPLES) else "msgpack"


class Versioned(msgspec.Struct, frozen=True):
    """The part of `Start` that every version has."""

    v: int


class Start(Versioned, frozen=True):
    software: str
    stream: str
    run: str
    geometry: Geometry
    dtype: SampleType
    settings: Settings


class FrameHeader(msgspec.Struct, frozen=True):
    seq: int
    time_s: float
    crc32: int
    """Of the samples, as zlib computes it."""
    actions: tuple[Action, ...] = ()
