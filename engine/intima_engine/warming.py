"""Compiling the kernels, or loading them from numba's cache, before the first real frame."""

from collections.abc import Callable

from intima_engine.settings import Settings


def warm_up(settings: Settings, on_compile: Callable[[], None] = lambda: None) -> None:
    """Make every kernel ready. Calls `on_compile` once, first, if they are not in the cache."""
