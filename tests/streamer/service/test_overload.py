"""Too many frames, and readers that stall, against the running service."""

import contextlib
import itertools
import os
import resource
import socket
import threading
import time
from pathlib import Path

import psutil

from intima_streamer.service.scheduler import MAX_WAITING_FRAMES
from tests.streamer.harness import UPGRADE, RunningService, Subscriber, wait_for
from tests.streamer.service.frames import expected_numbers, numbers, renumbered, wall

SMALLEST_WEBSOCKET_MESSAGE = b"\x81\x80\0\0\0\0"


@contextlib.contextmanager
def slowed(workers):
    """Let the workers run a tenth of the time, so that a light load is an overload."""

    def throttle():
        while not done.wait(0.001):
            for worker in workers:
                worker.suspend()
            time.sleep(0.01)
            for worker in workers:
                worker.resume()

    done = threading.Event()
    (thread := threading.Thread(target=throttle)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_under_tenfold_overload_the_backlog_is_bounded_and_shared_fairly(service, stream):
    names = [f"{stream}{number}" for number in range(6)]
    for name in names:
        service.process(name, wall(0))

    def by_stream(metric, name):
        return [metric(f"intima_frames_{name}", stream=each) for each in names]

    seqs = itertools.count(1)
    with slowed(service.workers()):
        while True:
            for seq in itertools.islice(seqs, 150):
                for name in names:
                    service.source.send_frame(name, renumbered(wall(0), seq, seq / 400))
                time.sleep(0.001)
            metric = service.metrics()
            assert max(by_stream(metric, "pending")) <= MAX_WAITING_FRAMES + 1
            processed = by_stream(metric, "processed_total")
            if sum(processed) > 120:
                break
    assert sum(by_stream(metric, "received_total")) > 10 * sum(processed)
    assert min(processed) > 0.7 * max(processed)
    wait_for(lambda: not service.metric("intima_frames_pending"))
    last = service.process(names[0], renumbered(wall(0), seq + 1))
    done = service.metric("intima_frames_processed_total", stream=names[0])
    assert last["dropped"] + done == seq + 2


def test_frames_that_wait_together_each_get_their_own_streams_result(service, stream):
    assert_a_crowd_is_served(service, stream)


def test_with_too_little_shared_memory_for_a_crowd_its_frames_go_one_by_one(tmp_path):
    with RunningService(tmp_path, "--workers", 1) as service:
        limit = (2**20, resource.RLIM_INFINITY)
        psutil.Process(service.popen.pid).rlimit(resource.RLIMIT_FSIZE, limit)
        assert_a_crowd_is_served(service, "bed")


def assert_a_crowd_is_served(service, stream):
    clips = {f"{stream}{first}": [wall(first + n) for n in range(3)] for first in range(12)}
    for name, frames in clips.items():
        for frame in frames[:2]:
            service.process(name, frame)
    for worker in (workers := service.workers()):
        worker.suspend()
    for name, frames in clips.items():
        service.source.send_frame(name, frames[2])
    wait_for(lambda: service.metric("intima_frames_pending") == len(clips))
    for worker in workers:
        worker.resume()
    results = [service.subscriber.next(f"result/{stream}") for _ in clips]
    expected = {name: expected_numbers(frames)[2] for name, frames in clips.items()}
    assert {result["stream"]: numbers(result) for result in results} == expected


def test_only_zeromqs_threads_wait_their_turn(service):
    threads = Path(f"/proc/{service.popen.pid}/task").iterdir()
    policies = {
        ((each / "comm").read_text().startswith("ZMQbg"), os.sched_getscheduler(int(each.name)))
        for each in threads
    }
    assert policies == {(True, os.SCHED_BATCH), (False, os.SCHED_OTHER)}


@contextlib.contextmanager
def stalled_browser(service, stream):
    """A page that asks for thousands of pictures and reads none."""
    with socket.socket() as browser:
        browser.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        browser.connect(("127.0.0.1", service.port))
        headers = "".join(f"{name}: {value}\r\n" for name, value in UPGRADE.items())
        request = f"GET /ws?stream={stream} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n"
        browser.sendall(request.encode())
        assert b" 101 " in browser.recv(1000)
        browser.sendall(SMALLEST_WEBSOCKET_MESSAGE * 2000)
        yield


def test_a_stalled_subscriber_and_browser_delay_nobody(service, stream):
    service.process(stream, wall(0))
    memory = psutil.Process(service.popen.pid).memory_info
    with (
        stalled_browser(service, stream),
        Subscriber(service.endpoint, rcvhwm=1, rcvbuf=4096) as stalled,
    ):
        stalled.status(stream)
        before = memory().rss
        for seq in range(1, 400):
            result = service.process(stream, renumbered(wall(seq % 2), seq, seq / 19))
        assert result["dropped"] == 0
        assert memory().rss - before < 50e6
