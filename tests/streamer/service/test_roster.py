from types import SimpleNamespace

import pytest

from intima_adapters.wire import encode_frame, encode_status
from intima_engine import Action, InputError
from intima_streamer.service.roster import Roster
from tests.streamer.service.frames import blank


def origin(port=1):
    return SimpleNamespace(endpoint=f"tcp://127.0.0.1:{port}", connected=True)


@pytest.fixture
def roster():
    return Roster(3, lambda stream: None, lambda stream: None)


@pytest.fixture
def send(roster):
    first = origin()

    def send(seq, now_s=0.0, name="a", source=first):
        message = encode_status(name, seq, "Why.") if isinstance(seq, str) else None
        return roster.sort(source, message or encode_frame(name, "run", blank(seq)), now_s)

    return send


@pytest.mark.parametrize(
    ("events", "at_s", "state"),
    [
        ([(0, 0)], 1.9, "live"),
        ([(0, 0)], 2.1, "disconnected"),
        ([(0, 0), ("frozen", 1)], 600, "frozen"),
        ([("misconfigured", 0)], 600, "misconfigured"),
        ([("frozen", 0), (0, 1)], 1, "live"),
        ([("frozen", 0), ("live", 60)], 61, "live"),
        ([("live", 0), ("live", 1), ("live", 2)], 2.1, "disconnected"),
        ([(5, 0), (5, 3)], 3, "misconfigured"),
    ],
)
def test_the_state_follows_frames_statuses_and_silence(roster, send, events, at_s, state):
    for what, now_s in events:
        send(what, now_s)
    assert roster.streams["a"].condition(at_s)[0] == state
    roster.streams["a"].origin.connected = False
    assert roster.streams["a"].condition(at_s)[0] == "disconnected"


def test_an_absurd_seq_or_an_unannounced_restart_does_not_block_a_stream_for_good(send):
    first = send(2**62)
    arrivals = [send(seq, seq / 19) for seq in range(25)]
    assert not any(arrivals[:19])
    assert all(arrivals[19:])
    assert arrivals[-1].run is not first.run


def test_repeats_are_never_taken_for_a_restart(send):
    send(9)
    assert not any(send(3, now_s) for now_s in range(20))


def test_two_sources_cannot_share_a_name_but_one_can_succeed_the_other(roster, send):
    first, second = send(0), origin(2)
    assert send(1, 1.0, source=second) is None
    assert roster.unattributed.rejected == {"name_taken": 1}
    assert send(2, 3.0, source=second).run is not first.run


def test_endless_names_displace_neither_a_scanner_nor_another_source(roster, send):
    send(0, name="scanner").stream.counts.processed = 1000
    for number in range(100):
        send(0, number, name=f"flood{number}")
    assert len(roster.streams) == 3
    assert "scanner" in roster.streams
    assert send(0, 100, name="other", source=origin(2))
    counts = [roster.unattributed, *(stream.counts for stream in roster.streams.values())]
    assert sum(each.received for each in counts) == 102


def test_a_flood_of_faults_is_a_few_log_lines(roster, caplog):
    for number in range(1000):
        roster.sort(origin(), [b"frame/a/", *[b""] * (3 + number % 5)], 0)
    assert len(caplog.records) == 1
    roster.complaints.tick(float("inf"))
    assert "999 more" in caplog.text


def test_after_a_lost_worker_the_next_frame_gets_the_actions_and_more_time(send):
    arrival = send(0)
    arrival.actions = (Action("automatic"),)
    arrival.stream.note_lost_worker(arrival)
    assert (arrival.stream.take_actions(1), arrival.run.patience) == (arrival.actions, 2)
    arrival.stream.note_result(send(1), "tracking", b"", 1)
    assert arrival.run.patience == 1


def test_old_points_are_not_applied_and_waiting_actions_are_bounded(send):
    stream = send(0).stream
    stream.add_action(Action("points", ((1, 2),)), 0)
    stream.add_action(Action("automatic"), 0)
    assert stream.take_actions(60) == (Action("automatic"),)
    assert "again" in stream.refusal
    for _ in range(16):
        stream.add_action(Action("automatic"), 60)
    with pytest.raises(InputError, match="already waiting"):
        stream.add_action(Action("automatic"), 60)
