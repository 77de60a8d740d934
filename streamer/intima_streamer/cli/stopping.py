"""Running a source that has no end of its own."""

import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def run_until_signalled(job: Coroutine[Any, Any, None]) -> None:
    """SIGINT and SIGTERM cancel `job`, and are no error."""
    import asyncio

    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # A shell starts a background command with SIGINT ignored, and asyncio leaves that as it is.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        asyncio.run(job)
