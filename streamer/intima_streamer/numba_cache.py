"""Finding numba a cache folder on a read-only install, so that the engine compiles once."""

import os
import stat
import tempfile
from importlib.util import find_spec
from pathlib import Path


def ensure_numba_cache() -> None:
    """Set NUMBA_CACHE_DIR, for this process and its children, if numba's own places won't do."""
    engine = find_spec("intima_engine")
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    places = (os.environ.get("NUMBA_CACHE_DIR"), engine and engine.origin, f"{user_cache}/numba")
    if any(_can_write_in(Path(place)) for place in places if place):
        return
    folder = Path(tempfile.gettempdir()) / f"intima-numba-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    # The cache holds code, so a folder that someone else could have filled is not used.
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise PermissionError(f"{folder} is not private; set NUMBA_CACHE_DIR to a writable folder")
    os.environ["NUMBA_CACHE_DIR"] = str(folder)


def _can_write_in(path: Path) -> bool:
    """Whether the nearest existing folder of `path` is writable."""
    path = path.absolute()
    return os.access(next(filter(os.path.isdir, (path, *path.parents))), os.W_OK)
