"""Sources that misbehave, against the running service."""

import dataclasses
import math
import resource
import sys

import msgpack
import numpy as np
import psutil
import pytest
import zmq

from intima_adapters.wire import FramePublisher, encode_frame
from intima_engine import Frame
from tests.streamer.harness import PATIENCE_S, RunningService, free_endpoint, wait_for
from tests.streamer.service.conftest import assert_accounted_for
from tests.streamer.service.frames import blank, expected_numbers, numbers, renumbered, wall
from tests.streamer.service.relay import Relay


def test_a_new_run_starts_a_new_track(service, stream):
    for seq in (0, 1, 5):
        before = service.process(stream, wall(seq), run="first")
    after = [service.process(stream, wall(seq), run="second") for seq in (0, 1)]
    assert list(map(numbers, after)) == expected_numbers([wall(0), wall(1)])
    assert (before["dropped"], after[1]["dropped"], after[1]["run"]) == (3, 0, "second")
    assert service.metric("intima_frames_lost_total", stream=stream) == 3


def test_a_new_geometry_starts_a_new_track(service, stream):
    service.process(stream, wall(0))
    deeper = dataclasses.replace(wall(1).geometry, depth_origin_mm=5.0)
    moved = dataclasses.replace(wall(1), geometry=deeper)
    assert [numbers(service.process(stream, moved))] == expected_numbers([moved])


def test_repeated_and_late_frames_are_rejected_and_leave_the_track_alone(service, stream):
    for seq in (0, 0, 2, 1, 2, 3):
        service.source.send_frame(stream, wall(seq))
        if seq in (0, 2):
            wait_for(lambda: not service.metric("intima_frames_pending", stream=stream))
    results = [service.subscriber.result(stream) for _ in range(3)]
    assert list(map(numbers, results)) == expected_numbers([wall(0), wall(2), wall(3)])
    assert service.metric("intima_frames_rejected_total", stream=stream, reason="out_of_order") == 3
    assert "seq 0 came after 0" in service.log()


@pytest.mark.parametrize("jump_s", [-3600, 3600])
def test_a_jumping_clock_gives_no_wrong_number(service, stream, jump_s):
    frames = [renumbered(wall(seq), seq, 1e9 + seq / 19 + jump_s * (seq > 2)) for seq in range(9)]
    results = [service.process(stream, frame) for frame in frames]
    assert results[-1]["status"] == "tracking"
    for imt_mm in filter(None, (result["imt_mm"] for result in results)):
        assert imt_mm == pytest.approx(results[0]["imt_mm"], abs=0.05)
    assert all(0 < result["latency_ms"]["total"] < 60_000 for result in results)


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_samples_that_are_not_numbers_give_a_reason_and_no_imt(service, stream, value):
    assert service.process(stream, wall(0))["imt_mm"]
    data = wall(1).data.astype("<f4")
    data[::3, ::7] = value
    result = service.process(stream, dataclasses.replace(wall(1), data=data))
    assert result["imt_mm"] is None
    assert result["reason"]
    assert [service.process(stream, wall(seq)) for seq in range(2, 7)][-1]["imt_mm"]


def test_a_source_that_restarts_without_a_new_run_is_taken_up_again(service, stream):
    service.process(stream, blank(10**9))
    result = keep_sending(service, lambda frame: service.source.send_frame(stream, frame), stream)
    assert 5 <= result["seq"] < 10**9


def test_a_sources_status_is_passed_on_and_repeated(service, stream):
    service.source.send_status(stream, "frozen", "Unfreeze the scanner.")
    for _ in range(2):
        assert service.subscriber.status(stream, "frozen")["reason"] == "Unfreeze the scanner."
    service.process(stream, blank(0))
    assert service.metric("intima_stream_state", stream=stream, state="live") == 1


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A service with two sources; the first is reached through a relay that can be cut."""
    with (
        FramePublisher(free_endpoint()) as remote,
        Relay(remote.endpoint) as relay,
        zmq.Context() as context,
        context.socket(zmq.XPUB) as raw,
    ):
        raw.linger, raw.rcvtimeo, raw.xpub_verbose = 0, PATIENCE_S * 1000, True
        raw.bind(raw_endpoint := free_endpoint())
        sources = [relay.endpoint, raw_endpoint]
        folder = tmp_path_factory.mktemp("sources")
        with RunningService(folder, "--max-streams", 8, sources=sources) as service:
            service.source, service.relay, service.raw = remote, relay, raw
            assert remote.wait_for_subscriber("any", PATIENCE_S)
            assert raw.recv() == b"\x01"
            if sys.platform == "linux":
                process = psutil.Process(service.popen.pid)
                process.rlimit(resource.RLIMIT_AS, (process.memory_info().vms + 2**30,) * 2)
            yield service
            assert_accounted_for(service)
            assert "Traceback" not in service.log()


def keep_sending(service, send, stream):
    """The first result, of frames sent until one gets through."""
    seqs = iter(range(1, 10**6))

    def got_through():
        send(blank(next(seqs)))
        return service.subscriber.next(f"result/{stream}/", timeout_s=0.05)

    return wait_for(got_through)


def test_a_source_that_lost_power_is_found_again_and_a_pause_costs_no_frame(rig):
    rig.raw.send_multipart(encode_frame("paused", "run", wall(0)))
    rig.subscriber.result("paused")
    rig.process("cut", blank(0))
    rig.relay.cut()
    assert "No frames" in rig.subscriber.status("paused", "disconnected")["reason"]
    assert keep_sending(rig, lambda frame: rig.source.send_frame("cut", frame), "cut")["dropped"]
    rig.raw.send_multipart(encode_frame("paused", "run", wall(1)))
    assert numbers(rig.subscriber.result("paused")) == expected_numbers([wall(0), wall(1)])[1]
    assert rig.metric("intima_frames_rejected_total", stream="paused") == 0


def test_a_source_that_stops_and_starts_is_followed(rig):
    rig.process("restarting", blank(0))
    rig.source.close()
    assert "connection" in rig.subscriber.status("restarting", "disconnected")["reason"]
    assert rig.metric("intima_source_connected", source=rig.relay.endpoint) == 0
    with FramePublisher(rig.source.endpoint) as again:
        result = keep_sending(
            rig, lambda frame: again.send_frame("restarting", frame), "restarting"
        )
    assert result["run"] == again.run
    assert rig.metric("intima_frames_rejected_total", reason="oversize") == 0


def test_bad_messages_are_counted_and_logged_and_the_stream_carries_on(rig):
    topic, header, samples = encode_frame("good", "run", wall(1))

    def changed(**changes):
        return [topic, msgpack.packb(msgpack.unpackb(header) | changes), samples]

    causes = {
        "3 parts": [topic, *[b""] * 5000],
        "cannot be used": [topic, b"\xc1", samples],
        "the samples are 10 bytes": [topic, header, samples[:10]],
        "$.seq": changed(seq="1"),
        "lines is 4294967296": changed(lines=2**32),
        "axial_step_mm is nan": changed(axial_step_mm=math.nan),
        "topic must be": [b"picture/good/"],
        "$.state": [b"status/good/", msgpack.packb({"v": 1, "stream": "good", "state": 0})],
    }
    rig.raw.send_multipart(encode_frame("good", "run", wall(0)))
    rig.subscriber.result("good")
    for parts in (*causes.values(), changed()):
        rig.raw.send_multipart(parts)
    assert numbers(rig.subscriber.result("good")) == expected_numbers([wall(0), wall(1)])[1]
    assert rig.metric("intima_frames_rejected_total", reason="malformed") == len(causes)
    assert [cause for cause in causes if cause not in rig.log()] == []


def test_an_oversize_message_costs_a_reconnection_and_no_more(rig):
    rig.raw.send_multipart([b"frame/huge/", b"", np.zeros(2**26 + 1, "u1")], copy=False)
    wait_for(lambda: rig.metric("intima_frames_rejected_total", reason="oversize"))
    keep_sending(rig, lambda each: rig.raw.send_multipart(encode_frame("on", "r", each)), "on")
    assert "over 64 MiB" in rig.log()


def test_the_largest_frames_at_full_speed_stay_under_the_memory_cap(rig):
    data = np.zeros((1024, 8192), "<c8")
    for seq in range(24):
        frame = Frame.of(data, "iq", 0.01, 0.1, seq=seq, time_s=seq / 19)
        rig.raw.send_multipart(encode_frame("largest", "run", frame), copy=False)
    assert rig.subscriber.result("largest", 23)["imt_mm"] is None


def test_endless_stream_names_are_bounded(rig):
    for number in range(900):
        rig.raw.send_multipart(encode_frame(f"name{number}", "run", blank(0)))
    wait_for(lambda: rig.metric("intima_frames_rejected_total", reason="too_many_streams") > 880)
    assert rig.metric("intima_stream_state") <= 2 * 8
    assert rig.log().count("too_many_streams") < 5
