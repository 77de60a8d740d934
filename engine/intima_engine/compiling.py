"""How kernels are compiled.

numba's cache notices only edits to a kernel's own file, so each kernel is named after what it takes
from other files as well. For that, a kernel must call others, and read constants, by their own
names (not as `module.name`), and stand below them.
"""

import zlib
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# No fastmath: it rounds a loop's vector and scalar forms differently, and which of them runs
# depends on where the arrays happen to lie. Results must be the same in every process.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_CONSTANTS = (int, float, tuple, np.generic, np.ndarray)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on first use, and keep the machine code on disk where that is allowed."""
    function.__qualname__ = cache_name(function)
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install, run by a user without a home folder
        compiled = numba.njit(**_OPTIONS)(function)
    return cast(Callable[P, R], compiled)


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """A part of kernels, which compiles sooner than a kernel. Called from Python, it is Python."""
    function.__qualname__ = cache_name(function)
    return register_jitable(**_OPTIONS)(function)


def plain(count: int) -> int:
    """A constant for one kernel to pass to another, which each literal would compile anew."""
    return cast(int, np.int64(count))


def cache_name(function: Callable[..., Any]) -> str:
    """Changes with the function's code, and any kernel, constant or named tuple that it uses."""
    code = function.__code__
    used = (*code.co_consts, *map(function.__globals__.get, code.co_names))
    described = [_described(value) for value in (*used, *function.__annotations__.values())]
    checksum = zlib.crc32(repr((code.co_code, code.co_names, described, _OPTIONS)).encode())
    return f"{function.__name__}_{checksum:08x}"


def _described(value: object) -> object:
    """A constant itself, or a function's name, or a named tuple's order of fields."""
    constant = value if isinstance(value, _CONSTANTS) else None
    return constant, getattr(value, "__qualname__", None), getattr(value, "_fields", None)
