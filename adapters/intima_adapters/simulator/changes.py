"""Changing a scene by text, as on the command line."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, Literal, get_origin

import msgspec

from intima_adapters.simulator.scene import Jump, Lesion, Lift, Scene, Shadow, require_choice
from intima_engine import InputError

MAX_CHANGE_LENGTH = 1000
_PARTS = {"plaques": Lesion, "shadows": Shadow, "jumps": Jump, "lifts": Lift}


def change_scene(scene: Scene, changes: Iterable[str]) -> Scene:
    """Apply `name=value` changes. A value is written as in TOML; a word needs no quotes.

    `off` takes away a setting that may be absent.
    """
    values = dict(map(_parse, changes))
    _require_known(values, Scene)
    for name, part in _PARTS.items():
        for item in values[name] if isinstance(values.get(name), list) else ():
            _require_known(item if isinstance(item, dict) else {}, part)
    try:
        return msgspec.convert(asdict(scene) | values, Scene)
    except msgspec.ValidationError as error:
        raise InputError(f"the scene cannot be used: {error}".replace("`$.", "`")) from None


def _parse(change: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in change.partition("="))
    if not equals or len(change) > MAX_CHANGE_LENGTH:
        raise InputError(
            f"{change[:40]!r} is not a setting; write name=value, as in imt_mm=0.8, "
            f"in up to {MAX_CHANGE_LENGTH} characters"
        )
    name = name.lower().replace("-", "_")
    if text.lower() == "off":
        return name, None
    try:
        return name, tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return name, text.lower()


def _require_known(values: Mapping[str, Any], holder: type) -> None:
    """msgspec would pass over an unknown name, and refuse a word without listing the choices."""
    types = {field.name: field.type for field in fields(holder)}
    for name, value in values.items():
        if name not in types:
            nearest = difflib.get_close_matches(name, types, cutoff=0.4) or types
            raise InputError(f"there is no setting {name!r}; did you mean {' or '.join(nearest)}?")
        if get_origin(types[name]) is Literal:
            require_choice(name, value, types[name])
