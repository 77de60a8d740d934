"""Wording a failure for the user: one line that names the file and the cause."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from intima_engine import InputError


def printable(path: Path | str) -> str:
    """The path as valid text on one line, whatever bytes its name holds."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(path))


def cause_of(error: OSError) -> str:
    """The system's own words, without the error's number or file."""
    # asyncio words a refusal as "Connect call failed"; a failed look-up's number is negative.
    if error.errno and error.errno > 0:
        return os.strerror(error.errno)
    return error.strerror or str(error)


def describe(error: Exception) -> str:
    """Use this in place of `str`, which words an `OSError` as "[Errno 2] ..."."""
    if not isinstance(error, OSError):
        return str(error)
    return f"{printable(error.filename)}: {cause_of(error)}" if error.filename else cause_of(error)


@contextmanager
def reading(path: Path, frame: int | None = None) -> Iterator[None]:
    """Whatever is wrong with the file, or with that frame, is an `InputError` that names it."""
    part = "" if frame is None else f"frame {frame}: "
    try:
        yield
    except InputError as error:
        error.args = (f"{printable(path)}: {part}{error}",)  # In place, to keep its subclass.
        raise
    except OSError as error:
        cause = cause_of(error) if error.filename == str(path) else describe(error)
        raise InputError(f"{printable(path)}: {part}{cause}") from error


@contextmanager
def writing(name: str | None) -> Iterator[None]:
    """Adds the file's name to an error such as a full disk, which comes without one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or name
        raise
