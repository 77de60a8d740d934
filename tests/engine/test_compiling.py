"""An upgrade or an edit must never leave stale machine code in use."""

import inspect
import sys

import pytest

from intima_engine import warming  # noqa: F401  (imports every kernel)
from intima_engine.compiling import cache_name
from intima_engine.wall.fit import visibility


def compiled_functions():
    modules = [module for name, module in sys.modules.items() if name.startswith("intima_engine.")]
    values = (getattr(each, "py_func", each) for m in modules for each in vars(m).values())
    functions = filter(inspect.isfunction, values)
    return {each for each in functions if each.__qualname__.startswith(f"{each.__name__}_")}


def test_every_kernel_is_named_after_all_that_it_uses():
    assert len(compiled_functions()) > 40
    for function in compiled_functions():
        assert function.__qualname__ == cache_name(function), "it uses something from below it"
        used = map(function.__globals__.get, function.__code__.co_names)
        assert {each.__name__ for each in used if inspect.ismodule(each)} <= {"math", "numpy"}


@pytest.mark.parametrize(
    ("name", "other"), [("SHORTEST_STRETCH", 4), ("in_runs", visibility.quantile)]
)
def test_a_kernels_name_changes_with_a_constant_or_a_callee(monkeypatch, name, other):
    monkeypatch.setattr(visibility, name, other)
    function = visibility.visibility.py_func
    assert cache_name(function) != function.__qualname__


def test_a_kernels_name_changes_with_the_order_of_a_tuple_that_it_takes(monkeypatch):
    monkeypatch.setattr(visibility.Layers, "_fields", visibility.Layers._fields[::-1])
    function = visibility.visibility.py_func
    assert cache_name(function) != function.__qualname__


def test_numba_files_a_kernel_under_that_name():
    kernel = visibility.visibility
    assert kernel.__qualname__ in kernel._cache._impl.filename_base
