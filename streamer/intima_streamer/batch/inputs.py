"""Finding the input files, and naming each one's outputs."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from intima_adapters.readers import is_supported, printable
from intima_engine import InputError
from intima_streamer.batch.receipts import Slot


def find_inputs(arguments: Sequence[Path]) -> list[Path]:
    """The files named, and the supported ones in and below the folders named, in order."""
    inputs = []
    for argument in arguments:
        found = list(_walk(argument)) if argument.is_dir() else [argument]
        if not found:
            raise InputError(f"{printable(argument)}: the folder holds no supported file")
        inputs += found
    return inputs


def _walk(folder: Path) -> Iterator[Path]:
    """Leaves out what is hidden, links to folders, and earlier runs' outputs."""
    try:
        paths = sorted(folder.iterdir())
    except OSError:
        yield folder  # It will fail by itself, and be listed with the cause.
        return
    for path in paths:
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from () if path.is_symlink() else _walk(path)
        elif is_supported(path) and Slot(path).receipt() is None:
            yield path


def output_stems(arguments: Sequence[Path], inputs: Sequence[Path], folder: Path) -> list[Path]:
    """Each input's place in `folder`, to which a suffix is added: the inputs' tree, mirrored."""
    roots = (_tidy(path) if path.is_dir() else _tidy(path).parent for path in arguments)
    root = Path(os.path.commonpath(list(roots)))
    return [folder.absolute() / _tidy(path).relative_to(root) for path in inputs]


def output_path(stem: Path, suffix: str, source: Path) -> Path:
    """If an earlier run gave the name to another file, this one's gets a mark of its own."""
    path = stem.with_name(f"{stem.name}.{suffix}")
    receipt = Slot(path).receipt()
    if receipt is None or receipt.source == source_name(source):
        return path
    mark = hashlib.sha256(source_name(source).encode()).hexdigest()[:8]
    return stem.with_name(f"{stem.name}.{mark}.{suffix}")


def source_name(path: Path) -> str:
    return path.resolve().as_uri()


def require_not_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """No option lets an output replace an input, under any of its names."""
    identities = {_identity(path) for path in inputs if path.exists()}
    for output in outputs:
        if output.exists() and _identity(output) in identities:
            raise InputError(f"{printable(output)} is an input; choose another output")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _tidy(path: Path) -> Path:
    """Absolute and without `..`, but with links as the user named them."""
    return Path(os.path.normpath(path.absolute()))
