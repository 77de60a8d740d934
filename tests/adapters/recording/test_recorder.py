import logging
import signal
import stat
import subprocess
import sys
import threading
import time

import msgpack
import pytest
from mcap.reader import make_reader

from intima_adapters.readers import open_sequence
from intima_adapters.recording import Recorder, prepare_folder, writer
from intima_adapters.recording import recorder as recorder_module
from intima_engine import InputError, Settings
from tests.adapters.recording.exams import assert_same_frames, frame_at, record, write
from tests.needs import PROJECT


def contents(folder, describe=lambda sequence, index: sequence[index].seq):
    found = []
    for path in sorted(folder.glob("*.mcap")):
        with open_sequence(path) as sequence:
            found.append([describe(sequence, index) for index in range(len(sequence))])
    return found


def seq_and_analysed(sequence, index):
    return sequence[index].seq, sequence.live_result(index) is not None


@pytest.mark.parametrize("dtype", ["<i2", "<f4", "<c8", "|u1"])
def test_frames_come_back_exactly(tmp_path, dtype):
    frames = [frame_at(seq, dtype=dtype) for seq in (4, 5, 2**40)]
    (path,) = record(tmp_path, frames)
    with open_sequence(path) as sequence:
        assert_same_frames(sequence, frames)


def test_the_mcap_library_and_msgpack_alone_read_a_recording(tmp_path):
    (path,) = record(tmp_path, [frame_at(7)])
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_summary().statistics.message_count == 5
        data = {channel.topic: message.data for _, channel, message in reader.iter_messages()}
    assert msgpack.unpackb(data["start"])["geometry"]["lines"] == 8
    assert msgpack.unpackb(data["frame"])["seq"] == msgpack.unpackb(data["result"])["seq"] == 7
    assert data["samples"] == frame_at(7).data.tobytes()


def test_only_the_owner_can_read_what_is_recorded(tmp_path):
    (path,) = record(tmp_path / "new", [frame_at(0)])
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]


def test_recordings_begun_in_the_same_second_leave_each_other_alone(tmp_path, monkeypatch):
    instant = time.gmtime()
    monkeypatch.setattr(writer.time, "gmtime", lambda: instant)
    for seq in range(3):
        record(tmp_path, [frame_at(seq)])
    assert contents(tmp_path) == [[0], [1], [2]]


def test_rotation_loses_no_frame_and_keeps_to_the_size(tmp_path):
    paths = record(tmp_path, [frame_at(seq, 64, 500) for seq in range(10)], rotate_bytes=200_000)
    assert contents(tmp_path) == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9]]
    assert max(path.stat().st_size for path in paths) <= 200_000


def test_a_new_run_shape_or_state_begins_a_new_file(tmp_path):
    recorder = Recorder(tmp_path, "bed", Settings())
    for frame, run in [(frame_at(0), "a"), (frame_at(1), "b"), (frame_at(2, lines=9), "b")]:
        write(recorder, frame, run)
    recorder.split()
    write(recorder, frame_at(3, lines=9), "b")
    write(recorder, frame_at(4, lines=9), "b")
    recorder.close()
    assert contents(tmp_path) == [[0], [1], [2], [3, 4]]


def test_frames_dropped_while_another_was_analysed_are_kept_in_order(tmp_path):
    recorder = Recorder(tmp_path, "bed", Settings())
    for analysed, dropped in [(0, [1, 2]), (3, [4]), (6, [7, 5])]:
        for seq in dropped:
            recorder.skip(frame_at(seq), "run")
        write(recorder, frame_at(analysed))
    recorder.close()
    assert contents(tmp_path, seq_and_analysed) == [[(seq, seq % 3 == 0) for seq in range(8)]]


def test_frames_dropped_around_a_restart_go_to_their_own_run(tmp_path):
    recorder = Recorder(tmp_path, "bed", Settings())
    write(recorder, frame_at(10), "old")
    recorder.skip(frame_at(12), "old")
    recorder.skip(frame_at(0), "new")
    write(recorder, frame_at(11), "old")
    write(recorder, frame_at(1), "new")
    recorder.close()
    assert contents(tmp_path) == [[10, 11, 12], [0, 1]]


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BACKLOG_BYTES", 20_000), ("MAX_BACKLOG_S", 0.05)]
)
def test_a_slow_disk_stops_the_recording_and_never_its_caller(
    tmp_path, monkeypatch, caplog, limit, value
):
    disk_is_back, add = threading.Event(), writer.FileWriter.add
    monkeypatch.setattr(writer.FileWriter, "add", lambda *args: disk_is_back.wait() and add(*args))
    monkeypatch.setattr(recorder_module, limit, value)
    recorder, offered = Recorder(tmp_path, "bed", Settings()), 0
    while recorder.failure is None:
        write(recorder, frame_at(offered))
        offered += 1
        time.sleep(0.001)
    write(recorder, frame_at(offered))
    disk_is_back.set()
    recorder.close(timeout_s=30)
    errors = [entry.message for entry in caplog.records if entry.levelno == logging.ERROR]
    assert errors == [f"RECORDING STOPPED for bed: {recorder.failure}"]
    assert "too slow" in recorder.failure
    assert contents(tmp_path) == [list(range(offered - 1))], "all that it took is written"


def test_a_disk_that_hangs_does_not_hold_up_the_end(tmp_path, monkeypatch):
    disk_is_back = threading.Event()
    monkeypatch.setattr(writer.os, "fsync", lambda _: disk_is_back.wait())
    recorder = Recorder(tmp_path, "bed", Settings())
    write(recorder, frame_at(0))
    recorder.close(timeout_s=0.2)
    disk_is_back.set()
    recorder.close(timeout_s=30)
    assert "did not take the last frames" in recorder.failure
    assert contents(tmp_path) == [[0]]


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (blocked := tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"cannot record into .*file/exams: Not a directory"):
        prepare_folder(blocked / "exams")
    recorder = Recorder(blocked / "exams", "bed", Settings())
    write(recorder, frame_at(0))
    recorder.close()
    assert recorder.failure.startswith("cannot record into")


CHILD = """
import itertools, pathlib, resource, sys, time
from tests.adapters.recording.exams import Recorder, Settings, frame_at, write
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
recorder = Recorder(pathlib.Path(sys.argv[1]), "bed", Settings())
for seq in itertools.takewhile(lambda _: not recorder.failure, itertools.count()):
    write(recorder, frame_at(seq, 64, 500))
    print(time.time(), flush=True)
    time.sleep(0.01)
recorder.close()
"""


def recording_child(folder, disk_bytes):
    command = [sys.executable, "-W", "error", "-c", CHILD, folder, str(disk_bytes)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=PROJECT, text=True, **pipes)


def test_after_kill_9_everything_older_than_a_second_opens(tmp_path, caplog):
    with recording_child(tmp_path, 2**40) as child:
        given_s = [float(child.stdout.readline())]
        while given_s[-1] < given_s[0] + 1.3:
            given_s.append(float(child.stdout.readline()))
        child.send_signal(signal.SIGKILL)
    (found,) = contents(tmp_path)
    assert found == list(range(len(found)))
    assert len(found) >= sum(time_s < given_s[-1] - 1 for time_s in given_s) > 0
    assert "unfinished" in caplog.text


def test_a_full_disk_stops_the_recording_loudly_and_keeps_its_whole_frames(tmp_path):
    with recording_child(tmp_path, 350_000) as child:
        _, errors = child.communicate()
    assert (child.returncode, errors.count("\n")) == (0, 1)
    assert "RECORDING STOPPED for bed: cannot write to the disk" in errors
    assert contents(tmp_path) == [[0, 1, 2, 3, 4]]
