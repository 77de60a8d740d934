"""A machine that is full, taken or read-only, against the running service."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess

import psutil
import pytest

from tests import needs
from tests.streamer.harness import INTIMA, RunningService, wait_for
from tests.streamer.service.conftest import assert_accounted_for
from tests.streamer.service.frames import blank, numbers, wall

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="changes another process's limits")

# Stands in for the engine's minute of compiling, with numba's real cache.
QUICK_WARMING = """
import sys
from pathlib import Path

import numba

import intima_engine.stepping


@numba.njit(cache=True)
def kernel():
    return 1


def warm_up(settings, on_compile):
    if not list(Path(kernel.stats.cache_path).glob("warming.kernel*.nbc")):
        on_compile()
        print("really compiling", file=sys.stderr, flush=True)
    kernel()
"""
FAULTY_STEP = """
from intima_engine import InputError, Result, State


def step(settings, state, frame, actions, clock):
    if actions:
        raise InputError("no such wall")
    1 / (frame.seq not in (0, 2, 4, 5, 6))
    return State(time_s=1.0), Result(frame.seq, 0, "searching", "old" if state.time_s else "new")


def warm_up(settings, on_compile):
    pass
"""


def engine_with(folder, **modules):
    """The environment in which a copy of the engine, with some modules replaced, is used."""
    copy = folder / "install" / "intima_engine"
    original = needs.PROJECT / "engine" / "intima_engine"
    shutil.copytree(original, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in modules.items():
        (copy / f"{name}.py").write_text(text)
    return {"PYTHONPATH": str(copy.parent), "NUMBA_CACHE_DIR": ""}


def assert_settled_after(service, frames):
    wait_for(lambda: service.metric("intima_frames_received_total") == frames)
    assert_accounted_for(service)


def post(service, path, body):
    return service.get(path, {"Content-Type": "application/json"}, json.dumps(body).encode())[0]


def test_recording_replays_exactly_and_neither_disk_nor_shared_memory_stops_the_curves(tmp_path):
    with RunningService(tmp_path, "--record", tmp_path / "exams") as service:
        live = [service.process("a", wall(seq)) for seq in range(3)]
        assert post(service, "/api/streams/a/action", {"kind": "segment", "centre_mm": 6}) == 200
        live += [service.process("a", wall(seq)) for seq in range(3, 6)]
        assert service.metric("intima_recording_active", stream="a") == 1
        assert post(service, "/api/streams/a/recording", {"on": False}) == 200
        service.process("a", wall(6))

        limit = psutil.Process(service.popen.pid).rlimit
        limit(resource.RLIMIT_FSIZE, (2**20, resource.RLIM_INFINITY))
        for seq in range(10):
            service.process("b", wall(seq))
        wait_for(lambda: service.metric("intima_recording_failed", stream="b"))
        assert "RECORDING STOPPED" in service.log()
        assert service.subscriber.status("b")["recording"] is False
        assert service.process("b", wall(10))["dropped"] == 0

        service.source.send_frame("large", blank(0, (512, 2000)))
        wait_for(lambda: service.metric("intima_frames_rejected_total", reason="no_shared_memory"))
        assert "MiB of shared memory" in service.log()
        assert service.process("b", wall(11))["imt_mm"]

        limit(resource.RLIMIT_FSIZE, (2**19, resource.RLIM_INFINITY))
        service.workers()[0].kill()
        wait_for(lambda: "Cannot start a worker" in service.log())
        limit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        service.wait_until_ready()
        assert post(service, "/api/streams/a/recording", {"on": True}) == 200
        live += [service.process("a", wall(seq)) for seq in range(7, 10)]
        assert_accounted_for(service)
        workers = service.workers()
        assert service.stop(signal.SIGINT) == 0
        assert service.subscriber.status("a", "disconnected")
    assert not any(worker.is_running() for worker in workers)
    files = sorted((tmp_path / "exams").glob("a_*.mcap"), key=os.path.getmtime)
    lines = subprocess.check_output([*INTIMA, "segment", *files, "--workers", "1"]).splitlines()
    assert [numbers(json.loads(line)) for line in lines] == list(map(numbers, live))


@pytest.mark.parametrize("which", ["url", "endpoint"])
def test_a_port_in_use_ends_with_one_line(tmp_path, which):
    service = RunningService(tmp_path)
    port = int(getattr(service, which).rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)):
        assert service.run_to_end() == 1
    (line,) = service.log().splitlines()
    assert f"127.0.0.1:{port}: Address already in use" in line


def test_a_read_only_install_without_privileges_compiles_once(tmp_path):
    environment = engine_with(tmp_path, warming=QUICK_WARMING)
    home = tmp_path / "install"
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": "", "TMPDIR": str(tmp_path)}
    # Root without its capabilities is bound by permissions like any user.
    unprivileged = [needs.program("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        launcher = [*unprivileged, *INTIMA]
        with RunningService(
            tmp_path, "--workers", 2, environment=environment, launcher=launcher
        ) as service:
            assert service.metric("intima_worker_restarts_total") == 0
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert service.log().count("Compiling") == service.log().count("really compiling") == 1
    assert list(tmp_path.glob("intima-numba-*/**/*.nbc"))
    assert not list(home.rglob("__pycache__"))


def test_an_error_in_the_engine_costs_its_frame_and_a_refused_action_costs_none(tmp_path):
    environment = engine_with(tmp_path, stepping=FAULTY_STEP, warming=FAULTY_STEP)
    with RunningService(tmp_path, environment=environment) as service:
        service.source.send_frame("a", blank(0))
        wait_for(lambda: service.metric("intima_frames_rejected_total", reason="engine"))
        assert post(service, "/api/streams/a/action", {"kind": "automatic"}) == 200
        assert service.process("a", blank(1))["dropped"] == 1
        for failing, good, track in (([2], 3, "old"), ([4, 5, 6], 7, "new")):
            for seq in failing:
                service.source.send_frame("a", blank(seq))
                assert_settled_after(service, seq + 1)
            assert service.process("a", blank(good))["reason"] == track
        assert service.metric("intima_worker_restarts_total") == 0
        assert_accounted_for(service)
    assert "ZeroDivisionError" in service.log()


def test_a_broken_install_ends_instead_of_waiting_for_ever(tmp_path):
    service = RunningService(tmp_path, environment=engine_with(tmp_path, state="import absent"))
    assert service.run_to_end() == 1
    assert "No module named 'absent'" in service.log()
    assert service.log().endswith("intima: a worker could not start; see the errors above\n")
