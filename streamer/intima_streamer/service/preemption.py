"""Keeping ZeroMQ's thread from interrupting steps."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def patient_threads() -> Iterator[None]:
    """Threads that start in this block wait for a busy core's turn to end, and keep their share.

    Copying a frame in the middle of a step would empty that step's caches. libzmq has an option
    for this, but aborts the process where the system refuses it.
    """
    with ExitStack() as stack:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
