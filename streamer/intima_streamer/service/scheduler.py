"""Which frame a free worker gets, and which frames are dropped. No I/O.

A stream has one frame in flight. A short backlog is worked off in order, so that a hiccup costs
nothing; once it is too long or too old, only the newest frame stays. Streams take turns, those
that track a wall first. When many wait, a worker takes several streams' frames at once, since a
step that follows another finds the processor's caches warm.
"""

import math
from collections import deque
from collections.abc import Callable

from intima_streamer.service.stream import Arrival, Stream
from intima_streamer.service.workers.channel import MAX_LETTERS

MAX_WAITING_FRAMES = 8
MAX_WAITING_S = 0.12
MAX_STREAM_BYTES = 8 * 2**20
MAX_TOTAL_BYTES = 512 * 2**20
TRACKING_HEAD_START_S = 0.1
OVERTAKING_SHARE = 0.25
"""Of one worker's time. So a probe put back on the skin gets its turn under any load, and no
number of searching streams can crowd out those that track."""
QUICK_STEP_S = 0.008
SMALL_FRAME_BYTES = 2**21


class Scheduler:
    def __init__(self, on_drop: Callable[[Arrival], None]) -> None:
        self._on_drop = on_drop
        self._tracking: deque[tuple[float, Stream]] = deque()
        self._others: deque[tuple[float, Stream]] = deque()
        self._waiting_bytes = 0
        self._overtaker: tuple[Stream | None, float] = (None, 0.0)
        self._may_overtake_s = -math.inf

    def add(self, arrival: Arrival) -> None:
        stream, size = arrival.stream, arrival.message.frame.data.nbytes
        if not stream.waiting and self._waiting_bytes + size > MAX_TOTAL_BYTES:
            self._on_drop(arrival)
            return
        if not stream.pending:
            self._join_queue(stream, arrival.received_s)
        stream.waiting.append(arrival)
        self._waiting_bytes += size
        if (
            len(stream.waiting) > min(MAX_WAITING_FRAMES, MAX_STREAM_BYTES // size)
            or self._waiting_bytes > MAX_TOTAL_BYTES
        ):
            self._keep_newest(stream)

    def take(self, now_s: float) -> Arrival | None:
        """The next frame to process. Its stream is in flight until `release`."""
        if not (queue := self._next_queue(now_s)):
            return None
        return self._start(queue.popleft()[1], now_s)

    def take_along(self, first: Arrival, workers: int, now_s: float) -> list[Arrival]:
        """Frames to go to the same worker as `first`: its share of the routine ones that wait."""
        along: list[Arrival] = []
        for _ in range(min(len(self._tracking) // workers, MAX_LETTERS - 1)):
            if not all(map(_is_routine, (first, *self._tracking[0][1].waiting))):
                break
            along.append(self._start(self._tracking.popleft()[1], now_s))
        return along

    def put_back(self, along: list[Arrival]) -> None:
        """Undo `take_along`."""
        for arrival in reversed(along):
            arrival.stream.in_flight = False
            arrival.stream.waiting.appendleft(arrival)
            self._waiting_bytes += arrival.message.frame.data.nbytes
            self._tracking.appendleft((arrival.received_s, arrival.stream))

    def release(self, stream: Stream, now_s: float) -> None:
        stream.in_flight = False
        overtaker, began_s = self._overtaker
        if stream is overtaker:
            self._overtaker = (None, 0.0)
            self._may_overtake_s = began_s + (now_s - began_s) / OVERTAKING_SHARE
        if stream.waiting:
            self._join_queue(stream, now_s)

    def drop_all(self) -> None:
        for queue in (self._tracking, self._others):
            while queue:
                _, stream = queue.popleft()
                while stream.waiting:
                    self._on_drop(self._pop(stream))

    def _next_queue(self, now_s: float) -> deque[tuple[float, Stream]]:
        if not (self._tracking and self._others):
            return self._tracking or self._others
        since_s, stream = self._others[0]
        if since_s + TRACKING_HEAD_START_S > self._tracking[0][0] or now_s < self._may_overtake_s:
            return self._tracking
        self._overtaker, self._may_overtake_s = (stream, now_s), math.inf
        return self._others

    def _start(self, stream: Stream, now_s: float) -> Arrival:
        if now_s - stream.waiting[0].received_s > MAX_WAITING_S:
            self._keep_newest(stream)
        stream.in_flight = True
        return self._pop(stream)

    def _join_queue(self, stream: Stream, now_s: float) -> None:
        (self._tracking if stream.status == "tracking" else self._others).append((now_s, stream))

    def _keep_newest(self, stream: Stream) -> None:
        while len(stream.waiting) > 1:
            self._on_drop(self._pop(stream))

    def _pop(self, stream: Stream) -> Arrival:
        arrival = stream.waiting.popleft()
        self._waiting_bytes -= arrival.message.frame.data.nbytes
        return arrival


def _is_routine(arrival: Arrival) -> bool:
    """Whether its step is likely to be quick and to succeed, so that others can wait for it."""
    return (
        arrival.stream.status == "tracking"
        and arrival.run.step_s < QUICK_STEP_S
        and arrival.message.frame.data.nbytes <= SMALL_FRAME_BYTES
        and not arrival.stream.has_actions
    )
