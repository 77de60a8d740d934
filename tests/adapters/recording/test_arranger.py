from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.recording import arranger
from intima_adapters.recording.arranger import Arranger, Entry
from tests.adapters.recording.exams import frame_at

FRAME_BYTES = frame_at(0).data.nbytes


def test_dropped_frames_do_not_wait_while_the_workers_are_away():
    emitted = []
    stream = Arranger(10**6, emitted.append)
    stream.add_analysed(Entry(frame_at(0), "run", result=b"r"), bytes)
    for seq, expected in [(2, 1), (3, 1), (1, 4), (4, 5)]:
        stream.add_dropped(Entry(frame_at(seq), "run"))
        assert [entry.frame.seq for entry in emitted] == list(range(expected))


def test_what_is_held_is_bounded_and_costs_no_state(monkeypatch):
    monkeypatch.setattr(arranger, "MAX_HELD_BYTES", 3 * FRAME_BYTES)
    emitted = []
    stream = Arranger(10**6, emitted.append)
    for seq in range(4):
        stream.add_dropped(Entry(frame_at(seq), "run"))
    assert [entry.start_state for entry in emitted] == [b"", None, None, None]
    stream.add_analysed(Entry(frame_at(4), "run", result=b"r"), lambda: b"state")
    assert emitted[-1].start_state == b"state"


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 12), st.booleans()), max_size=30),
    st.integers(1, 8),
)
def test_in_any_order_each_frame_is_kept_once_and_each_file_can_be_replayed(events, per_file):
    emitted, added, step = [], [], 0
    stream = Arranger(per_file * (FRAME_BYTES + 10), emitted.append)
    for run, seq, analysed in events:
        state = f"before {step}".encode()
        added.append(Entry(frame_at(seq), run, result=state if analysed else None))
        if analysed:
            stream.add_analysed(added[-1], lambda state=state: state)
            step += 1
        else:
            stream.add_dropped(added[-1])
    stream.flush()
    assert sorted(map(id, emitted)) == sorted(map(id, added))
    previous = untaken_state = None
    for entry in emitted:
        if entry.start_state is None:
            assert entry.follows(previous)
        else:
            untaken_state = entry.start_state
        if entry.result:
            assert untaken_state in (None, entry.result), "a file's first step has its own state"
            untaken_state = None
        previous = entry
