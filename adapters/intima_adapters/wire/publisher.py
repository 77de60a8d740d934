"""The socket on which every source publishes its frames."""

import math
import time
import uuid
from pathlib import Path
from typing import Self

import zmq

from intima_adapters.wire.messages import Part, SourceState, encode_frame, encode_status, topic
from intima_adapters.wire.network import Network
from intima_engine import Frame

QUEUE_MESSAGES = 64
LINGER_MS = 2000


class FramePublisher:
    """Binds `endpoint` and publishes any number of streams on it. For one thread at a time.

    Sending never blocks, so an event loop may call it: a subscriber that is `QUEUE_MESSAGES`
    behind loses frames, and sees the gap in `seq`. With `patience_s`, sending first waits that
    long for such a subscriber, and does not wait for it again until it has caught up.
    """

    def __init__(
        self,
        endpoint: str,
        keys: Path | None = None,
        trusted_network: bool = False,
        patience_s: float = 0.0,
    ) -> None:
        self._network = Network(keys, trusted_network)
        try:
            self._socket = self._network.bind(
                zmq.XPUB, endpoint, queue_messages=QUEUE_MESSAGES, linger_ms=LINGER_MS
            )
        except BaseException:
            self._network.close()
            raise
        self._socket.xpub_nodrop = patience_s > 0
        self._socket.sndtimeo = round(patience_s * 1000)
        self.endpoint = self._socket.get_string(zmq.LAST_ENDPOINT)
        """Where it listens, with the port filled in if that was given as `*`."""
        self._subscriptions: set[bytes] = set()
        self.new_run()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Waits up to `LINGER_MS` for the last frames to leave."""
        self._network.close()

    def new_run(self) -> None:
        """Tell subscribers, with the next frame, that the source restarted."""
        self.run = uuid.uuid4().hex[:16]

    def send_frame(self, stream: str, frame: Frame, run: str | None = None) -> None:
        """`frame.data` is sent later, from where it lies: never change it afterwards."""
        self._send(encode_frame(stream, self.run if run is None else run, frame))

    def send_status(self, stream: str, state: SourceState, reason: str | None = None) -> None:
        self._send(encode_status(stream, state, reason))

    def has_subscriber(self, stream: str) -> bool:
        self._read_subscriptions()
        return topic("frame", stream).startswith(tuple(self._subscriptions))

    def wait_for_subscriber(self, stream: str, timeout_s: float = math.inf) -> bool:
        """Block until the stream's frames would reach someone; False if the time ran out."""
        deadline_s = time.monotonic() + timeout_s
        while not self.has_subscriber(stream):
            if (left_s := deadline_s - time.monotonic()) <= 0:
                return False
            self._socket.poll(math.ceil(min(left_s, 60) * 1000))
        return True

    def _send(self, parts: list[Part]) -> None:
        self._read_subscriptions()
        try:
            self._socket.send_multipart(parts, copy=False)
        except zmq.Again:
            self._socket.xpub_nodrop = False
            self._socket.send_multipart(parts, copy=False)
            self._socket.xpub_nodrop = True

    def _read_subscriptions(self) -> None:
        while self._socket.get(zmq.EVENTS) == zmq.POLLIN | zmq.POLLOUT:
            change = self._socket.recv()
            if change.startswith(b"\x01"):
                self._subscriptions.add(change[1:])
            elif change.startswith(b"\x00"):
                self._subscriptions.discard(change[1:])
