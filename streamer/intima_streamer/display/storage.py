"""Captures and edits on disk: versioned JSON that only the owner can read, whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from intima_adapters.exports import atomic_path
from intima_adapters.failures import cause_of
from intima_adapters.readers import printable
from intima_engine import InputError
from intima_streamer.service.config import data_folder

FORMAT_VERSION = 1


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    v: int = FORMAT_VERSION


StoredT = TypeVar("StoredT", bound=Stored)


def captures_folder(chosen: Path | None) -> Path:
    return chosen.expanduser() if chosen else data_folder() / "captures"


def save(path: Path, record: Stored) -> None:
    try:
        write_private(path, [msgspec.json.encode(record)])
    except OSError as error:
        raise InputError(
            f"cannot save in {printable(path.parent)} ({cause_of(error)}); "
            "make room there, or choose another folder with --captures"
        ) from error


def load(path: Path, kind: type[StoredT]) -> StoredT:
    if path.is_symlink():
        raise InputError(f"{printable(path)} is a link, and links are not followed")
    try:
        text = path.read_bytes()
        if (version := msgspec.json.decode(text, type=Stored).v) > FORMAT_VERSION:
            raise InputError(f"{printable(path)} has format {version}; update Intima to read it")
        return msgspec.json.decode(text, type=kind)
    except OSError as error:
        raise InputError(f"cannot read {printable(path)}: {cause_of(error)}") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{printable(path)} is damaged ({error}); move it aside") from error


def write_private(path: Path, chunks: Iterable[bytes]) -> None:
    """Once this returns, the file outlives a crash or a power cut."""
    _make_private_folder(path.parent)
    with atomic_path(path) as part:
        part.chmod(0o600)
        with part.open("wb") as file:
            file.writelines(chunks)
    _sync(path.parent)


def _make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """A new name is on the disk only when its folder is."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
