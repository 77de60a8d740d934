import subprocess
import time
from itertools import islice
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import zmq

from intima_adapters import replay
from intima_adapters.analysis import analyse
from intima_adapters.readers import open_sequence
from intima_adapters.recording import Recorder
from intima_adapters.replay import Pacer, Replay
from intima_engine import Frame, InputError, Settings
from tests.adapters.readers.writers import noise, write_npz
from tests.needs import shared
from tests.streamer.harness import INTIMA, PATIENCE_S, RunningService, free_endpoint


class Bench:
    """A publisher and a clock that only sleeping moves."""

    def __init__(self):
        self.now_s, self.run, self.sent = 0.0, 0, []

    def sleep(self, seconds):
        self.now_s += seconds

    def new_run(self):
        self.run += 1

    def send_frame(self, stream, frame):
        self.sent.append((self.run, frame.seq, round(frame.time_s - 1e9, 6), round(self.now_s, 6)))


@pytest.fixture
def bench(monkeypatch):
    bench = Bench()
    clock = SimpleNamespace(time=lambda: 1e9, monotonic=lambda: bench.now_s, sleep=bench.sleep)
    monkeypatch.setattr(replay, "time", clock)
    return bench


@pytest.fixture
def sequence(tmp_path):
    path = write_npz(tmp_path / "a.npz", noise(), time_s=[0, 0.1, 0.4, 0.5, 2])
    with open_sequence(path) as opened:
        yield opened


def test_speed_changes_the_pace_and_not_the_frames_times(bench, sequence):
    list(Replay(sequence, speed=2, first=1, last=3).publish(bench, "a"))
    assert bench.sent == [(1, 1, 0, 0), (1, 2, 0.3, 0.15), (1, 3, 0.4, 0.2)]


def test_each_pass_of_a_loop_is_a_new_run(bench, sequence):
    list(islice(Replay(sequence, loop=True, last=1).publish(bench, "a"), 4))
    assert bench.sent == [(1, 0, 0, 0), (1, 1, 0.1, 0.1), (2, 0, 0.6, 0.6), (2, 1, 0.7, 0.7)]


def test_a_looped_still_is_one_run(bench, sequence):
    list(islice(Replay(sequence, loop=True, first=4).publish(bench, "a"), 3))
    assert bench.sent == [(0, 4, 0, 0), (0, 5, 0.5, 0.5), (0, 6, 1, 1)]


def test_a_small_delay_is_made_up_and_a_stall_is_not(bench):
    pacer, sent_s = Pacer(), []
    for time_s, delay_s in enumerate([1.1, 0, 60, 0, 0]):
        pacer.wait(time_s)
        sent_s.append(round(bench.now_s, 6))
        bench.sleep(delay_s)
    assert sent_s == [0, 1.1, 2, 62, 63]


@pytest.mark.parametrize(
    "options", [{"speed": 0}, {"first": 5}, {"first": -1}, {"first": 3, "last": 2}, {"last": 5}]
)
def test_impossible_options_are_named(sequence, options):
    with pytest.raises(InputError, match=f"--{list(options)[-1]} is"):
        Replay(sequence, **options)


def test_a_file_without_times_is_refused(tmp_path):
    path = write_npz(tmp_path / "a.npz", noise(), frame_rate_hz=None)
    with open_sequence(path) as sequence, pytest.raises(InputError, match="--frame-rate-hz"):
        Replay(sequence)


def test_a_late_subscriber_gets_every_frame_at_any_speed(tmp_path):
    frames = noise(frames=400, lines=64, samples=500)
    path = write_npz(tmp_path / "côté gauche.npz", frames)
    command = [*INTIMA, "replay", path, "--publish", "tcp://127.0.0.1:*", "--speed", "10000"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        try:
            socket.rcvtimeo, socket.rcvhwm = PATIENCE_S * 1000, 4
            socket.subscribe(b"frame/cote-gauche/")
            socket.connect(process.stderr.readline().split()[-1])
            socket.poll(PATIENCE_S * 1000)
            time.sleep(0.2)  # A subscriber that stalls, with a short queue.
            messages = [socket.recv_multipart() for _ in frames]
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
    assert [msgpack.unpackb(header)["seq"] for _, header, _ in messages] == list(range(400))
    assert np.array_equal(np.frombuffer(messages[-1][2], "<i2"), frames[-1].ravel())


def test_real_rf_replayed_into_the_service_is_outlined_as_segment_outlines_it(tmp_path):
    path, endpoint = shared("real/carotid-rf.npz"), free_endpoint()
    with RunningService(tmp_path, sources=[endpoint]) as service:
        subprocess.run([*INTIMA, "replay", path, "--publish", endpoint], check=True)
        live = service.subscriber.result("carotid-rf")
    with open_sequence(path) as sequence:
        assert live["li_mm"] == next(analyse(sequence)).result.li_mm.tolist()
    x_mm = 0.245 * np.array([35, 50, 65, 80])
    checks = {"li_mm": [18.46, 18.78, 19.08, 19.37], "ma_mm": [19.27, 19.53, 19.86, 20.15]}
    for curve, depths_mm in checks.items():
        assert np.interp(x_mm, live["x_mm"], live[curve]) == pytest.approx(depths_mm, abs=0.2)


def test_a_recording_keeps_its_own_numbers_and_times(bench, tmp_path):
    recorder = Recorder(tmp_path, "a", Settings())
    for seq, time_s in ((7, 1e9 - 60), (9, 1e9 - 59.5)):
        frame = Frame.of(noise()[0], "rf", 0.02, 0.15, seq=seq, time_s=time_s)
        recorder.write(frame, "run", b"\x80", bytes)
    recorder.close()
    with open_sequence(recorder.path) as recording:
        list(Replay(recording).publish(bench, "a"))
    assert bench.sent == [(1, 7, -60, 0), (1, 9, -59.5, 0.5)]
