"""Naming the extra that an optional feature needs."""

from importlib.util import find_spec

from intima_engine import InputError


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Refuse, with the command that mends it, unless `module` is installed."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the extra intima[{extra}]: "
            f"run pip install '.[{extra}]' in Intima's folder"
        )
