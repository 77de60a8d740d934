"""`intima simulate`, as a user runs it."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
import zmq
from typer.testing import CliRunner

from intima_adapters.readers import open_sequence
from intima_adapters.simulator import Lesion, Scene, Simulator
from intima_adapters.wire import decode_frame
from intima_engine import InputError
from intima_streamer.cli import build_app

SMALL = ("--set", "lines=32", "--set", "samples=800", "--depth-mm", "12")
SIZE = {"lines": 32, "samples": 800, "depth_mm": 12}


@pytest.fixture(autouse=True)
def keep_signal_handlers(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)


def simulate(*arguments):
    result = CliRunner().invoke(
        build_app(), ["simulate", *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0


@contextmanager
def subscribed(*arguments):
    command = [sys.executable, "-m", "intima_streamer", "simulate", *SMALL, *arguments]
    command += ["--publish", "tcp://127.0.0.1:*"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        try:
            socket.rcvtimeo = 60_000
            socket.subscribe(b"frame/")
            socket.connect(re.search(r"tcp://\S+", process.stderr.readline())[0])
            yield process, lambda: decode_frame(socket.recv_multipart())
        finally:
            process.kill()


def test_a_saved_file_holds_the_frames_and_their_truth(tmp_path):
    path = tmp_path / "Phantom é.NPZ"
    simulate(
        "--output", path, "--frames", 3, "--seed", 4, "--imt-mm", 0.9, "--plaque", "dark", *SMALL
    )
    plaque = Lesion("dark", Scene(**SIZE).geometry.width_mm / 2)
    simulator = Simulator(Scene(seed=4, imt_mm=0.9, plaques=(plaque,), **SIZE))
    with open_sequence(path) as sequence, np.load(path) as archive:
        assert (len(sequence), sequence.geometry) == (3, simulator.geometry)
        assert np.array_equal(sequence[2].data, simulator.frame(2).data)
        assert sequence[2].time_s == simulator.frame(2).time_s
        for name in ("li_mm", "ma_mm", "near_mm"):
            assert np.array_equal(archive[name][2], getattr(simulator.truth(2), name))
    assert list(tmp_path.iterdir()) == [path]


def test_it_replaces_a_simulation_but_never_an_exam(tmp_path):
    path = tmp_path / "a.npz"
    for frames in (1, 2):
        simulate("--output", path, "--frames", frames, *SMALL)
    with open_sequence(path) as sequence:
        assert len(sequence) == 2
    np.savez(path, frames=np.ones((1, 8, 32)))
    for exam in (path.read_bytes(), path.read_bytes()[:100]):
        path.write_bytes(exam)
        with pytest.raises(InputError, match="exists and is no simulation"):
            simulate("--output", path, "--frames", 1, *SMALL)
        assert path.read_bytes() == exam


def test_a_saved_file_keeps_uneven_timing(tmp_path):
    path = tmp_path / "uneven.npz"
    simulate("--output", path, "--frames", 9, "--set", "dropped_fraction=0.5", *SMALL)
    truths = list(map(Simulator(Scene(dropped_fraction=0.5, **SIZE)).truth, range(9)))
    with open_sequence(path) as sequence:
        times_s = [frame.time_s + truths[0].time_s for frame in sequence]
    assert times_s == pytest.approx([truth.time_s for truth in truths])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--output", "a.png"], "must end in .npz"),
        (["--output", "a.npz", "--frames", "0"], "--frames is 0"),
        (["--output", "a.npz", "--publish", "tcp://127.0.0.1:*"], "either"),
        (["--output", "a.npz", "--draw", "ill"], "one of healthy"),
        (["--output", "a.npz", "--seed", "-1"], "seed is -1"),
        (["--publish", "tcp://127.0.0.1:*", "--stream", "a b"], "stream"),
    ],
)
def test_bad_options_are_named_and_leave_no_file(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        simulate(*arguments)
    assert not list(tmp_path.iterdir())


def test_a_late_subscriber_gets_every_frame_of_every_stream():
    simulator = Simulator(Scene(**SIZE))
    with subscribed("--frames", "3", "--stream", "bed", "--streams", "2") as (process, receive):
        messages = [receive() for _ in range(6)]
        assert process.wait() == 0
    assert [(m.stream, m.frame.seq) for m in messages] == [
        (f"bed-{number}", seq) for seq in range(3) for number in (1, 2)
    ]
    first, last = messages[0].frame, messages[-1].frame
    assert np.array_equal(last.data, simulator.frame(2).data)
    assert round(last.time_s - first.time_s, 6) == simulator.frame(2).time_s
    assert 0 < time.time() - last.time_s < 600


def test_it_ends_cleanly_when_told_to():
    with subscribed() as (process, receive):
        receive()
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()
