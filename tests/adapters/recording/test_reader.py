import contextlib
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer

from intima_adapters.analysis import analyse
from intima_adapters.readers import Cue, open_sequence
from intima_adapters.recording import recorder
from intima_engine import Action, InputError, Settings
from tests.adapters.recording.exams import assert_same_frames, frame_at, record

VERSION_1 = Path(__file__).with_name("version-1.mcap")
"""Written by Intima 0.1.0 with a state that no engine takes. Never write it again."""
FRAMES = [frame_at(seq) for seq in (40, 41, 42, 45)]
ACTIONS = (
    Action("points", ((0.25, 1.75), (0.5, 1.875))),
    Action("outline", ((0.0, 1.6), (1.0, 1.6)), ((0.0, 2.0), (1.0, 2.0))),
    Action("segment", centre_mm=0.5),
    Action("automatic"),
)


def test_a_version_1_recording_opens_whole(caplog):
    with open_sequence(VERSION_1) as sequence:
        assert_same_frames(sequence, FRAMES)
        assert sequence.settings == Settings(mixture="exponential", seed=7)
        assert sequence.cue(1) == Cue("bed-1", "run é", 2, ACTIONS)
        assert sequence.cue(3) == Cue("bed-1", "run é", 4)
        results = [sequence.live_result(index) for index in range(4)]
        assert [result and result["seq"] for result in results] == [40, 41, None, 45]
        assert sequence.frame_rate_hz == pytest.approx(19, abs=0.001)
    assert caplog.text == ""


def test_a_state_that_the_engine_refuses_costs_no_frame(caplog):
    with open_sequence(VERSION_1) as sequence:
        assert [item.result.seq for item in analyse(sequence)] == [40, 41, 42, 45]
        assert sequence.cue(0).state == b""
    assert caplog.text.count("the wall is searched for afresh") == 1


def test_a_cut_at_any_byte_leaves_every_whole_frame(tmp_path, caplog):
    whole, path = VERSION_1.read_bytes(), tmp_path / "cut.mcap"
    ends = [whole.index(frame.data.tobytes()) + frame.data.nbytes for frame in FRAMES]
    for size in {*range(1, len(whole), 11), *ends, *(end - 1 for end in ends)}:
        path.write_bytes(whole[:size])
        caplog.clear()
        if size < ends[0]:
            with pytest.raises(InputError, match=r"not a recording|before its first whole frame"):
                open_sequence(path)
            continue
        with open_sequence(path) as sequence:
            assert_same_frames(sequence, FRAMES[: sum(end <= size for end in ends)])
        assert "cut off" in caplog.text or size > ends[-1]


def test_a_tail_of_zeros_left_by_a_power_cut_gives_no_false_frame(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "zeros.mcap"
    path.write_bytes(whole[: whole.index(FRAMES[2].data.tobytes()) + 100] + bytes(10**6))
    with open_sequence(path) as sequence:
        assert_same_frames(sequence, FRAMES[:2])


def test_damaged_samples_are_refused_and_the_other_frames_stay(tmp_path):
    data, path = bytearray(VERSION_1.read_bytes()), tmp_path / "Damaged É.MCAP"
    data[data.index(FRAMES[1].data.tobytes()) + 9] ^= 1
    path.write_bytes(data)
    with open_sequence(path) as sequence:
        with pytest.raises(InputError, match="frame 1: its samples are damaged"):
            sequence[1]
        assert_same_frames([sequence[-1], sequence[0]], [FRAMES[-1], FRAMES[0]])


@given(st.lists(st.tuples(st.integers(0, 3500), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_true_samples_or_bad_input(tmp_path_factory, changes):
    data, path = bytearray(VERSION_1.read_bytes()), tmp_path_factory.getbasetemp() / "changed.mcap"
    for position, value in changes:
        data[position % len(data)] = value
    path.write_bytes(data)
    with contextlib.suppress(InputError), open_sequence(path) as sequence:
        for index, frame in enumerate(sequence):
            assert frame.data.tobytes() in [true.data.tobytes() for true in FRAMES]
            assert sequence.cue(index).stream
            sequence.live_result(index)


def test_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "VERSION", 2)
    (path,) = record(tmp_path, FRAMES)
    with pytest.raises(InputError, match="version 2 and this Intima reads 1; upgrade"):
        open_sequence(path)


@pytest.mark.parametrize(("profile", "cause"), [("ros2", "not a recording"), ("intima", "rewrit")])
def test_another_program_s_mcap_is_refused(tmp_path, profile, cause):
    other = Writer(str(path := tmp_path / "other.mcap"))
    other.start(profile)
    other.add_message(other.register_channel("imu", "json", 0), 0, b"{}", 0)
    other.finish()
    with pytest.raises(InputError, match=cause):
        open_sequence(path)


def test_only_the_frame_that_is_asked_for_is_loaded(tmp_path):
    (path,) = record(tmp_path, [frame_at(seq, 128, 2000) for seq in range(30)])
    open_sequence(path).close()
    tracemalloc.start()
    with open_sequence(path) as sequence:
        assert [sequence[index].seq for index in (29, 3, 17)] == [29, 3, 17]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2 * 128 * 2000 * 2
