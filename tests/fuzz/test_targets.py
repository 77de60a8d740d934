"""The fuzzer's targets still work, and what it once found stays mended. Needs no atheris."""

from pathlib import Path

import pytest

from intima_engine import InputError
from tests.fuzz.targets import TARGETS

FINDINGS = sorted(Path(__file__).with_name("findings").glob("*/*"))


@pytest.mark.parametrize("name", TARGETS)
def test_each_parser_takes_its_seeds(name, tmp_path):
    seeds = TARGETS[name].seeds(tmp_path)
    assert seeds
    for seed in seeds:
        TARGETS[name].run(seed, tmp_path)


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_what_once_crashed_is_read_or_refused(path, tmp_path):
    refusal = ""
    try:
        TARGETS[path.parent.name].run(path.read_bytes(), tmp_path)
    except InputError as error:
        refusal = str(error)
    assert refusal.isprintable()
