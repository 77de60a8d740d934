"""Intima's method: synchronous, free of I/O, and the same on every path."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from intima_engine.actions import Action
from intima_engine.errors import InputError
from intima_engine.frame import Frame, Geometry, Kind
from intima_engine.result import Beat, Measurements, Plaque, Result, Segment
from intima_engine.settings import Settings

if TYPE_CHECKING:
    from intima_engine.state import State
    from intima_engine.stepping import step
    from intima_engine.tracker import Tracker
    from intima_engine.warming import warm_up

__all__ = [
    "Action",
    "Beat",
    "Frame",
    "Geometry",
    "InputError",
    "Kind",
    "Measurements",
    "Plaque",
    "Result",
    "Segment",
    "Settings",
    "State",
    "Tracker",
    "step",
    "warm_up",
]

# Loaded on first use, so that a process that only passes frames on does not pay for numba.
_LAZY_MODULES = {"State": "state", "step": "stepping", "Tracker": "tracker", "warm_up": "warming"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
