"""What some tests need from outside the project: they skip without it, and fail in CI."""

import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]
SHARED_DATA = PROJECT.parent / "shared" / "data"


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is missing")


def shared(name):
    """The path of a file in the test data beside the checkout."""
    if not (path := SHARED_DATA / name).exists():
        missing(f"../shared/data/{name}")
    return path


def program(name):
    return shutil.which(name) or missing(f"the program {name}")
