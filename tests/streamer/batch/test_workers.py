"""Real worker processes, local and on a Dask cluster, and what happens when they die."""

import os
import subprocess
import sys
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from intima_engine import InputError
from intima_streamer.batch import executors
from tests.adapters.phantom import phantom_file
from tests.streamer.batch.results import comparable, statuses
from tests.streamer.harness import COMPILE_PATIENCE_S, INTIMA, free_endpoint, wait_for

NO_DASHBOARD = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for number in range(4):
        phantom_file(folder / f"{number}.npz", 6, imt_mm=0.7 + number % 2 * 0.2)
    return folder


@pytest.fixture
def expected(intima, archive):
    results = comparable("".join(intima("segment", path) for path in sorted(archive.iterdir())))
    assert results[-1]["imt_mm"] == pytest.approx(0.9, abs=0.05)
    return results


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def writing(processes):
    """The one that has begun an output."""
    begun = (p for p in processes() if any(".part-" in file.path for file in p.open_files()))
    return next(begun, None)


def test_local_workers_print_in_order_though_one_is_killed(archive, expected):
    with running(*INTIMA, "segment", archive, "--format", "jsonl", "--workers", "2") as process:
        wait_for(lambda: writing(psutil.Process(process.pid).children), interval_s=0.005).kill()
        output, _ = process.communicate(timeout=COMPILE_PATIENCE_S)
    assert process.returncode == 0
    assert comparable(output) == expected


def test_a_killed_run_leaves_no_worker_and_no_half_output_and_resumes(intima, archive, tmp_path):
    with running(*INTIMA, "segment", archive, "-o", tmp_path, "--workers", "1") as process:
        worker = wait_for(lambda: writing(psutil.Process(process.pid).children), interval_s=0.005)
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert all(path.read_text().count("\n") == 6 for path in tmp_path.glob("*.jsonl"))
    intima("segment", archive, "-o", tmp_path)
    assert len(list(tmp_path.glob("*.jsonl"))) == 4
    assert not list(tmp_path.rglob(".part-*"))


def test_a_job_that_always_kills_its_worker_costs_no_other():
    with executors.LocalExecutor(1) as executor:
        fatal, harmless = executor.submit(os._exit, 1), executor.submit(abs, -1)
        assert harmless.result() == 1
        with pytest.raises(BrokenProcessPool, match="died 2 times"):
            fatal.result()


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(archive, expected, tmp_path):
    address, dask = free_endpoint(), (sys.executable, "-m", "dask")
    worker = (*dask, "worker", address, *NO_DASHBOARD, "--no-nanny", "--nthreads", "1")
    segment = (*INTIMA, "segment", archive, "--cluster", address)
    with ExitStack() as stack:
        port = address.rpartition(":")[2]
        stack.enter_context(running(*dask, "scheduler", "--port", port, *NO_DASHBOARD))
        pids = [
            stack.enter_context(running(*worker, "--local-directory", tmp_path / name)).pid
            for name in "ab"
        ]
        wait_for(lambda: all(map(has_joined, pids)))
        process = stack.enter_context(running(*segment, "-o", tmp_path / "out"))
        wait_for(lambda: writing(lambda: map(psutil.Process, pids)), interval_s=0.005).kill()
        process.communicate(timeout=COMPILE_PATIENCE_S)
        printed = subprocess.run(segment, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert list(statuses(tmp_path / "out").values()) == ["done"] * 4
    outputs = sorted((tmp_path / "out").glob("*.jsonl"))
    assert comparable("".join(path.read_text() for path in outputs)) == expected
    assert comparable(printed) == expected


def has_joined(pid):
    connections = psutil.Process(pid).net_connections()
    return any(connection.status == psutil.CONN_ESTABLISHED for connection in connections)


def test_an_absent_scheduler_is_named(intima, archive, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_TIMEOUT_S", 0.1)
    with pytest.raises(InputError, match="no Dask scheduler answers at 'tcp://127"):
        intima("segment", archive, "--cluster", free_endpoint())
