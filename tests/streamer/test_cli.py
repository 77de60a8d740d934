"""What every `intima` command shares."""

import os
import signal
import subprocess
import sys
import tempfile
from importlib.metadata import version

import numpy as np
import pytest

from intima_streamer import cli, numba_cache
from tests.adapters.readers.writers import noise, write_npz
from tests.streamer.harness import INTIMA, wait_for


@pytest.fixture
def intima(monkeypatch, capsys):
    """Gives the exit status, standard output and standard error."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(cli.logging, "basicConfig", lambda **_: None)
    monkeypatch.setattr(cli, "interrupt_on_signals", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["intima", *arguments])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["segmnt"], "segmnt"),
        (["segment"], "Missing argument"),
        (["segment", "a.rf", "--fromat", "csv"], "--fromat"),
        (["replay", "a.rf", "--speed", "1,5"], "--speed"),
        (["serve", "--workers"], "--workers"),
    ],
)
def test_a_mistyped_command_gets_one_line_that_names_the_cause(intima, arguments, cause):
    status, output, errors = intima(*arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert errors.startswith("intima: ")
    assert cause in errors


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ("serve --config gone.toml", "gone.toml: No such file or directory"),
        ("review a.npz --token-file .", ".: Is a directory"),
        ("keys a.npz/keys", "a.npz/keys: Not a directory"),
        ("simulate --frames 1 --output gone/b.npz", "gone/b.npz: No such file or directory"),
        ("segment a.npz --output gone/b.csv", "gone/b.csv: No such file or directory"),
        ("evaluate a.npz --reference gone.npz", "gone.npz: No such file or directory"),
        ("info a.npz/b.rf", "a.npz/b.rf: Not a directory"),
    ],
)
def test_the_systems_refusal_is_a_plain_line(intima, monkeypatch, tmp_path, arguments, line):
    monkeypatch.chdir(tmp_path)
    write_npz(tmp_path / "a.npz", noise())
    assert intima(*arguments.split()) == (f"intima: {line}", "", "")


@pytest.mark.parametrize(
    ("arguments", "full"),
    [
        ("info a.npz", "<stdout>"),
        ("segment a.npz --overlay b.png", "<stdout>"),
        ("segment a.npz --output b.csv --overlay b.png", "b.csv"),
    ],
)
def test_a_file_that_can_take_no_more_is_named(tmp_path, arguments, full):
    write_npz(tmp_path / "a.npz", noise(frames=200))
    with (tmp_path / "printed").open("w") as printed:
        done = subprocess.run(
            ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *INTIMA, *arguments.split()],
            cwd=tmp_path,
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "", "PYTHONDONTWRITEBYTECODE": "1"},
        )
    assert (done.returncode, done.stderr) == (1, f"intima: {full}: File too large\n")
    assert {path.name for path in tmp_path.iterdir()} == {"a.npz", "printed"}


def test_alone_it_lists_the_commands(intima):
    listing = intima()[1]
    assert set(cli.COMMANDS) <= set(listing.split())
    assert "..." not in listing.partition("Commands:")[2]
    assert intima("-h")[1] == listing


def test_a_report_replaces_an_earlier_report_but_not_the_users_table(intima, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_npz(tmp_path / "a.npz", noise())
    report = ("report", "a.npz", "--captures", "edits", "-o")
    assert [intima(*report, "out")[0] for _ in range(2)] == [None, None]
    (tmp_path / "frames.csv").write_text("mine")
    assert "frames.csv exists" in intima(*report, ".")[0]
    assert (tmp_path / "frames.csv").read_text() == "mine"


def test_the_version(intima):
    assert intima("--version") == (0, f"intima {version('intima')}\n", "")


def test_any_command_gets_a_cache_on_a_read_only_install(intima, monkeypatch, tmp_path):
    monkeypatch.setattr(numba_cache, "_can_write_in", lambda _: False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert "absent.rf" in intima("info", "absent.rf")[0]
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    intima("info", "absent.rf")
    assert os.environ["NUMBA_CACHE_DIR"] == str(next(tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("arguments", "number"),
    [
        ("simulate --frames 500 --output a.npz", signal.SIGTERM),
        ("evaluate long.npz --output out", signal.SIGTERM),
        ("segment long.npz --output a.csv", signal.SIGHUP),
        ("segment . --output out --overlay gif", signal.SIGINT),
    ],
)
def test_a_signal_leaves_no_unfinished_file(tmp_path, arguments, number):
    curves = {"li_mm": np.full((5000, 8), 0.5), "ma_mm": np.full((5000, 8), 1.0)}
    write_npz(tmp_path / "long.npz", np.zeros((5000, 8, 40), np.int16), **curves)
    # The suite itself may be running under nohup.
    command = ["env", "--default-signal=HUP", *INTIMA, *arguments.split()]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            wait_for(lambda: any(p.parent.name != "summary.csv" for p in tmp_path.rglob(".part-*")))
        finally:
            process.send_signal(number)
    assert process.returncode == 130
    assert not list(tmp_path.rglob(".part-*"))
