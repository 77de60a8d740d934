"""Logging faults that can recur hundreds of times a second."""

import logging
import time
from collections import Counter
from collections.abc import Hashable

log = logging.getLogger(__name__)

INTERVAL_S = 10.0
LINES_AN_INTERVAL = 30


class Complaints:
    """Logs each kind of fault once an interval, and then how many more there were."""

    def __init__(self) -> None:
        self._began_s = time.monotonic()
        self._counts: Counter[Hashable] = Counter()

    def warn(self, kind: Hashable, text: str) -> None:
        if kind not in self._counts:
            if len(self._counts) < LINES_AN_INTERVAL:
                log.warning("%s", text)
            else:
                kind = None
        self._counts[kind] += 1

    def tick(self, now_s: float) -> None:
        if now_s - self._began_s < INTERVAL_S:
            return
        if unlogged := self._counts.total() - len(self._counts.keys() - {None}):
            log.warning("%d more such faults in %.0f s; /metrics counts them", unlogged, INTERVAL_S)
        self._began_s = now_s
        self._counts.clear()
