"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PART_PREFIX = ".part-"


@contextmanager
def atomic_path(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A path to write to, with the same suffix, that becomes `path` if the block succeeds.

    It lies beside `path`, or in the folder `scratch` on the same file system.
    """
    part = (scratch or path.parent) / f"{PART_PREFIX}{secrets.token_hex(8)}{path.suffix}"
    try:
        part.touch()
        yield part
        with part.open("rb+") as written:
            os.fsync(written.fileno())
        part.replace(path)
    except OSError as error:
        if error.filename in (None, str(part)):  # The user has never heard of the part.
            error.filename = path
        raise
    finally:
        with suppress(OSError):
            part.unlink()
