"""`intima standin` and `intima sonix`, as a user runs them."""

import signal
import socket
import subprocess

import numpy as np
import pytest
import zmq

from intima_adapters.readers.ultrasonix import HEADER
from intima_adapters.wire import decode_frame
from tests.streamer.harness import INTIMA, Subscriber, free_endpoint

RF = np.random.default_rng(1).integers(-2000, 2000, (1, 128, 1040), "<i2")


def intima(*words):
    return subprocess.run([*INTIMA, *map(str, words)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """As an L14-5/38 saves it at half sector."""
    header = HEADER.pack(16, *RF.shape, 16, *[0] * 8, 2, 10**7, 4 * 10**7, 60, 256, 0)
    (path := tmp_path_factory.mktemp("sonix") / "Préset 1.RF").write_bytes(header + RF.tobytes())
    return path


@pytest.fixture(scope="module")
def suggested(profile):
    """The words of the command that a running stand-in suggests."""
    command = [*INTIMA, "standin", profile, "--port", "0", "--fault", "split"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as standin:
        yield standin.stdout.readline().split()[1:]
        standin.send_signal(signal.SIGINT)
    assert standin.returncode == 0


def test_frames_reach_a_subscriber_calibrated_by_the_profile(profile, suggested):
    endpoint = free_endpoint()
    command = [*INTIMA, *suggested[:2], "--profile", profile, "--publish", endpoint]
    with Subscriber(endpoint, rcvtimeo=60_000) as subscriber, subprocess.Popen(command) as adapter:
        try:
            subscriber.socket.set(zmq.UNSUBSCRIBE, b"")
            subscriber.socket.subscribe(b"frame/sonix/")
            frame = decode_frame(subscriber.socket.recv_multipart()).frame
        finally:
            adapter.terminate()
    assert adapter.returncode == 0
    assert np.array_equal(frame.data, RF[0])
    steps_mm = (frame.geometry.axial_step_mm, frame.geometry.lateral_step_mm)
    assert steps_mm == pytest.approx((0.01925, 0.15))


def test_check_passes_with_the_suggested_steps(suggested):
    done = intima(*suggested, "--check")
    assert (done.returncode, done.stderr) == (0, "")
    assert "128 lines x 1040 samples" in done.stdout


def test_check_fails_in_one_line_when_nobody_listens():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = intima("sonix", f"127.0.0.1:{unheard.getsockname()[1]}", "--check")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Cannot reach PlusServer" in done.stderr


def test_the_adapter_does_not_start_without_calibration(suggested):
    done = intima(*suggested[:2], "--publish", free_endpoint())
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "give --profile" in done.stderr
