"""A stand-in for PlusServer, written from its source and never compared with a running one.

Like Plus, it sends from the moment of connection, answers GET_STATUS, moves a client to header
version 2 once that client uses it, sends a keep-alive after 0.25 s without a frame, drops a client
that stops reading, and refuses frames of a new size until it is restarted. Unlike Plus, it listens
on loopback only, and can be made to fail.
"""

import asyncio
import contextlib
import random
import time
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

from numpy.typing import NDArray

from intima_adapters.failures import cause_of
from intima_adapters.sonix import igtl
from intima_adapters.sonix.igtl import Message
from intima_adapters.sonix.session import DEPTH_FIELD
from intima_engine import InputError

HOST = "127.0.0.1"
IMAGE_NAME = "Image_Reference"
KEEP_ALIVE_S = 0.25
SEND_TIMEOUT_S = 5.0
STATUS_OK = Message("STATUS", content=igtl.STATUS_OK_CONTENT)


@dataclass(slots=True, eq=False)
class _Client:
    writer: asyncio.StreamWriter
    header_version: int


class StandIn:
    """Serves what `send_frame` is given. Use it with `async with`; port 0 takes a free one."""

    def __init__(self, port: int, header_version: int = 1) -> None:
        self.port = port
        self.splitting = False
        """Send each message in pieces, with a pause inside its header."""
        self.frozen = False
        """Send keep-alives in place of frames."""
        self.stalled = False
        """Send nothing at all, and leave the connections open."""
        self.sending_images = True
        """False is a configuration without `ImageNames`."""
        self._header_version = header_version
        self._clients: dict[_Client, asyncio.Task[Any] | None] = {}
        self._sending = asyncio.Lock()
        self._random = random.Random(0)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def client_count(self) -> int:
        return len(self._clients)

    async def start(self) -> None:
        try:
            self._server = await asyncio.start_server(self._serve, HOST, self.port)
        except OSError as error:
            raise InputError(
                f"cannot listen on port {self.port}: {cause_of(error)}; choose another --port"
            ) from error
        self.port = self._server.sockets[0].getsockname()[1]
        self._shape: tuple[int, ...] | None = None
        self._sent_s = time.monotonic()
        self._keeping_alive = asyncio.create_task(self._keep_alive())

    async def stop(self) -> None:
        self._server.close()
        self._keeping_alive.cancel()
        for client in self._clients:
            client.writer.transport.abort()
        await asyncio.wait([self._keeping_alive, *filter(None, self._clients.values())])

    async def send_frame(
        self, data: NDArray[Any], depth_mm: float | None = None, *, damaged: bool = False
    ) -> None:
        """The IMAGE and then, if it is given, the depth. `damaged` spoils the IMAGE's checksum."""
        self._shape = self._shape or data.shape
        if self.frozen or data.shape != self._shape:
            return
        now_s = time.time()
        fields = {DEPTH_FIELD: f"{depth_mm:g}"} if depth_mm else {}
        if self.sending_images:
            metadata = {"Timestamp": f"{now_s:.6f}", **fields}
            image = Message("IMAGE", IMAGE_NAME, now_s, igtl.image_content(data), metadata)
            await self._send_to_all(image, damaged)
        for name, text in fields.items():
            await self._send_to_all(Message("STRING", name, now_s, igtl.string_content(text)))
        self._sent_s = time.monotonic()

    async def _keep_alive(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._sent_s + KEEP_ALIVE_S - time.monotonic())
            if time.monotonic() - self._sent_s >= KEEP_ALIVE_S:
                self._sent_s = time.monotonic()
                for client in list(self._clients):
                    await self._send(client, igtl.encode(STATUS_OK))

    async def _send_to_all(self, message: Message, damaged: bool = False) -> None:
        for client in list(self._clients):
            packed = igtl.encode(replace(message, version=client.header_version))
            await self._send(client, packed[:-1] + bytes([packed[-1] ^ 1]) if damaged else packed)

    async def _send(self, client: _Client, packed: bytes) -> None:
        async with self._sending:
            if self.stalled:
                return
            try:
                async with asyncio.timeout(SEND_TIMEOUT_S):
                    await self._write(client.writer, memoryview(packed))
            except OSError:
                client.writer.transport.abort()

    async def _write(self, writer: asyncio.StreamWriter, packed: memoryview) -> None:
        if self.splitting:
            for longest in (igtl.HEADER.size, len(packed) - igtl.HEADER.size):
                cut = self._random.randrange(1, longest)
                writer.write(packed[:cut])
                packed = packed[cut:]
                await writer.drain()
                await asyncio.sleep(0.005)
        writer.write(packed)
        await writer.drain()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client, parser = _Client(writer, self._header_version), igtl.Parser()
        self._clients[client] = asyncio.current_task()
        with contextlib.suppress(OSError, igtl.FramingError):
            while data := await reader.read(len(space := parser.space())):
                space[: len(data)] = data
                if isinstance(request := parser.advance(len(data)), Message):
                    client.header_version = max(client.header_version, request.version)
                    if request.type == "GET_STATUS":
                        answer = replace(STATUS_OK, version=client.header_version)
                        await self._send(client, igtl.encode(answer))
        writer.transport.abort()
        del self._clients[client]
