"""The adapter between the stand-in PlusServer and a subscriber, over real sockets."""

import asyncio
import contextlib
import itertools
import time

import numpy as np
import pytest
import zmq
import zmq.asyncio

from intima_adapters.sonix import igtl, link, standin
from intima_adapters.sonix.adapter import Adapter
from intima_adapters.sonix.checking import check
from intima_adapters.sonix.link import Address
from intima_adapters.sonix.preset import Preset
from intima_adapters.sonix.rehearsal import failing, rehearse, scanner_samples
from intima_adapters.sonix.standin import HOST, StandIn
from intima_adapters.wire import FramePublisher, decode_frame, decode_status
from intima_engine import Frame
from tests.adapters.sonix import vectors
from tests.adapters.sonix.parsing import parse

RF = np.random.default_rng(0).integers(-(2**15), 2**15, (256, 2080), "<i2")
SMALL = Frame.of(RF[:16].copy(), "rf", 0.01925, 0.15)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@contextlib.asynccontextmanager
async def running(coroutine):
    task = asyncio.create_task(coroutine)
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


class Heard:
    def __init__(self):
        self.frames, self.states, self.reason = [], [], None

    async def listen(self, socket):
        while True:
            parts = await socket.recv_multipart()
            if len(parts) == 3:
                self.frames.append(decode_frame(parts))
                continue
            status = decode_status(parts)
            self.reason = status.reason
            if self.states[-1:] != [status.state]:
                self.states.append(status.state)

    async def state(self, state):
        await until(lambda: self.states[-1:] == [state])


@contextlib.asynccontextmanager
async def adapting(port):
    heard = Heard()
    with (
        FramePublisher(f"tcp://{HOST}:*") as publisher,
        zmq.asyncio.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        socket.connect(publisher.endpoint)
        socket.subscribe(b"")
        await until(lambda: publisher.has_subscriber("bed"))
        adapter = Adapter(Address(HOST, port), Preset(0.01925, 0.15), publisher, "bed")
        async with running(heard.listen(socket)), running(adapter.run()):
            yield heard


@contextlib.asynccontextmanager
async def greeting_with(data):
    """A server that sends `data` to each client and then waits for it to leave."""

    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            writer.write(data)
            await reader.read()

    async with await asyncio.start_server(serve, HOST, 0) as server:
        yield server.sockets[0].getsockname()[1]
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("header_version", [1, 2])
async def test_full_frames_arrive_whole_through_split_packets_and_bad_checksums(header_version):
    async with StandIn(0, header_version) as server, adapting(server.port) as heard:
        server.splitting = True
        await until(lambda: server.client_count)
        for index in range(6):
            await server.send_frame(RF ^ index, 40, damaged=index == 2)
        await until(lambda: len(heard.frames) == 5)
    assert [message.frame.seq for message in heard.frames] == [0, 1, 3, 4, 5]
    for message in heard.frames:
        assert np.array_equal(message.frame.data, RF ^ message.frame.seq)
    assert len({(message.stream, message.run) for message in heard.frames}) == 1


async def test_a_lone_frame_without_a_depth_is_not_held_back():
    alone = igtl.encode(igtl.Message("IMAGE", "Image", 1.0, igtl.image_content(SMALL.data)))
    async with greeting_with(alone) as port, adapting(port) as heard:
        await heard.state("live")
        await until(lambda: heard.frames)
    assert np.array_equal(heard.frames[0].frame.data, SMALL.data)


@pytest.mark.parametrize(
    ("fault", "state", "cause", "runs"),
    [
        ("freeze", "frozen", "is frozen", 1),
        ("no-image", "misconfigured", "ImageNames", 1),
        ("restart", "disconnected", "Connection refused", 2),
        ("stall", "disconnected", "silent for 2 s", 2),
    ],
)
async def test_each_fault_is_told_apart_and_outlived(fault, state, cause, runs):
    async with (
        StandIn(0) as server,
        adapting(server.port) as heard,
        running(rehearse(server, itertools.repeat(SMALL), 50)),
    ):
        await until(lambda: heard.frames)
        async with failing(server, fault):
            await until(lambda: heard.states[-1] == state and cause in heard.reason)
            before = len(heard.frames)
        await until(lambda: len(heard.frames) > before)
    assert heard.states[-3:] == ["live", state, "live"]
    assert len({message.run for message in heard.frames}) == runs


async def test_a_pause_of_the_adapter_itself_costs_neither_the_link_nor_a_frame(monkeypatch):
    monkeypatch.setattr(link, "SILENCE_S", 0.5)
    async with StandIn(0) as server, adapting(server.port) as heard:
        await until(lambda: server.client_count)
        await server.send_frame(SMALL.data, 40)
        await until(lambda: heard.frames)
        time.sleep(0.8)  # noqa: ASYNC251
        await asyncio.sleep(0.01)
        await server.send_frame(SMALL.data, 40)
        await until(lambda: len(heard.frames) == 2)
    assert [message.frame.seq for message in heard.frames] == [0, 1]


async def test_lost_framing_is_mended_by_reconnecting():
    frame = igtl.encode(igtl.Message("IMAGE", "Image", 1.0, igtl.image_content(SMALL.data)))
    async with greeting_with(frame + frame[9:]) as port, adapting(port) as heard:
        await until(lambda: len({message.run for message in heard.frames}) == 2)
    assert heard.states[1:4] == ["live", "disconnected", "live"]


async def test_a_message_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(link, "MESSAGE_DEADLINE_S", 0.2)
    async with greeting_with(vectors.IMAGE[:-1]) as port:
        findings = await check(Address(HOST, port), None)
    assert "never came to its end" in findings.fix


async def test_check_names_a_server_of_another_kind():
    async with greeting_with(b"HTTP/1.1 400 Bad Request\r\n" * 3) as port:
        findings = await check(Address(HOST, port), None)
    assert findings.state == "misconfigured"
    assert "is not PlusServer" in findings.fix


@pytest.mark.parametrize(
    ("preset", "state", "fix"),
    [
        (Preset(0.01925, 0.15), "live", None),
        (None, "misconfigured", "give --profile"),
        (Preset(0.0385, 0.15), "misconfigured", "another sampling rate"),
    ],
)
async def test_check_says_what_arrives_and_what_to_fix(preset, state, fix):
    async with StandIn(0, 2) as server, running(rehearse(server, itertools.repeat(SMALL), 200)):
        findings = await check(Address(HOST, server.port), preset)
    facts = findings.facts()
    assert (facts["state"], facts["header version"], facts["DepthMm"]) == (state, "2", "40")
    assert facts["RF frames"].endswith("of 16 lines x 2080 samples")
    assert fix in findings.fix if fix else findings.fix is None


async def test_the_stand_in_changes_header_on_request_and_keeps_its_frame_size():
    async with StandIn(0) as server:
        reader, writer = await asyncio.open_connection(HOST, server.port)
        with contextlib.closing(writer):

            async def receive():
                header = await reader.readexactly(igtl.HEADER.size)
                return parse(header + await reader.readexactly(igtl.HEADER.unpack(header)[4]))[0]

            assert await reader.readexactly(len(vectors.KEEP_ALIVE)) == vectors.KEEP_ALIVE
            writer.write(vectors.GET_STATUS_VERSION_2)
            while (answer := await receive()).version == 1:
                pass
            for data in (SMALL.data, SMALL.data[:8], -SMALL.data):
                await server.send_frame(data, 40)
            images = []
            while len(images) < 2:
                images += [message] if (message := await receive()).type == "IMAGE" else []
    assert (answer.type, images[0].version, images[0].metadata["DepthMm"]) == ("STATUS", 2, "40")
    assert np.array_equal(igtl.read_image(images[1].content), -SMALL.data)


async def test_the_stand_in_drops_a_client_that_stops_reading(monkeypatch):
    monkeypatch.setattr(standin, "SEND_TIMEOUT_S", 0.1)
    async with StandIn(0) as server:
        _, writer = await asyncio.open_connection(HOST, server.port)
        with contextlib.closing(writer):
            await until(lambda: server.client_count)
            async with running(
                rehearse(server, itertools.repeat(Frame.of(RF, "rf", 0.02, 1)), 500)
            ):
                await until(lambda: not server.client_count)
        assert server.client_count == 0


def test_float_rf_is_scaled_into_sixteen_bits():
    samples = scanner_samples(Frame.of(SMALL.data * np.float32(1e-6), "rf", 0.02, 0.15))
    assert samples.dtype == np.int16
    assert np.corrcoef(samples.ravel(), SMALL.data.ravel())[0, 1] > 0.99999
