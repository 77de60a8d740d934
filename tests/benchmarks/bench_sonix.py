"""What `intima sonix` adds to a 1 MB frame, and whether it holds 200 Hz."""

import itertools
import socket
import statistics
import subprocess
import threading
import time

import numpy as np
import zmq

from intima_adapters.sonix import igtl
from intima_adapters.wire import FramePublisher, decode_frame
from intima_engine import Frame
from tests.benchmarks.table import Row, print_table
from tests.streamer.harness import INTIMA, Subscriber, free_endpoint

RF = np.random.default_rng(0).integers(-(2**15), 2**15, (256, 2080), "<i2")
FRAME = Frame.of(RF, "rf", 0.01925, 0.15)
PACKED = b"".join(
    igtl.encode(message)
    for message in (
        igtl.Message("STRING", "DepthMm", 1.0, igtl.string_content("40")),
        igtl.Message("IMAGE", "Image_Reference", 2.0, igtl.image_content(RF)),
    )
)
RATE_HZ = 200
FRAMES = 1000


def frames_only(endpoint):
    subscriber = Subscriber(endpoint, rcvtimeo=5000)
    subscriber.socket.set(zmq.UNSUBSCRIBE, b"")
    subscriber.socket.subscribe(b"frame/")
    return subscriber


def paced(count):
    start_s = time.perf_counter()
    for index in range(count):
        time.sleep(max(0.0, start_s + index / RATE_HZ - time.perf_counter()))
        yield index


def median_transit_s(send, subscriber):
    transits_s = []
    for _ in paced(FRAMES // 2):
        sent_s = time.perf_counter()
        send()
        subscriber.socket.recv_multipart(copy=False)
        transits_s.append(time.perf_counter() - sent_s)
    return statistics.median(transits_s)


def sustained_rate_hz(plus, subscriber):
    """The sender does not wait for the subscriber. Also gives how many frames were lost."""
    sender = threading.Thread(target=lambda: [plus.sendall(PACKED) for _ in paced(FRAMES)])
    sender.start()
    arrivals = []
    while len(arrivals) < FRAMES and subscriber.socket.poll(2000):
        parts = [part.buffer for part in subscriber.socket.recv_multipart(copy=False)]
        arrivals.append((decode_frame(parts).frame.seq, time.perf_counter()))
    sender.join()
    assert all(later[0] > earlier[0] for earlier, later in itertools.pairwise(arrivals))
    return (len(arrivals) - 1) / (arrivals[-1][1] - arrivals[0][1]), FRAMES - len(arrivals)


def through_the_adapter():
    endpoint = free_endpoint()
    with socket.create_server(("127.0.0.1", 0)) as server, frames_only(endpoint) as subscriber:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        steps = ("--axial-step-mm", "0.01925", "--lateral-step-mm", "0.15")
        command = [*INTIMA, "sonix", address, *steps, "--publish", endpoint]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as adapter:
            try:
                with server.accept()[0] as plus:
                    plus.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    while not subscriber.socket.poll(300):
                        plus.sendall(PACKED)
                    while subscriber.socket.poll(300):
                        subscriber.socket.recv_multipart()
                    transit_s = median_transit_s(lambda: plus.sendall(PACKED), subscriber)
                    return transit_s, *sustained_rate_hz(plus, subscriber)
            finally:
                adapter.terminate()


def run():
    with FramePublisher("tcp://127.0.0.1:*") as publisher, frames_only(publisher.endpoint) as sub:
        publisher.wait_for_subscriber("direct")
        direct_s = median_transit_s(lambda: publisher.send_frame("direct", FRAME), sub)
    transit_s, rate_hz, lost = through_the_adapter()
    added_ms = (transit_s - direct_s) * 1e3
    return [
        Row(
            "Sonix adapter, 1 MB frame, PlusServer's socket to subscriber",
            f"{transit_s * 1e3:.2f} ms: adds {added_ms:.2f} ms",
            f"published directly, {direct_s * 1e3:.2f} ms",
            "adds 1 ms",
            added_ms <= 1,
        ),
        Row(
            f"Sonix adapter, {FRAMES} frames of 1 MB",
            f"{rate_hz:.0f} Hz, {lost} lost",
            f"sent at {RATE_HZ} Hz",
            f"{RATE_HZ} Hz",
            rate_hz >= 0.99 * RATE_HZ and lost == 0,
        ),
    ]


if __name__ == "__main__":
    print_table(run())
