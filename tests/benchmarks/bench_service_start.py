"""How long `--help` takes, the service to be ready, and results to resume after losing workers."""

import argparse
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.load import Loop, default_service, running_service
from tests.benchmarks.table import Row, median_seconds, print_table
from tests.streamer.harness import INTIMA, wait_for


def seconds_row(what, seconds, at_most_s, baseline=""):
    return Row(what, f"{seconds:.2f} s", baseline, f"{at_most_s:g} s", seconds <= at_most_s)


def command_s(*command, repeats=7):
    def call():
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    return median_seconds(call, repeats)


def ready_s(folder, **environment):
    service = default_service(folder, environment=environment)
    began_s = time.perf_counter()
    service.launch()
    try:
        service.wait_until_ready()
        return time.perf_counter() - began_s
    finally:
        service.stop()


def resume_s(service, loop, frames, harm):
    """From harming every worker to the next result, with frames coming at their rate."""
    wait_for(lambda: service.metric("intima_workers_ready") == 2)
    service.process("bed", next(frames))
    began_s = time.perf_counter()
    for worker in service.workers():
        getattr(worker, harm)()
    for frame in frames:
        service.source.send_frame("bed", frame)
        if service.subscriber.next("result/", timeout_s=1 / loop.rate_hz):
            return time.perf_counter() - began_s
    raise AssertionError("the frames never end")


def run(first_install=True):
    bare = f"Python alone, {command_s(sys.executable, '-c', ''):.2f} s"
    numba = f"import numba, {command_s(sys.executable, '-c', 'import numba', repeats=3):.2f} s"
    rows = [seconds_row("`intima --help`", command_s(*INTIMA, "--help"), 0.3, bare)]
    with running_service() as service:
        frames = iter(loop := Loop(frames=4))
        for harm, how in (("kill", "killed"), ("suspend", "hung")):
            seconds = resume_s(service, loop, frames, harm)
            rows.append(seconds_row(f"Results resume, all workers {how}", seconds, 3, numba))
    with tempfile.TemporaryDirectory() as folder:
        rows.append(seconds_row("Start to ready, two workers", ready_s(folder), 3, numba))
        if first_install:
            seconds = ready_s(folder, NUMBA_CACHE_DIR=f"{folder}/empty")
            rows.append(seconds_row("Start to ready, with an empty numba cache", seconds, 45))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-install", action=argparse.BooleanOptionalAction, default=True)
    print_table(run(**vars(parser.parse_args())))
