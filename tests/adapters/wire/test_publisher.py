import shutil

import numpy as np
import pytest
import zmq

from intima_adapters.wire import FramePublisher, Network, decode_frame
from intima_engine import Frame, InputError
from intima_streamer.credentials import write_credentials

ANY_PORT = "tcp://127.0.0.1:*"


def frame(seq=0):
    return Frame.of(np.full((64, 1024), seq, "<i2"), "rf", 0.02, 0.1, seq=seq)


@pytest.fixture
def sub():
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger, socket.rcvtimeo, socket.rcvhwm = 0, 30_000, 1
        yield socket


def test_the_first_frame_reaches_the_subscriber_that_was_waited_for(sub):
    with FramePublisher("tcp://localhost:*") as publisher:
        assert not publisher.wait_for_subscriber("bed1", timeout_s=0.01)
        sub.connect(publisher.endpoint)
        sub.subscribe(b"frame/bed1/")
        assert publisher.wait_for_subscriber("bed1", timeout_s=30)
        assert not publisher.has_subscriber("bed10")
        publisher.send_frame("bed1", frame())
        first_run = publisher.run
        publisher.new_run()
        publisher.send_frame("bed1", frame())
    runs = [decode_frame(sub.recv_multipart()).run for _ in range(2)]
    assert runs == [first_run, publisher.run]
    assert runs[0] != runs[1]


@pytest.mark.parametrize("patience_s", [0, 0.05])
def test_a_stalled_subscriber_does_not_stall_the_source(sub, patience_s):
    with FramePublisher(ANY_PORT, patience_s=patience_s) as publisher:
        sub.connect(publisher.endpoint)
        sub.subscribe(b"")
        publisher.wait_for_subscriber("a")
        for seq in range(2000):
            publisher.send_frame("a", frame(seq))
        received = []
        while sub.poll(100):
            received.append(decode_frame(sub.recv_multipart()).frame)
    assert 0 < len(received) < 1000
    assert all((each.data == each.seq).all() for each in received)


def test_a_port_in_use_is_named():
    with FramePublisher(ANY_PORT) as first, pytest.raises(InputError, match="already in use"):
        FramePublisher(first.endpoint)


@pytest.mark.parametrize("endpoint", ["5555", "127.0.0.1:5555", "tcp://127.0.0.1:70000", ""])
def test_a_mistyped_endpoint_is_refused(endpoint):
    with pytest.raises(InputError, match="must look like"):
        FramePublisher(endpoint)


@pytest.fixture
def bound(monkeypatch):
    """The endpoints that would have been bound. Nothing really is."""
    endpoints = []
    monkeypatch.setattr(zmq.Socket, "bind", lambda _, endpoint: endpoints.append(endpoint))
    return endpoints


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "eth0", "127.0.0.1.example", "192.0.2.1"])
def test_beyond_loopback_needs_keys_or_a_trusted_network(bound, host):
    endpoint = f"tcp://{host}:5555"
    with pytest.raises(InputError, match="beyond loopback"):
        FramePublisher(endpoint)
    assert not bound
    FramePublisher(endpoint, trusted_network=True).close()
    assert bound == [endpoint]


def test_only_a_listed_key_is_admitted(tmp_path):
    service, source, subscriber = write_credentials(tmp_path)
    shutil.copy(service / "server.key", subscriber)
    with FramePublisher(ANY_PORT, source) as publisher:
        for keys, outcome in (
            (subscriber, zmq.Event.HANDSHAKE_FAILED_AUTH),
            (service, zmq.Event.HANDSHAKE_SUCCEEDED),
        ):
            assert not publisher.has_subscriber("a")
            with Network(keys) as network:
                sub = network.subscriber(publisher.endpoint, queue_messages=1, max_part_bytes=-1)
                monitor = sub.get_monitor_socket(outcome)
                sub.connect(publisher.endpoint)
                assert monitor.poll(30_000)
                sub.disable_monitor()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("own.key_secret", None, "is missing"),
        ("own.key_secret", 'curve\n public-key = "short"\n', "not a ZeroMQ certificate"),
        ("allow-service.key", "", "not a ZeroMQ certificate"),
        ("allow-service.key", None, "nobody could connect"),
    ],
)
def test_a_damaged_key_folder_is_named(tmp_path, name, text, cause):
    _, source, _ = write_credentials(tmp_path)
    (source / name).unlink()
    if text is not None:
        (source / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        FramePublisher(ANY_PORT, source)
