"""Workers and the service itself killed or hung, against the running service."""

import signal
from pathlib import Path

import psutil

from tests.streamer.harness import RunningService, wait_for
from tests.streamer.service.conftest import assert_accounted_for
from tests.streamer.service.frames import expected_numbers, numbers, wall


def hold_a_frame(service, stream, seq):
    """Leave a frame in a worker that cannot answer."""
    for worker in (workers := service.workers()):
        worker.suspend()
    service.source.send_frame(stream, wall(seq))
    wait_for(lambda: service.metric("intima_frames_received_total", stream=stream) == seq + 1)
    return workers


def assert_track_goes_on_without_frame_2(service, stream):
    result = service.process(stream, wall(3))
    assert numbers(result) == expected_numbers([wall(0), wall(1), wall(3)])[-1]
    assert (result["status"], result["dropped"]) == ("tracking", 1)
    assert service.metric("intima_frames_dropped_total", stream=stream, reason="worker_lost") == 1
    wait_for(lambda: service.metric("intima_workers_ready") == 2)


def are_gone(processes):
    try:
        return all(not each.is_running() or each.status() == "zombie" for each in processes)
    except psutil.NoSuchProcess:
        return False


def test_one_worker_killed_costs_nothing(service, stream):
    service.process(stream, wall(0))
    restarts = service.metric("intima_worker_restarts_total", reason="died")
    service.workers()[0].kill()
    wait_for(lambda: service.metric("intima_worker_restarts_total", reason="died") > restarts)
    assert service.get("/readyz")[0] == 200
    assert service.process(stream, wall(1))["dropped"] == 0
    wait_for(lambda: service.metric("intima_workers_ready") == 2)


def test_all_workers_killed_mid_frame_cost_that_frame_only(service, stream):
    for seq in (0, 1):
        service.process(stream, wall(seq))
    for worker in hold_a_frame(service, stream, 2):
        worker.kill()
    wait_for(lambda: service.get("/readyz")[0] == 503)
    assert service.get("/healthz")[0] == 200
    assert_track_goes_on_without_frame_2(service, stream)


def test_hung_workers_are_replaced_and_a_killed_service_leaves_nothing(tmp_path):
    shared_before = set(Path("/dev/shm").glob("*"))
    with RunningService(tmp_path, "--workers", 2, "--step-timeout-s", 1) as service:
        for seq in (0, 1):
            service.process("a", wall(seq))
        hung = hold_a_frame(service, "a", 2)
        wait_for(lambda: service.metric("intima_worker_restarts_total", reason="hung") == 2)
        assert are_gone(hung)
        assert_track_goes_on_without_frame_2(service, "a")
        assert_accounted_for(service)

        workers = service.workers()
        workers[0].suspend()
        mapped = {each.path for worker in workers for each in _memory_maps(worker)}
        service.kill()
        wait_for(lambda: are_gone(workers))
    assert not mapped & set(map(str, set(Path("/dev/shm").glob("*")) - shared_before))


def _memory_maps(process):
    return process.memory_maps() if psutil.LINUX else []


def test_a_paused_service_carries_on_with_the_newest_frame(service, stream):
    service.process(stream, wall(0))
    service.popen.send_signal(signal.SIGSTOP)
    for seq in range(1, 30):
        service.source.send_frame(stream, wall(seq))
    service.popen.send_signal(signal.SIGCONT)
    assert service.subscriber.result(stream, 29)["run"] == service.source.run
    assert service.metric("intima_frames_received_total", stream=stream) == 30


def test_a_signal_while_starting_stops_it_cleanly(tmp_path):
    service = RunningService(tmp_path, "--workers", 2)
    service.launch()
    try:
        workers = wait_for(service.workers)
    finally:
        assert service.stop(signal.SIGINT) == 0
    assert are_gone(workers)
    assert "Traceback" not in service.log()
