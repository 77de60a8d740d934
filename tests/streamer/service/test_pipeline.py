"""Frames in over ZeroMQ, curves out: the same as from `segment`."""

import dataclasses
import json
import math
import re
import subprocess
import sys

import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from intima_adapters.readers import open_sequence
from intima_adapters.simulator import Simulator
from intima_adapters.simulator.saving import save_npz
from intima_engine import Frame
from tests import needs
from tests.streamer.harness import INTIMA, RunningService, free_endpoint
from tests.streamer.service.frames import SMALL_SCENE, expected_numbers, numbers, wall

MINUTE_FRAMES = 60 * 19
CHECK_LINES = np.array([35, 50, 65, 80])
CHECK_POINTS_MM = {"li_mm": [18.46, 18.78, 19.08, 19.37], "ma_mm": [19.27, 19.53, 19.86, 20.15]}


def documented_subscriber(endpoint):
    page = (needs.PROJECT / "README.md").read_text()
    return re.search(r"```python\n(.*?)```", page, re.S)[1].replace(
        "tcp://127.0.0.1:5556", endpoint
    )


def test_replayed_real_rf_gives_a_plain_subscriber_the_wall(tmp_path):
    path, source = needs.shared("real/carotid-rf.npz"), free_endpoint()
    replay = [*INTIMA, "replay", path, "--publish", source, "--stream", "bed1"]
    with RunningService(tmp_path, sources=[source]) as service:
        subprocess.run(replay, check=True)
        result = service.subscriber.result("bed1")
        script = [sys.executable, "-uc", documented_subscriber(service.endpoint)]
        with (
            subprocess.Popen(script, stdout=subprocess.PIPE, text=True) as reader,
            subprocess.Popen([*replay, "--loop"]) as looping,
        ):
            line = reader.stdout.readline()
            reader.kill()
            looping.kill()
    assert re.match(r"bed1 \d+ IMT 0\.\d+ mm", line)
    x_mm = CHECK_LINES * float(np.load(path)["lateral_step_mm"])
    for curve, expected_mm in CHECK_POINTS_MM.items():
        found_mm = np.interp(x_mm, result["x_mm"], result[curve], math.nan, math.nan)
        assert found_mm == pytest.approx(expected_mm, abs=0.2)


def test_a_minute_of_frames_loses_none_and_equals_segment(service, stream, tmp_path):
    path = tmp_path / "minute.npz"
    save_npz(Simulator(SMALL_SCENE), MINUTE_FRAMES, path)
    command = [*INTIMA, "segment", path, "--format", "jsonl", "--output", tmp_path / "file.jsonl"]
    with subprocess.Popen(command) as segment, open_sequence(path) as frames:
        live = [service.process(stream, frame) for frame in frames]
    assert segment.returncode == 0
    from_file = map(json.loads, (tmp_path / "file.jsonl").read_text().splitlines())
    for live_result, file_result in zip(live, from_file, strict=True):
        assert numbers(live_result) == numbers(file_result)
    assert (len(live), live[-1]["dropped"]) == (MINUTE_FRAMES, 0)
    assert live[-1]["imt_mm"] == pytest.approx(SMALL_SCENE.imt_mm, abs=0.05)
    assert live[-1]["measurements"]["beats"]
    path.unlink()


def test_streams_on_one_socket_keep_their_own_tracks(service, stream):
    first, second = [wall(seq) for seq in range(4)], [wall(seq) for seq in range(8, 12)]
    results = [
        (service.process(f"{stream}1", one), service.process(f"{stream}10", other))
        for one, other in zip(first, second, strict=True)
    ]
    assert [numbers(one) for one, _ in results] == expected_numbers(first)
    assert [numbers(other) for _, other in results] == expected_numbers(second)


@pytest.mark.parametrize("kind", ["iq", "envelope", "bmode"])
def test_every_kind_passes_through_unchanged(service, stream, kind):
    frame = Simulator(dataclasses.replace(SMALL_SCENE, kind=kind)).frame(0)
    assert [numbers(service.process(stream, frame))] == expected_numbers([frame])


def test_a_large_frame_grows_the_shared_memory(service, stream):
    large = Frame.of(np.zeros((512, 8000), "<f4"), "rf", 0.01, 0.1)
    assert service.process(stream, large)["imt_mm"] is None
    assert service.metric("intima_shared_memory_bytes") > large.data.nbytes


def test_metrics_time_every_stage_and_follow_the_conventions(service, stream):
    for seq in range(3):
        result = service.process(stream, wall(seq))
    assert 0 < result["latency_ms"]["engine"] < result["latency_ms"]["total"]
    metric = service.metrics()
    for stage in ("waiting", "envelope", "em", "es", "engine", "publishing", "total"):
        assert metric("intima_latency_seconds_count", stream=stream, stage=stage) == 3
        assert metric("intima_latency_seconds_sum", stream=stream, stage=stage) > 0
    assert metric("intima_tracking_status", stream=stream, status="tracking") == 1
    text = service.get("/metrics")[1]
    page = (needs.PROJECT / "docs" / "operations.md").read_text()
    names = [family.name for family in text_string_to_metric_families(text)]
    assert [name for name in names if name.startswith("intima") and name not in page] == []
    lint = [needs.program("promtool"), "check", "metrics"]
    subprocess.run(lint, input=text, text=True, check=True)


def test_an_operators_points_reach_the_next_frame(service, stream):
    automatic = service.process(stream, wall(0))
    points = [
        (automatic["x_mm"][at], (automatic["li_mm"][at] + automatic["ma_mm"][at]) / 2)
        for at in (3, len(automatic["x_mm"]) // 2, -3)
    ]
    action = json.dumps({"kind": "points", "points_mm": points}).encode()
    headers = {"Content-Type": "application/json"}
    assert service.get(f"/api/streams/{stream}/action", headers, action)[0] == 200
    assert (automatic["guided"], service.process(stream, wall(1))["guided"]) == (False, True)
    assert service.get("/api/streams/nobody/action", headers, action)[0] == 400


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_only_the_workers_load_numba(service, stream):
    service.process(stream, wall(0))

    def has_llvm(process):
        return any("llvmlite" in each.path for each in process.memory_maps())

    assert all(map(has_llvm, service.workers()))
    assert not has_llvm(psutil.Process(service.popen.pid))
