"""The service's settings. Options win over the environment, and that over the TOML file."""

import difflib
import logging
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from intima_adapters.wire.network import require_protected
from intima_engine import InputError, Settings
from intima_engine.settings import Mixture, Model
from intima_streamer.batch.executors import local_cores

log = logging.getLogger(__name__)

ENVIRONMENT_PREFIX = "INTIMA_"
MAX_DEFAULT_WORKERS = 4
ORDINARY_FRAME_SAMPLES = 2**20
STEP_TIMEOUT_S = {"default": 0.75, "paper": 60.0}


class Config(msgspec.Struct, frozen=True, kw_only=True):
    """`intima serve --help` describes each field."""

    source: tuple[str, ...] = ("tcp://127.0.0.1:5555",)
    publish: str = "tcp://127.0.0.1:5556"
    http: str = "127.0.0.1:8080"
    workers: Annotated[int, Meta(ge=1, le=256)] | None = None
    record: Path | None = None
    rotate_mb: Annotated[float, Meta(ge=1, le=1e6)] = 2000.0
    captures: Path | None = None
    keys: Path | None = None
    token_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_host: tuple[str, ...] = ()
    trusted_network: bool = False
    replicas: Annotated[int, Meta(ge=1)] = 1
    replica: int | str | None = None
    max_streams: Annotated[int, Meta(ge=1, le=4096)] = 256
    step_timeout_s: Annotated[float, Meta(ge=0.05, le=3600)] | None = None
    model: Model = "default"
    mixture: Mixture = "gamma"
    seed: int = 0

    def settings(self) -> Settings:
        return Settings(self.model, self.mixture, self.seed)

    def worker_count(self) -> int:
        return self.workers or min(local_cores(), MAX_DEFAULT_WORKERS)

    def timeout_s(self, frame_samples: int) -> float:
        """How long a step may take before its worker counts as hung."""
        ordinary_s = self.step_timeout_s or STEP_TIMEOUT_S[self.model]
        return ordinary_s * max(1.0, frame_samples / ORDINARY_FRAME_SAMPLES)

    def own_sources(self) -> list[str]:
        """This replica's share. Adding a source at the list's end moves no other."""
        for endpoint in self.source:
            require_protected(endpoint, self.keys, self.trusted_network)
        if self.publish in self.source:
            raise InputError(f"{self.publish} is a source; --publish needs an endpoint of its own")
        return list(dict.fromkeys(self.source))[self._ordinal() :: self.replicas]

    def _ordinal(self) -> int:
        if self.replica is None and self.replicas > 1:
            raise InputError(
                f"there are {self.replicas} replicas; say which this is with --replica"
            )
        match = re.fullmatch(r"(?:.+-)?(\d{1,9})", str(self.replica or 0))
        if not match or int(match[1]) >= self.replicas:
            raise InputError(
                f"replica is {self.replica!r}; with --replicas {self.replicas} it must be a number "
                f"from 0 to {self.replicas - 1}, or a name that ends in one, such as intima-0"
            )
        return int(match[1])


_FIELDS = {field.name: field for field in msgspec.structs.fields(Config)}
_LISTS = ("source", "allow_host")
_PATHS = tuple(name for name, field in _FIELDS.items() if field.type == Path | None)
_OTHER_VARIABLES = ("config", "token")


def data_folder() -> Path:
    """Where the user's captures and recordings go when no folder is named."""
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "intima"


def load_config(
    options: Mapping[str, Any], environment: Mapping[str, str], file: Path | None = None
) -> Config:
    """Merge the three. An option that is None, or an empty list, was not given."""
    given = {
        name: _value(name, value, "--" + name.replace("_", "-"))
        for name, value in options.items()
        if value not in (None, [], ())
    }
    return Config(**(_from_file(file) if file else {}) | _from_environment(environment) | given)


def _from_file(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not TOML: {error}") from None
    values = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in _FIELDS:
            raise InputError(f"{file}: {key!r} is not a setting; {_suggest(name, _FIELDS)}")
        if name in values:
            raise InputError(f"{file}: {key!r} is set twice")
        values[name] = _value(name, value, f"{file}: {key}")
        if name in _PATHS:
            values[name] = file.parent / values[name]
    return values


def _from_environment(environment: Mapping[str, str]) -> dict[str, Any]:
    known = {ENVIRONMENT_PREFIX + name.upper(): name for name in (*_FIELDS, *_OTHER_VARIABLES)}
    values = {}
    for variable, text in environment.items():
        if known.get(variable) in _FIELDS and text.strip():
            values[known[variable]] = _value(known[variable], text, variable)
        elif variable not in known and variable.startswith(ENVIRONMENT_PREFIX):
            _report_unknown_variable(variable, known)
    return values


def _report_unknown_variable(variable: str, known: Iterable[str]) -> None:
    """Only a near miss is an error: Kubernetes sets INTIMA_PORT and more for a service `intima`."""
    if close := difflib.get_close_matches(variable, known, n=1, cutoff=0.9):
        raise InputError(f"{variable} is not a setting; did you mean {close[0]}?")
    log.warning("%s is not a setting, and is ignored", variable)


def _suggest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"the settings are {', '.join(known)}"


def _value(name: str, value: Any, where: str) -> Any:
    if name in _PATHS and isinstance(value, str | Path):
        return Path(value).expanduser()
    if name in _LISTS and isinstance(value, str):
        value = value.replace(",", " ").split()
    if name in ("model", "mixture", "trusted_network") and isinstance(value, str):
        value = {"yes": "true", "no": "false"}.get(value.lower(), value.lower())
    if name in ("model", "mixture"):
        Settings(**{name: value})  # Its refusal lists the choices.
    try:
        return msgspec.convert(value, str if name in _PATHS else _FIELDS[name].type, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where} is {value!r}: {error}") from None
