"""How many frames get a result when they are sent on the clock, whatever the service is doing.

Each scanner has its own socket. This process is the load generator and the subscriber.
"""

import argparse
import contextlib
import math
import time
from dataclasses import dataclass

import msgpack
import numpy as np
import psutil

from intima_adapters.wire import FramePublisher
from tests.benchmarks.load import Loop, running_service
from tests.benchmarks.table import Row, print_table
from tests.streamer.harness import free_endpoint

SETTLE_S = 3
DRAIN_S = 0.5
READ_EVERY_S = 0.02


@dataclass(frozen=True)
class Outcome:
    sent: int
    """Frames of each stream, after it had time to find the wall."""
    results: dict
    idle_mb: float
    loaded_mb: float
    cores: float

    def share(self, names=None):
        names = names or self.results
        return sum(len(self.results[name]) for name in names) / (self.sent * len(names))

    def describe(self, names=None):
        results = [result for name in names or self.results for result in self.results[name]]
        tracking = np.mean([status == "tracking" for status, _ in results])
        latency_ms = np.percentile([total_ms for _, total_ms in results], 99)
        return (
            f"{self.share(names):.2%} processed, {tracking:.0%} of them tracking; "
            f"99% within {latency_ms:.0f} ms; {self.cores:.2f} cores"
        )


def offer(loops, seconds, settle_s=SETTLE_S):
    """Send each stream's loop at its rate, the streams spread evenly over the period."""
    rate_hz = next(iter(loops.values())).rate_hz
    first, last = round(settle_s * rate_hz), round((settle_s + seconds) * rate_hz)
    with contextlib.ExitStack() as stack:
        scanners = {name: stack.enter_context(FramePublisher(free_endpoint())) for name in loops}
        service = stack.enter_context(
            running_service(sources=[each.endpoint for each in scanners.values()])
        )
        for name, scanner in scanners.items():
            scanner.wait_for_subscriber(name)
        (idle_mb, idle_cpu_s), began_s = usage(service), time.perf_counter()
        messages = send(service.subscriber.socket, scanners, loops, last, rate_hz)
        loaded_mb, cpu_s = usage(service)
        cores = (cpu_s - idle_cpu_s) / (time.perf_counter() - began_s - DRAIN_S)
    results = {name: [] for name in loops}
    for result in (msgpack.unpackb(packed) for topic, packed in messages if b"result/" in topic):
        if result["seq"] >= first:
            results[result["stream"]].append((result["status"], result["latency_ms"]["total"]))
    return Outcome(last - first, results, idle_mb, loaded_mb, cores)


def send(subscriber, scanners, loops, frames, rate_hz):
    messages, began_s, read_s = [], time.perf_counter(), 0.0
    for seq in range(frames):
        for place, (name, scanner) in enumerate(scanners.items()):
            due_s = (seq + place / len(scanners)) / rate_hz
            time.sleep(max(0.0, began_s + due_s - time.perf_counter()))
            scanner.send_frame(name, loops[name].frame(seq, offset=5 * place))
            if due_s > read_s:
                read_s = due_s + READ_EVERY_S
                while subscriber.poll(0):
                    messages.append(subscriber.recv_multipart())
    while subscriber.poll(math.ceil(DRAIN_S * 1000)):
        messages.append(subscriber.recv_multipart())
    return messages


def usage(service):
    """Resident megabytes, shared pages counted in each process, and processor seconds."""
    processes = [psutil.Process(service.popen.pid), *service.workers()]
    return (
        sum(each.memory_info().rss for each in processes) / 1e6,
        sum(sum(each.cpu_times()[:2]) for each in processes),
    )


def share_row(what, outcome, at_least, names=None):
    share = outcome.share(names)
    return Row(what, outcome.describe(names), target=f"{at_least:.0%}", met=share >= at_least)


def overload_row(seconds):
    """Smaller frames, so that it is the workers that are overloaded and not the generator."""
    loop = Loop(rate_hz=400, frames=50, samples=400, sampling_mhz=22, depth_mm=11, lines=128)
    outcome = offer(named("bed", 16, loop), seconds)
    counts = [len(results) for results in outcome.results.values()]
    fairness = f"the least served stream got {min(counts) / max(counts):.0%} of the most served"
    return Row("Overload: 16 streams at 400 Hz", f"{outcome.describe()}; {fairness}")


def named(prefix, count, loop):
    return {f"{prefix}{number}": loop for number in range(count)}


def run(seconds=20):
    artery, air = Loop(), Loop(subject="air")
    minute = offer({"bed": artery}, 3 * seconds, settle_s=0)
    many = offer(named("bed", 32, artery), seconds)
    scanning = named("bed", 8, artery)
    mixed = offer(scanning | named("idle", 16, air), seconds)
    fast = offer({"fast": Loop(rate_hz=400, frames=150)}, seconds)
    stream_mb = (many.loaded_mb - many.idle_mb) / 32
    return [
        share_row(f"One scanner for {3 * seconds} s, from its first frame", minute, 1),
        share_row("32 scanners at 19 Hz", many, 0.99),
        share_row("8 scanning while 16 probes lie idle: the 8", mixed, 0.99, scanning),
        share_row("One stream at 400 Hz", fast, 0.99),
        overload_row(seconds / 4),
        Row(
            "Memory, service with two workers",
            f"{minute.loaded_mb:.0f} MB, and {stream_mb:.1f} MB a stream",
            target="600 MB, and 10 MB",
            met=minute.loaded_mb <= 600 and stream_mb <= 10,
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    print_table(run(**vars(parser.parse_args())))
