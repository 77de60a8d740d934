"""What a stream remembers from one frame to the next, and its form as bytes."""

import json
import math
import struct
import zlib
from dataclasses import dataclass, field, fields
from operator import attrgetter
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from intima_engine.actions import Action
from intima_engine.echo.envelope import HALF_TAPS
from intima_engine.echo.grid import column_count
from intima_engine.echo.receiver import Receiver
from intima_engine.errors import InputError
from intima_engine.frame import Geometry
from intima_engine.measurement import History
from intima_engine.paper import PaperTrack
from intima_engine.wall.fit.tissues import strip_count
from intima_engine.wall.tracking import near
from intima_engine.wall.tracking.lookout import Lookout
from intima_engine.wall.tracking.lumen import NearWall
from intima_engine.wall.tracking.motion import PATTERN_ROWS
from intima_engine.wall.tracking.track import Track
from intima_engine.wall.tracking.watch import Watch

MAX_STATE_BYTES = 2**19
FARTHEST_MM = 1e5


@dataclass(frozen=True, slots=True)
class State:
    """Opaque to all but the engine. `State()` is a stream that has seen nothing."""

    geometry: Geometry | None = None
    time_s: float | None = None
    has_tracked: bool = False
    watch: Watch = field(default_factory=Watch)
    paper: PaperTrack | None = None
    history: History = field(default_factory=History)
    untimed_frames: int = 0
    """How many in a row have borne the same time."""


def _json_type(annotation: Any) -> Any:
    """What a member must be an instance of, when it has just been read."""
    if isinstance(annotation, UnionType):
        return tuple(map(_json_type, get_args(annotation)))
    origin = get_origin(annotation) or annotation
    return {float: (float, int), tuple: list, Literal: str}.get(origin, origin)


_PARTS: dict[str, type[Any]] = {
    part.__name__: part
    for part in (
        State,
        Geometry,
        Watch,
        Track,
        NearWall,
        Receiver,
        Lookout,
        Action,
        PaperTrack,
        History,
    )
}
_NAMES = {part: [member.name for member in fields(part)] for part in _PARTS.values()}
_MEMBERS = {part: attrgetter(*names) for part, names in _NAMES.items()}
_TYPES = {
    name: [_json_type(member.type) for member in fields(part)] for name, part in _PARTS.items()
}
_DTYPES = {np.dtype(name).char: np.dtype(name) for name in ("<f8", "<f4", "<i8", "?")}

# An engine whose state has other members refuses this one's, with no number to keep up to date.
_LAYOUT = zlib.crc32(repr(list(_NAMES.values())).encode())
_HEADER = struct.Struct("<III")  # layout, checksum, length of the description


def dump_state(state: State) -> bytes:
    """The state as at most `MAX_STATE_BYTES` of plain data, for a worker or a recording."""
    buffers: list[bytes] = []

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            buffers.append(value.tobytes())
            return {value.dtype.char: value.shape}
        return {type(value).__name__: _MEMBERS[type(value)](value)}

    description = json.dumps(state, default=describe, check_circular=False).encode()
    body = b"".join((description, *buffers))
    return _HEADER.pack(_LAYOUT, zlib.crc32(body), len(description)) + body


def load_state(data: bytes | memoryview) -> State:
    """Undo `dump_state`. Empty data is a new state; damaged or foreign data an `InputError`."""
    if not len(data):
        return State()
    try:
        layout, checksum, length = _HEADER.unpack_from(data)
        body = data[_HEADER.size :]
        if layout == _LAYOUT and checksum == zlib.crc32(body):
            state = _rebuild(bytes(body[:length]), body[length:])
            if _is_consistent(state):
                return state
    except (struct.error, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        pass
    raise InputError("the engine's saved state is damaged, or is from another version")


def _rebuild(description: bytes, buffers: bytes | memoryview) -> State:
    offset = 0

    def build(described: dict[str, Any]) -> Any:
        nonlocal offset
        ((name, members),) = described.items()
        if name in _DTYPES:
            array = np.ndarray(members, _DTYPES[name], buffers, offset).copy()
            offset += array.nbytes
            return array
        if not all(map(isinstance, members, _TYPES[name])):
            raise TypeError(name)
        return _PARTS[name](*members)

    state: State = json.loads(description, object_hook=build)
    return state


def _is_consistent(state: State) -> bool:
    """Kernels check no bounds, so every array that reaches one must have the right form."""
    track, paper, geometry = state.watch.track, state.paper, state.geometry
    lookout = state.watch.lookout
    numbers = (state.time_s or 0.0, lookout.credit, lookout.since_search_s, lookout.stagger)
    if not (all(map(math.isfinite, numbers)) and state.history.is_well_formed()):
        return False
    if geometry is None:
        return track is None and paper is None
    if paper is not None:
        lines = paper.node_lines
        inside = len(lines) > 1 and lines[0] >= 0 and lines[-1] < geometry.lines
        if not (inside and (np.diff(lines) > 0).all() and paper.curves_mm.shape == (2, len(lines))):
            return False
        if not np.abs(paper.curves_mm).max() < FARTHEST_MM:
            return False
    if track is None:
        return True
    columns, near_wall = column_count(geometry), track.near_wall
    forms = (
        (track.curves_mm, "d", (2, columns)),
        (track.seen, "?", (columns,)),
        (track.pattern, "f", (columns, PATTERN_ROWS)),
        (track.mixtures, "d", (strip_count(columns), 3, 3)),
        (track.receiver.taps, "f", (2 * HALF_TAPS + 1,)),
        (near_wall.gap_mm, "d", (columns,)),
        (near_wall.pattern_db, "f", (near.PATTERN_ROWS if near_wall.pattern_db.size else 0,)),
    )
    return (
        all(array.dtype.char == char and array.shape == shape for array, char, shape in forms)
        and np.abs(track.curves_mm).max() < FARTHEST_MM
        and np.abs(near_wall.gap_mm).max() < FARTHEST_MM
        and track.solutions > 0
        and abs(track.receiver.scale) < math.inf
        and 1 <= track.receiver.merge <= geometry.samples
    )
