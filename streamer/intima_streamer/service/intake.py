"""Staying subscribed to one source, and reading its messages from the event loop."""

import asyncio
import functools
import logging
import operator
from collections.abc import Callable
from typing import cast

import zmq
from zmq.utils.monitor import parse_monitor_message

from intima_adapters.wire.messages import MAX_SAMPLE_BYTES
from intima_adapters.wire.network import Network, Socket

log = logging.getLogger(__name__)

QUEUE_MESSAGES = 16
BATCH_MESSAGES = 8
MAX_KEPT_PARTS = 16
SILENCE_S = 5.0
RETRY_NOTICE_S = 0.2
HANDSHAKE_TIMEOUT_MS = 3000

# Plain integers: arithmetic on pyzmq's enums costs as much as a receive.
_EVENTS, _POLLIN = int(zmq.EVENTS), int(zmq.POLLIN)
_HANDSHAKE_FAILURES = (
    zmq.Event.HANDSHAKE_FAILED_AUTH,
    zmq.Event.HANDSHAKE_FAILED_PROTOCOL,
    zmq.Event.HANDSHAKE_FAILED_NO_DETAIL,
)
_WATCHED_EVENTS = functools.reduce(
    operator.or_,
    _HANDSHAKE_FAILURES,
    zmq.Event.HANDSHAKE_SUCCEEDED | zmq.Event.DISCONNECTED | zmq.Event.CONNECT_RETRIED,
)
NOT_CONNECTED = "Nothing is publishing there. Start the source, and check the network."
REFUSED = "The handshake failed. Both ends need keys from one `intima keys`, or neither has any."


class Reader:
    """Calls `on_message` with the parts of each message on a socket, uncopied."""

    def __init__(self, socket: Socket, on_message: Callable[[list[memoryview]], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._socket = socket
        self._on_message = on_message
        self._again = self._loop.call_soon(self.read)
        self._loop.add_reader(socket.fileno(), self.read)

    def read(self) -> None:
        """ZeroMQ's descriptor fires on change only, so read all that waits, a batch a turn."""
        for _ in range(BATCH_MESSAGES):
            if self._socket.closed or not cast(int, self._socket.get(_EVENTS)) & _POLLIN:
                return
            try:
                self._on_message(self._receive())
            except Exception:
                log.exception("A fault while handling a message; carrying on")
        self._again.cancel()
        self._again = self._loop.call_soon(self.read)

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()

    def _receive(self) -> list[memoryview]:
        parts: list[memoryview] = []
        while True:
            part = self._socket.recv(copy=False)
            if len(parts) < MAX_KEPT_PARTS:
                parts.append(memoryview(cast(bytes, part)))
            if not part.more:
                return parts


class Link:
    """One SUB socket, and what libzmq reports of its connection."""

    def __init__(self, source: "Source", network: Network) -> None:
        self.connected = False
        self.refused = False
        self._source = source
        self._was_connected = False
        self._retry_due: asyncio.TimerHandle | None = None
        self._socket = network.subscriber(
            source.endpoint, queue_messages=QUEUE_MESSAGES, max_part_bytes=MAX_SAMPLE_BYTES
        )
        self._socket.connect_timeout = self._socket.handshake_ivl = HANDSHAKE_TIMEOUT_MS
        self._events = Reader(self._socket.get_monitor_socket(_WATCHED_EVENTS), self._on_event)
        self._messages = Reader(self._socket, functools.partial(source.heard, self))
        self._socket.connect(source.endpoint)

    def close(self) -> None:
        self._cancel_retry_due()
        self._socket.disable_monitor()
        self._events.close()
        self._messages.close()

    def _on_event(self, parts: list[memoryview]) -> None:
        event = parse_monitor_message([bytes(part) for part in parts])["event"]
        self._cancel_retry_due()
        if event == zmq.Event.CONNECT_RETRIED:
            return
        if event == zmq.Event.DISCONNECTED:
            self._was_connected, self.connected = self.connected, False
            self._retry_due = asyncio.get_running_loop().call_later(RETRY_NOTICE_S, self._gave_up)
        else:
            self.connected = event == zmq.Event.HANDSHAKE_SUCCEEDED
            self.refused = not self.connected
        self._source.link_changed(self)

    def _gave_up(self) -> None:
        """libzmq never reconnects after a failed handshake or a part over the size limit."""
        self._events.read()
        if self._retry_due:
            self._source.replace(self, oversize=self._was_connected)

    def _cancel_retry_due(self) -> None:
        if self._retry_due:
            self._retry_due.cancel()
            self._retry_due = None


class Source:
    """One endpoint that publishes frames."""

    def __init__(
        self,
        endpoint: str,
        network: Network,
        on_message: Callable[["Source", list[memoryview]], None],
        on_oversize: Callable[["Source"], None],
    ) -> None:
        self.endpoint = endpoint
        self.connected = False
        self.problem: str | None = NOT_CONNECTED
        self._network = network
        self._on_message, self._on_oversize = on_message, on_oversize
        self._links: list[Link] = []
        self._silent_s = 0.0

    def open(self) -> None:
        self._links.append(Link(self, self._network))

    def close(self) -> None:
        while self._links:
            self._links.pop().close()

    def tick(self, elapsed_s: float) -> None:
        """Silence may be a pause or a dead link, so connect again but keep listening meanwhile."""
        self._silent_s += elapsed_s
        if self._silent_s >= SILENCE_S and self._links[-1].connected:
            self._silent_s = 0.0
            if len(self._links) > 1:
                self._links.pop(0).close()
            self.open()

    def heard(self, link: Link, parts: list[memoryview]) -> None:
        self._silent_s = 0.0
        if len(self._links) > 1:
            self._links.remove(link)
            self.close()
            self._links = [link]
        self._on_message(self, parts)

    def replace(self, link: Link, oversize: bool) -> None:
        self._links.remove(link)
        link.close()
        if not self._links:
            self.open()
            if oversize:
                self._on_oversize(self)

    def link_changed(self, link: Link) -> None:
        if any(each.connected for each in self._links):
            if not self.connected:
                log.info("Connected to %s", self.endpoint)
                self.connected, self.problem, self._silent_s = True, None, 0.0
        elif self.connected:
            log.warning("Lost the connection to %s; reconnecting", self.endpoint)
            self.connected, self.problem = False, NOT_CONNECTED
        elif link.refused and self.problem != REFUSED:
            log.warning("%s: %s", self.endpoint, REFUSED)
            self.problem = REFUSED
