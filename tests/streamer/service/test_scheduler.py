from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.wire import FrameMessage
from intima_engine import Action
from intima_streamer.service import scheduler as limits
from intima_streamer.service.scheduler import Scheduler
from intima_streamer.service.stream import Stream
from tests.streamer.service.frames import blank


class Bench:
    def __init__(self):
        self.dropped = []
        self.scheduler = Scheduler(self.dropped.append)
        self.streams = {}

    def add(self, name, now_s=0.0, status=None, shape=(8, 32)):
        stream = self.streams.setdefault(name, Stream(name, SimpleNamespace(), now_s))
        stream.status = status
        frame = blank(stream.run.newest_seq + 1 if stream.run else 0, shape)
        self.scheduler.add(stream.accept(FrameMessage(name, "run", frame, ()), now_s))

    def drain(self, now_s=0.0):
        order = []
        while arrival := self.scheduler.take(now_s):
            order.append((arrival.stream.name, arrival.message.frame.seq))
            self.scheduler.release(arrival.stream, now_s)
        return order


@pytest.fixture
def bench():
    return Bench()


def test_a_stream_has_one_frame_in_flight(bench):
    bench.add("a")
    bench.add("a")
    assert bench.scheduler.take(0)
    assert bench.scheduler.take(0) is None


def test_a_hiccup_costs_no_frame_and_streams_take_turns(bench):
    for name in "aaabb":
        bench.add(name)
    assert bench.drain(0.05) == [("a", 0), ("b", 0), ("a", 1), ("b", 1), ("a", 2)]


@pytest.mark.parametrize(
    ("frames", "taken_s", "shape"), [(9, 0.0, (8, 32)), (3, 0.2, (8, 32)), (2, 0.0, (512, 8000))]
)
def test_of_a_long_old_or_large_backlog_the_newest_wins(bench, frames, taken_s, shape):
    for _ in range(frames):
        bench.add("a", shape=shape)
    assert bench.drain(taken_s) == [("a", frames - 1)]
    assert len(bench.dropped) == frames - 1


def test_tracking_streams_go_first_but_starve_nobody(bench):
    bench.add("idle for long", 0.0)
    bench.add("idle", 0.15)
    bench.add("tracking", 0.2, "tracking")
    assert [name for name, _ in bench.drain(0.2)] == ["idle for long", "tracking", "idle"]


@pytest.mark.parametrize("workers", [1, 2])
def test_costly_searches_neither_crowd_out_tracking_nor_starve(bench, workers):
    """Ten seconds, in which 16 streams ask for nine times what one worker can do."""
    cost_ms = {f"bed{n}": 2 for n in range(8)} | {f"idle{n}": 30 for n in range(16)}
    busy, served = [], Counter()
    for now_ms in range(10_000):
        for place, name in enumerate(cost_ms):
            if now_ms % 53 == 2 * place:
                bench.add(name, now_ms / 1e3, "tracking" if "bed" in name else "searching")
        for job in [job for job in busy if job[0] <= now_ms]:
            busy.remove(job)
            bench.scheduler.release(job[1], now_ms / 1e3)
        while len(busy) < workers and (arrival := bench.scheduler.take(now_ms / 1e3)):
            busy.append((now_ms + cost_ms[arrival.stream.name], arrival.stream))
            served[arrival.stream.name] += 1
    assert not [each for each in bench.dropped if "bed" in each.stream.name]
    assert min(served[name] for name in cost_ms) >= 10


def crowd(bench, count):
    for name in range(count):
        bench.add(name, status="tracking")
        bench.streams[name].run.step_s = 0.001


def taken_together(bench):
    first = bench.scheduler.take(0)
    return [each.stream.name for each in (first, *bench.scheduler.take_along(first, 2, 0))]


@pytest.mark.parametrize(("streams", "together"), [(1, 1), (2, 1), (6, 3), (40, 8)])
def test_a_worker_takes_its_share_of_a_crowd_in_order(bench, streams, together):
    crowd(bench, streams)
    assert taken_together(bench) == list(range(together))


@pytest.mark.parametrize("odd", ["slow", "action", "large", "lost its worker"])
def test_a_frame_that_may_be_slow_or_fail_goes_alone(bench, odd):
    crowd(bench, 20)
    stream = bench.streams[2]
    if odd == "slow":
        stream.run.step_s = 0.4
    elif odd == "action":
        stream.add_action(Action("automatic"), 0)
    elif odd == "large":
        stream.waiting[0].message = FrameMessage("2", "run", blank(0, (512, 4000)), ())
    else:
        stream.note_lost_worker(stream.waiting[0])
    assert [taken_together(bench), taken_together(bench)] == [[0, 1], [2]]


def test_frames_that_are_put_back_keep_their_turn(bench):
    crowd(bench, 6)
    bench.add(1, status="tracking")
    first = bench.scheduler.take(0)
    bench.scheduler.put_back(bench.scheduler.take_along(first, 2, 0))
    assert bench.drain() == [(1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (1, 1)]


def test_all_waiting_frames_together_are_bounded(bench, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOTAL_BYTES", 3 * blank(0).data.nbytes)
    for name in "abcde":
        bench.add(name)
    assert len(bench.drain()) == 3
    bench.add("e")
    assert bench.drain() == [("e", 1)]


@given(st.lists(st.sampled_from(["a", "b", "c", "take", "release"]), max_size=80))
def test_each_frame_is_taken_or_dropped_once_and_in_order(events):
    bench, taken, flying = Bench(), [], []
    for tick, event in enumerate(events):
        now_s = tick * 0.02
        if event == "take" and (arrival := bench.scheduler.take(now_s)):
            taken.append(arrival)
            flying.append(arrival.stream)
        elif event == "release" and flying:
            bench.scheduler.release(flying.pop(0), now_s)
        elif len(event) == 1:
            bench.add(event, now_s, "tracking" if event == "a" else None)
        assert len(flying) == len(set(flying))
    for stream in flying:
        bench.scheduler.release(stream, 2)
    bench.scheduler.drop_all()
    outcomes = Counter(each.stream.name for each in {*taken, *bench.dropped})
    assert outcomes == Counter(event for event in events if len(event) == 1)
    assert not set(taken) & set(bench.dropped)
    for name in "abc":
        seqs = [each.message.frame.seq for each in taken if each.stream.name == name]
        assert seqs == sorted(seqs)
