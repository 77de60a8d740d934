"""Frame sent to result received, timed from outside, beside a bare ZeroMQ echo.

For a real minute at 19 Hz each simulated frame goes to the service and, half a period later, to
another process that only sends it back.
"""

import argparse
import itertools
import subprocess
import sys
import time

import numpy as np

from intima_adapters.wire import FramePublisher
from tests.benchmarks.load import SCANNER_HZ, Loop, running_service
from tests.benchmarks.table import Row, print_table, ratio_row
from tests.streamer.harness import Subscriber, free_endpoint
from tests.streamer.service.frames import expected_numbers, numbers

OTHER_SIZES = {
    "64 x 500": {
        "lines": 64,
        "samples": 500,
        "lateral_step_mm": 0.3,
        "depth_mm": 12,
        "sampling_mhz": 22,
    },
    "512 x 8000": {"lines": 512, "samples": 8000, "lateral_step_mm": 0.075, "sampling_mhz": 80},
}
OTHER_SIZE_FRAMES = 60
ECHO = """
import sys, zmq
frames, echoes = zmq.Context.instance().socket(zmq.SUB), zmq.Context.instance().socket(zmq.XPUB)
echoes.bind(sys.argv[2])
echoes.recv()
frames.connect(sys.argv[1])
frames.subscribe(b"")
while True:
    echoes.send_multipart(frames.recv_multipart(copy=False), copy=False)
"""


def measure(frames):
    """Seconds for each frame through the service and through the echo, and the results."""
    service_s, echo_s, results, back = [], [], [], free_endpoint()
    with (
        running_service() as service,
        FramePublisher(free_endpoint()) as to_echo,
        Subscriber(back) as from_echo,
        subprocess.Popen([sys.executable, "-c", ECHO, to_echo.endpoint, back]) as echo,
    ):
        try:
            to_echo.wait_for_subscriber("bed")
            began_s = time.perf_counter()
            for frame in frames:
                sent_s = wait_until(began_s + frame.seq / SCANNER_HZ)
                results.append(service.process("bed", frame))
                service_s.append(time.perf_counter() - sent_s)
                sent_s = wait_until(began_s + (frame.seq + 0.5) / SCANNER_HZ)
                to_echo.send_frame("bed", frame)
                from_echo.socket.recv_multipart(copy=False)
                echo_s.append(time.perf_counter() - sent_s)
        finally:
            echo.kill()
    return np.array(service_s), np.array(echo_s), results


def wait_until(due_s):
    time.sleep(max(0.0, due_s - time.perf_counter()))
    return time.perf_counter()


def save_plot(path, service_s, echo_s, engine_s):
    from matplotlib.figure import Figure

    figure = Figure((7, 3.6), dpi=130, layout="constrained")
    axes = figure.subplots()
    for label, seconds, colour in (
        ("Bare ZeroMQ echo", echo_s, "#777777"),
        ("Engine step, inside the service", engine_s, "#e69f00"),
        ("Frame sent to result received", service_s, "#0072b2"),
    ):
        axes.ecdf(seconds * 1e3, color=colour, label=f"{label}: {np.median(seconds) * 1e3:.2f} ms")
    axes.set(xlabel="Milliseconds", ylabel="Share of frames", ylim=(0, 1.02))
    axes.set_xlim(0, 1.5e3 * np.percentile(service_s, 99))
    axes.set_title(f"{len(service_s)} simulated frames of 256 x 1560 RF at {SCANNER_HZ} Hz")
    axes.legend(loc="lower right", title="Median")
    axes.grid(alpha=0.3)
    figure.savefig(path)


def size_row(size, scene):
    frames = itertools.islice(Loop(frames=5, **scene), OTHER_SIZE_FRAMES)
    service_s, echo_s, results = measure(frames)
    what = f"Frame sent to result received, {size}, {results[-1]['status']}, median"
    return ratio_row(what, np.median(service_s), "echo's median", np.median(echo_s))


def run(seconds=60, plot=None):
    frames = list(itertools.islice(Loop(), seconds * SCANNER_HZ))
    service_s, echo_s, results = measure(frames)
    engine_s = np.array([result["latency_ms"]["engine"] for result in results]) / 1e3
    if plot:
        save_plot(plot, service_s, echo_s, engine_s)
    what, baseline = "Frame sent to result received, 19 Hz", ("echo's median", np.median(echo_s))
    tracked = sum(result["status"] == "tracking" for result in results)
    return [
        ratio_row(f"{what}, median", np.median(service_s), *baseline, 5),
        ratio_row(f"{what}, 99th percentile", np.percentile(service_s, 99), *baseline, 12),
        ratio_row(f"{what}, less the step, median", np.median(service_s - engine_s), *baseline),
        Row(
            "Those frames' results against the engine's alone",
            f"{tracked} of {len(frames)} tracked",
            target="equal",
            met=list(map(numbers, results)) == expected_numbers(frames),
        ),
        *itertools.starmap(size_row, OTHER_SIZES.items()),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--plot", metavar="FILE.png", help="save the latencies' distribution")
    print_table(run(**vars(parser.parse_args())))
