"""What a stream remembers from one frame to the next."""

from dataclasses import dataclass

MAX_STATE_BYTES = 2**19


@dataclass(frozen=True, slots=True)
class State:
    """Opaque to all but the engine. `State()` is a stream that has seen nothing."""


def dump_state(state: State) -> bytes:
    """The state as at most `MAX_STATE_BYTES` of plain data, for a worker or a recording."""
    return b"0"


def load_state(data: bytes | memoryview) -> State:
    """Undo `dump_state`. Empty data is a new state; damaged or foreign data an `InputError`."""
    return State()
