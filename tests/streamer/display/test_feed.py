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
from intima_streamer.service.core import Processed

FRAME = Frame.of(np.zeros((8, 32), np.uint8), "bmode", 0.1, 0.1)


def processed(seq, run="first"):
    result = result_map(Result(seq, seq / 19, "searching"), "bed", run, 0, {})
    frame = replace(FRAME, seq=seq, time_s=seq / 19)
    return Processed("bed", run, frame, msgspec.msgpack.encode(result))


@pytest.fixture
def feed():
    with ThreadPoolExecutor(1) as painter:
        yield feeds.Feed(painter, on_tracking=lambda: None)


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


async def test_a_new_run_begins_a_new_trace(feed):
    for each in (processed(0), processed(1), processed(2, run="second")):
        feed.receive(each)
    assert (await feed.picture_after(None, 9)).snapshot.trace.time_s == [2 / 19]


async def test_an_old_picture_or_the_last_patients_cannot_be_captured(feed, monkeypatch):
    feed.receive(processed(0))
    picture = await feed.picture_after(None, 9)
    monkeypatch.setattr(feeds, "CAPTURABLE_S", 0)
    assert feed.capturable(picture.id) is None
    monkeypatch.setattr(feeds, "CAPTURABLE_S", 999)
    assert feed.capturable(picture.id) is picture
    feed.forget()
    assert feed.capturable(picture.id) is None
