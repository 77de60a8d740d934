"""Every command takes the whole of a recording whose start state is another engine version's."""

import json
import subprocess

import msgpack
import pytest

from intima_adapters.recording import Recorder
from intima_engine import InputError, Tracker, state
from tests.adapters.phantom import simulator
from tests.adapters.recording.exams import write
from tests.streamer.display.bedside import reviewing, rows_of
from tests.streamer.harness import INTIMA, PATIENCE_S, Subscriber, fetch, free_endpoint

SEQS = list(range(2, 8))
WARNING = "the wall is searched for afresh"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    tracker, frames = Tracker(), list(simulator().frames(8))
    for frame in frames[: SEQS[0]]:
        tracker.process(frame)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(state, "_LAYOUT", state._LAYOUT ^ 1)
        foreign = state.dump_state(tracker.state)
    with pytest.raises(InputError, match="another version"):
        state.load_state(foreign)
    recorder = Recorder(tmp_path_factory.mktemp("old"), "bed", tracker.settings)
    for seq in SEQS:
        write(recorder, frames[seq], state=foreign)
    recorder.close()
    return recorder.path


def intima(*arguments):
    return subprocess.run([*INTIMA, *arguments], capture_output=True, text=True, check=True)


def assert_measured_whole(rows):
    assert [int(row["seq"]) for row in rows] == SEQS
    assert float(rows[-1]["imt_mm"]) == pytest.approx(0.7, abs=0.05)


def test_info(recording):
    assert "frames 6" in " ".join(intima("info", recording).stdout.split())


def test_segment(recording):
    done = intima("segment", recording, "--format", "csv")
    assert_measured_whole(rows_of(done.stdout))
    assert done.stderr.count(WARNING) == 1


def test_report(recording, tmp_path):
    done = intima("report", recording, "--output", tmp_path, "--captures", tmp_path)
    assert_measured_whole(rows_of((tmp_path / "frames.csv").read_text()))
    assert done.stderr.count(WARNING) == 1


def test_review_with_a_correction_of_the_first_frame(recording, tmp_path):
    correction = json.dumps({"frame": 0, "action": {"kind": "segment", "centre_mm": 6}}).encode()
    with reviewing(recording, tmp_path) as url:
        assert_measured_whole(rows_of(fetch(f"{url}api/review/frames.csv")[1]))
        assert fetch(f"{url}api/review/action", data=correction)[0] == 200
        assert_measured_whole(rows_of(fetch(f"{url}api/review/frames.csv")[1]))


def test_replay(recording):
    endpoint = free_endpoint()
    with Subscriber(endpoint, rcvtimeo=PATIENCE_S * 1000) as subscriber:
        intima("replay", recording, "--publish", endpoint)
        headers = [subscriber.socket.recv_multipart()[1] for _ in SEQS]
    assert [msgpack.unpackb(header)["seq"] for header in headers] == SEQS
