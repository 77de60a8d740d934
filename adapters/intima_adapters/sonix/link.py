"""One TCP connection to PlusServer, from dialling until it is found dead."""

import asyncio
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from intima_adapters.failures import cause_of
from intima_adapters.sonix.igtl import DEFAULT_PORT, FramingError, Parser
from intima_adapters.sonix.session import Session
from intima_adapters.wire import SourceState
from intima_engine import InputError

SILENCE_S = 2.0
MESSAGE_DEADLINE_S = 10.0
"""Keep-alives could trickle for hours into a body whose size was damaged."""
TICK_S = 0.1

Ending = tuple[SourceState, str]


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int = DEFAULT_PORT

    @classmethod
    def parse(cls, text: str) -> "Address":
        """From `HOST`, `HOST:PORT` or `[IPV6]:PORT`."""
        problem = f"the scanner's address is {text!r}; write HOST or HOST:PORT, as 192.0.2.7:18944"
        try:
            parts = urlsplit(f"//{text.strip().removeprefix('tcp://')}")
            host, port = parts.hostname or "", parts.port
            host.encode("idna")
        except ValueError as error:
            raise InputError(problem) from error
        if not host or port == 0 or parts.path.strip("/"):
            raise InputError(problem)
        return cls(host, port or DEFAULT_PORT)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def follow(address: Address, session: Session) -> Ending:
    """Feed `session` for as long as the connection lives, and say how it ended."""
    link = _Link(address, session)
    try:
        async with asyncio.timeout(SILENCE_S):
            transport, _ = await asyncio.get_running_loop().create_connection(
                lambda: link, address.host, address.port
            )
    except OSError as error:
        return "disconnected", (
            f"Cannot reach PlusServer at {address} ({cause_of(error) or 'no answer'}): start it, "
            "and check the address, the cable and the scanner's firewall."
        )
    try:
        return await link.watch()
    finally:
        transport.abort()


class _Link(asyncio.BufferedProtocol):
    def __init__(self, address: Address, session: Session) -> None:
        self._address, self._session, self._parser = address, session, Parser()
        self._ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._ticks_since_byte = self._ticks_since_message = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._parser.space()

    def buffer_updated(self, nbytes: int) -> None:
        self._ticks_since_byte = 0
        try:
            if message := self._parser.advance(nbytes):
                self._ticks_since_message = 0
                self._session.receive(message, time.monotonic())
        except FramingError as error:
            self._lose_framing(error)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end("disconnected", f"PlusServer at {self._address} closed the connection.")

    async def watch(self) -> Ending:
        """Count silence in ticks, not by the clock: a pause of this process is not the link's."""
        while not (await asyncio.wait([self._ending], timeout=TICK_S))[0]:
            if self._ticks_since_message:
                self._session.release()
            if self._ticks_since_byte * TICK_S >= SILENCE_S:
                self._end(
                    "disconnected",
                    f"PlusServer at {self._address} has been silent for {SILENCE_S:g} s: check "
                    "the cable, and that PlusServer runs with an IMAGE in its configuration.",
                )
            elif self._ticks_since_message * TICK_S >= MESSAGE_DEADLINE_S:
                self._end("disconnected", f"A message from {self._address} never came to its end.")
            self._ticks_since_byte += 1
            self._ticks_since_message += 1
        self._session.release()
        return self._ending.result()

    def _lose_framing(self, error: FramingError) -> None:
        if self._session.seen.messages:
            self._end("disconnected", f"The stream from {self._address} broke up: {error}.")
        else:
            self._end("misconfigured", f"{self._address} is not PlusServer: {error}.")

    def _end(self, state: SourceState, reason: str) -> None:
        if not self._ending.done():
            self._ending.set_result((state, reason))
            self._transport.abort()
