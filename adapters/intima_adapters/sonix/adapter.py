"""Republishing PlusServer's frames, and the scanner's state, for as long as it is left to run."""

import asyncio
import logging
from functools import partial
from typing import NoReturn

from intima_adapters.sonix.link import Address, follow
from intima_adapters.sonix.preset import Preset
from intima_adapters.sonix.session import Session
from intima_adapters.wire import FramePublisher, SourceState, require_stream_name

log = logging.getLogger(__name__)

RECONNECT_DELAY_S = 0.25
STATUS_INTERVAL_S = 0.5


class Adapter:
    def __init__(
        self, address: Address, preset: Preset, publisher: FramePublisher, stream: str
    ) -> None:
        self._address, self._preset, self._publisher = address, preset, publisher
        self._stream = require_stream_name(stream)
        self._status: tuple[SourceState, str | None] = (
            "disconnected",
            f"Connecting to PlusServer at {address}.",
        )

    async def run(self) -> None:
        """Runs until it is cancelled."""
        await asyncio.gather(self._stay_connected(), self._repeat_status())

    async def _stay_connected(self) -> NoReturn:
        send_frame = partial(self._publisher.send_frame, self._stream)
        while True:
            # The scanner may have been set up afresh while it was away.
            self._publisher.new_run()
            session = Session(self._preset, send_frame, self._report)
            self._report(*await follow(self._address, session))
            await asyncio.sleep(RECONNECT_DELAY_S)

    async def _repeat_status(self) -> NoReturn:
        """For a subscriber that joins late, and to show that the adapter itself is alive."""
        while True:
            self._publisher.send_status(self._stream, *self._status)
            await asyncio.sleep(STATUS_INTERVAL_S)

    def _report(self, state: SourceState, reason: str | None) -> None:
        if (state, reason) != self._status:
            self._status = (state, reason)
            self._publisher.send_status(self._stream, state, reason)
            level = logging.INFO if state in ("live", "frozen") else logging.WARNING
            log.log(level, "%s is %s%s", self._stream, state, f": {reason}" if reason else "")
