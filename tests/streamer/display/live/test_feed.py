import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from intima_adapters.wire import result_map
from intima_engine import Frame, Result
from intima_streamer.display import views
from intima_streamer.display.live import feed as feeds
from intima_streamer.display.live import stillness, viewers
from intima_streamer.service.core import Processed

FRAME = Frame.of(np.zeros((8, 32), np.uint8), "bmode", 0.1, 0.1)


def processed(seq, run="first", frame=FRAME, status="searching"):
    result = result_map(Result(seq, seq / 19, status), "bed", run, 0, {})
    frame = replace(frame, seq=seq, time_s=seq / 19)
    return Processed("bed", run, frame, msgspec.msgpack.encode(result))


@pytest.fixture
def feed():
    with ThreadPoolExecutor(1) as painter:
        yield feeds.Feed(painter, on_scanning=lambda: None)


async def test_one_picture_is_made_when_asked_for_off_the_loop_and_shared(feed, monkeypatch):
    painted, paint = [], views.grey_picture

    def noting(frame, rows):
        painted.append((frame.seq, threading.current_thread() is threading.main_thread()))
        return paint(frame, rows)

    monkeypatch.setattr(views, "grey_picture", noting)
    for seq in range(1000):
        feed.receive(processed(seq))
    assert painted == []
    first, second = await asyncio.gather(feed.picture_after(None, 9), feed.picture_after(None, 9))
    assert painted == [(999, False)]
    assert first is second
    assert len(first.snapshot.trace.time_s) in (8 * 19, 8 * 19 + 1)
    assert await feed.picture_after(first, 0.01) is None


@pytest.mark.parametrize(
    "news", [{"run": "second"}, {"frame": Frame.of(FRAME.data, "bmode", 0.1, 0.2)}]
)
async def test_a_new_run_or_geometry_begins_a_new_trace(feed, news):
    for each in (processed(0), processed(1), processed(2, **news)):
        feed.receive(each)
    assert (await feed.picture_after(None, 9)).snapshot.trace.time_s == [2 / 19]


def test_a_picture_is_still_when_only_its_rim_has_changed_for_a_second():
    watch, data = stillness.Stillness(), np.zeros((64, 32), np.uint8)

    def see(now_s):
        watch.see(Frame.of(data.copy(), "bmode", 0.1, 0.1), now_s)
        return watch.is_still, watch.is_left_over

    assert [see(10.0), see(10.9)] == [(False, False)] * 2
    data[0, 0] = 1
    assert see(11.0) == (True, False)
    watch.disown()
    assert see(11.1) == (True, True)
    data[32, 20] = 1
    assert see(11.2) == (False, False)


def test_a_still_wall_does_not_count_as_scanning(monkeypatch):
    scanning = []
    feed = feeds.Feed(None, on_scanning=lambda: scanning.append(True))
    feed.receive(processed(0, status="tracking"))
    monkeypatch.setattr(stillness, "STILL_AFTER_S", 0)
    feed.receive(processed(1, status="tracking"))
    assert scanning == [True]


def test_an_overview_tile_drops_a_result_that_has_grown_old(feed, monkeypatch):
    status = dict.fromkeys(("reason", "recording", "recording_failure", "refusal", "latency_ms"))
    status |= {"stream": "bed", "state": "live", "dropped": 0, "rate_hz": 19}
    assert viewers._tile(status, feed)["state"] == "waiting"
    feed.receive(processed(0))
    for live_for_s, state in ((999, "searching"), (-1, "stale")):
        monkeypatch.setattr(viewers, "TILE_LIVE_FOR_S", live_for_s)
        assert viewers._tile(status, feed)["state"] == state


async def test_an_old_picture_or_the_last_patients_cannot_be_captured(feed, monkeypatch):
    feed.receive(processed(0))
    picture = await feed.picture_after(None, 9)
    monkeypatch.setattr(feeds, "CAPTURABLE_S", 0)
    assert feed.capturable(picture.id) is None
    monkeypatch.setattr(feeds, "CAPTURABLE_S", 999)
    assert feed.capturable(picture.id) is picture
    feed.forget()
    assert feed.capturable(picture.id) is None
