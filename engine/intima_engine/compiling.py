"""How kernels are compiled.

numba's cache notices only edits to a kernel's own file. So a kernel, every kernel that it calls
and every constant that it reads share one file, and other values arrive as arguments.
"""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# No fastmath: it rounds a loop's vector and scalar forms differently, and which of them runs
# depends on where the arrays happen to lie. Results must be the same in every process.
_compile = partial(numba.njit, error_model="numpy")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on first use, and keep the machine code on disk where that is allowed."""
    try:
        compiled = _compile(cache=True)(function)
    except RuntimeError:  # a read-only install, run by a user without a home folder
        compiled = _compile()(function)
    return cast(Callable[P, R], compiled)
