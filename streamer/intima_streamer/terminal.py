"""Telling the user, on standard error, why a command takes a while."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.synchronize import Lock

    from intima_engine import Settings

T = TypeVar("T")
COMPILE_NOTICE = "Compiling the engine with numba. This happens once, and takes up to a minute."
_COMPILE_PATIENCE_S = 60.0
_LINE_INTERVAL_S = 5.0

compile_lock: "Lock | None" = None
"""Set in workers that start together, so that one compiles and the others load its work."""


@cache
def warm_up_aloud(settings: "Settings") -> None:
    """Get the engine ready, saying so if that means compiling it."""
    from intima_engine import warm_up

    def on_compile() -> None:
        first = compile_lock is None or compile_lock.acquire(block=False)
        if first:
            print(COMPILE_NOTICE, file=sys.stderr, flush=True)
        if compile_lock and (first or compile_lock.acquire(timeout=_COMPILE_PATIENCE_S)):
            when_warm.callback(compile_lock.release)

    with ExitStack() as when_warm:
        warm_up(settings, on_compile)


def with_progress(items: Iterable[T], total: int, unit: str, *, bar: bool = True) -> Iterator[T]:
    """Count `items` as they are taken: with a bar on a terminal, else a line every few seconds.

    Turn the `bar` off while results go to the same screen.
    """
    if bar and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
            yield from progress.track(items, total, description=unit)
        return
    due_s = time.monotonic() + _LINE_INTERVAL_S
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() >= due_s:
            print(f"{done} of {total} {unit}", file=sys.stderr)
            due_s = time.monotonic() + _LINE_INTERVAL_S
