"""Ending a command in good order, on SIGTERM as on Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def interrupt_on_signals() -> None:
    """From now on SIGINT and SIGTERM raise `KeyboardInterrupt`, or cancel an `asyncio.run`."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # A shell starts a background command with SIGINT ignored, and Python leaves that as it is.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def until_signalled() -> Iterator[None]:
    """For a source of frames, to which being stopped is no error."""
    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        yield
