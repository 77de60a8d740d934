"""A real `intima serve` on free loopback ports, with a source and a subscriber for it."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request

import msgpack
import psutil
import zmq
from prometheus_client.parser import text_string_to_metric_families

from intima_adapters.wire import FramePublisher

INTIMA = (sys.executable, "-m", "intima_streamer")
PATIENCE_S = 60
COMPILE_PATIENCE_S = 170
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def wait_for(condition, timeout_s=PATIENCE_S, interval_s=0.02):
    """The first true value of `condition()`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"waited {timeout_s} s for {condition}"
        time.sleep(interval_s)
    return value


def _own_ports():
    """Below those that the system hands out, and apart from the other test processes' ports."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    first = 12000 + worker % 16 * 1000
    return itertools.cycle(range(first, first + 1000))


_PORTS = _own_ports()


def free_port():
    """Asking the system for one would not do: it may give the same again before it is bound."""
    for port in itertools.islice(_PORTS, 1000):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def fetch(url, headers=None, data=None, tls=None):
    """Status, text and headers, without proxies or redirects; status 0 if nobody listens."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    if tls:
        opener.add_handler(urllib.request.HTTPSHandler(context=tls))
    try:
        with opener.open(urllib.request.Request(url, data, headers or {}), timeout=30) as response:
            return response.status, response.read().decode(), response.headers
    except (urllib.error.URLError, ConnectionError):
        return 0, "", {}


class Subscriber:
    """Reads results and statuses with pyzmq and msgpack alone."""

    def __init__(self, endpoint, **socket_options):
        self._context = zmq.Context()
        self.socket = self._context.socket(zmq.SUB)
        for name, value in socket_options.items():
            setattr(self.socket, name, value)
        self.socket.subscribe(b"")
        self.socket.connect(endpoint)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._context.destroy(linger=0)

    def next(self, prefix, matching=lambda message: True, timeout_s=PATIENCE_S):
        """The next matching map under a topic's prefix; None if the time runs out."""
        deadline_s = time.monotonic() + timeout_s
        while self.socket.poll(max(0, deadline_s - time.monotonic()) * 1000):
            topic, packed = self.socket.recv_multipart()
            if topic.startswith(prefix.encode()) and matching(message := msgpack.unpackb(packed)):
                return message
        return None

    def result(self, stream, seq=None):
        message = self.next(f"result/{stream}/", lambda result: seq in (None, result["seq"]))
        assert message, f"no result for {stream}, seq {seq}"
        return message

    def status(self, stream, state=None):
        message = self.next(f"status/{stream}/", lambda status: state in (None, status["state"]))
        assert message, f"{stream} did not become {state}"
        return message


class RunningService:
    """`options` come last on the command line, so they replace the defaults given here.

    The step timeout is long because tests share their machine.
    """

    def __init__(self, folder, *options, sources=(), environment=None, launcher=INTIMA):
        self.folder = folder
        self.source_endpoint = free_endpoint()
        self.endpoint = free_endpoint()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = folder / f"service-{self.port}.log"
        self.command = [
            *launcher,
            *("serve", "--source", *(sources or [self.source_endpoint])),
            *("--publish", self.endpoint, "--http", f"127.0.0.1:{self.port}"),
            *("--workers", "1", "--step-timeout-s", "60", "--captures", str(folder / "captures")),
            *map(str, options),
        ]
        self.environment = os.environ | {"XDG_DATA_HOME": str(folder)} | (environment or {})
        self.headers = {}
        self.tls = None
        self._owns_source = not sources
        self._stack = contextlib.ExitStack()
        self.popen = None

    def __enter__(self):
        with self._stack as stack:
            self.source = None
            if self._owns_source:
                self.source = stack.enter_context(FramePublisher(self.source_endpoint))
            stack.callback(self.stop)
            self.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def launch(self):
        with self.log_path.open("a") as log:
            self.popen = subprocess.Popen(self.command, env=self.environment, stderr=log)

    def start(self):
        """Start, or start again on the same ports, and wait until frames would be processed."""
        self.launch()
        self.subscriber = self._stack.enter_context(Subscriber(self.endpoint))
        self.wait_until_ready()
        if self.source:
            wait_for(lambda: self.metric("intima_source_connected") or self._died())
            assert self.source.wait_for_subscriber("any", PATIENCE_S)

    def wait_until_ready(self):
        wait_for(lambda: self.get("/readyz")[0] == 200 or self._died(), COMPILE_PATIENCE_S)

    def stop(self, number=signal.SIGTERM):
        """The exit code."""
        self.popen.send_signal(number)
        return self._exit_code()

    def run_to_end(self):
        """The exit code of a service that should refuse to run."""
        self.launch()
        return self._exit_code()

    def _exit_code(self):
        try:
            return self.popen.wait(PATIENCE_S)
        finally:
            self.popen.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def process(self, stream, frame, run=None):
        """Send one frame and wait for its result."""
        self.source.send_frame(stream, frame, run)
        return self.subscriber.result(stream, frame.seq)

    def get(self, path, headers=None, data=None):
        headers = self.headers if headers is None else headers
        return fetch(self.url + path, headers, data, self.tls)

    def metrics(self):
        """One scrape, as a function that sums a metric's samples with the given labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        return lambda name, **labels: sum(
            each.value
            for each in samples
            if each.name == name and labels.items() <= each.labels.items()
        )

    def metric(self, name, **labels):
        return self.metrics()(name, **labels)

    def workers(self):
        return psutil.Process(self.popen.pid).children()

    def log(self):
        return self.log_path.read_text()

    def _died(self):
        assert self.popen.poll() is None, self.log()
