"""The real service records an exam, and analysing the files gives its results again."""

import json
from dataclasses import replace

import pytest

from intima_adapters.analysis import analyse
from intima_adapters.readers import open_sequence
from intima_adapters.simulator import Scene, Simulator
from intima_adapters.wire import result_map
from tests.streamer.harness import RunningService

SIMULATOR = Simulator(Scene(lines=96, samples=800, depth_mm=11, seed=3))
RECORDED = range(5, 40)


def post(service, what, **body):
    headers = {"Content-Type": "application/json"}
    status, text, _ = service.get(f"/api/streams/bed/{what}", headers, json.dumps(body).encode())
    assert status == 200, text


def operate(service, seq):
    truth = SIMULATOR.truth(seq)
    in_wall = [(truth.x_mm[line], truth.li_mm[line] + 0.2) for line in (10, 48, 85)]
    if seq == RECORDED.start:
        post(service, "recording", on=True)
    elif seq == 14:
        post(service, "action", kind="points", points_mm=in_wall)
    elif seq == 21:
        post(service, "action", kind="segment", centre_mm=6.0)
    elif seq == 33:
        post(service, "action", kind="automatic")


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    """The live results by seq, and the files of a recording begun mid-stream and rotated."""
    folder, live = tmp_path_factory.mktemp("exam"), {}
    with RunningService(folder, "--rotate-mb", "2", "--seed", "11") as service:
        for frame in SIMULATOR.frames(RECORDED.stop):
            operate(service, frame.seq)
            stamped = replace(frame, time_s=1_800_000_000.123456 + frame.time_s)
            live[frame.seq] = service.process("bed", stamped)
    return live, sorted(folder.rglob("*.mcap"))


def test_each_file_alone_gives_the_live_results_exactly(exam, caplog):
    live, paths = exam
    again = {}
    for path in paths:
        with open_sequence(path) as sequence:
            for item in analyse(sequence):
                cue, published = item.cue, live[item.frame.seq]
                assert sequence.live_result(item.index) == published
                timing = published["latency_ms"]
                again[item.frame.seq] = result_map(
                    item.result, cue.stream, cue.run, cue.dropped, timing
                )
    assert again == {seq: live[seq] for seq in RECORDED}
    assert len(paths) >= 3
    assert caplog.text == "", "the files are complete, and their states were taken up"


def test_the_exam_had_a_wall_and_the_operator_s_actions_took_effect(exam):
    live, _ = exam
    assert sum(live[seq]["imt_mm"] is not None for seq in RECORDED) > len(RECORDED) - 6
    assert [live[seq]["guided"] for seq in (13, 20, 39)] == [False, True, False]
    assert not live[30]["measurements"]["segment"]["automatic"]
