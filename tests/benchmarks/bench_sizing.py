"""What one scanner costs the service, and from that the machines for up to 1,000.

Every stream tracks a simulated wall at 19 Hz, encrypted with CURVE as it must be between machines.
The cost is the processor time and memory of the service and its workers, not of the simulator.
"""

import math
import ssl
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from intima_adapters.simulator import Scene
from intima_streamer.credentials import write_credentials
from tests.benchmarks.table import Row, print_table
from tests.streamer.harness import INTIMA, RunningService, free_endpoint, wait_for

SCENE = Scene()
FRAME_BYTES = SCENE.lines * SCENE.samples * 2
MEASURED_STREAMS = 8
MEASURED_S = 10
SCANNERS = (1, 10, 30, 100, 300, 1000)
REPLICA_CORES = 2
BUSY_FRACTION = 0.6
"""Of a replica's cores, and of the one core that its main process can be counted on to use."""


@dataclass(frozen=True)
class Cost:
    main_s: float
    workers_s: float
    """Processor time for each frame, as is `main_s`."""
    idle_mb: float
    stream_mb: float

    def scanners_per_replica(self):
        frames_hz = min(REPLICA_CORES / (self.main_s + self.workers_s), 1 / self.main_s)
        return max(1, math.floor(BUSY_FRACTION * frames_hz / SCENE.frame_rate_hz))


def usage(service):
    """The main process's and the workers' processor seconds, frames so far, and megabytes."""
    main, workers = psutil.Process(service.popen.pid), service.workers()
    main_s, *workers_s = (sum(each.cpu_times()[:2]) for each in (main, *workers))
    megabytes = sum(each.memory_full_info().pss for each in (main, *workers)) / 1e6
    return main_s, sum(workers_s), service.metric("intima_frames_processed_total"), megabytes


def measure(folder):
    keys, source_keys, _ = write_credentials(folder / "keys")
    endpoint = free_endpoint()
    service = RunningService(folder, "--keys", keys, "--workers", REPLICA_CORES, sources=[endpoint])
    service.url = service.url.replace("http:", "https:")
    service.tls = ssl.create_default_context(cafile=keys / "tls.crt")
    service.headers = {"Authorization": f"Bearer {(keys / 'token').read_text().strip()}"}
    load = ["simulate", "--streams", str(MEASURED_STREAMS), "--publish", endpoint]
    with service:
        *_, idle_mb = usage(service)
        with subprocess.Popen(
            [*INTIMA, *load, "--keys", source_keys], stderr=subprocess.DEVNULL
        ) as simulator:
            try:
                wait_for(
                    lambda: (
                        service.metric("intima_tracking_status", status="tracking")
                        == MEASURED_STREAMS
                    )
                )
                before = usage(service)
                time.sleep(MEASURED_S)
                after = usage(service)
            finally:
                simulator.terminate()
    main_s, workers_s, frames, _ = (end - start for start, end in zip(before, after, strict=True))
    return Cost(
        main_s / frames, workers_s / frames, idle_mb, (after[-1] - idle_mb) / MEASURED_STREAMS
    )


def sizing_row(cost, scanners):
    replicas = math.ceil(scanners / cost.scanners_per_replica())
    gigabytes = (replicas * cost.idle_mb + scanners * cost.stream_mb) / 1e3
    bytes_per_s = scanners * SCENE.frame_rate_hz * FRAME_BYTES
    return Row(
        f"Sizing for {scanners} scanning at once",
        f"{replicas} x {REPLICA_CORES} cores, {gigabytes:.1f} GB of memory",
        f"{bytes_per_s * 8e-9:.2f} Gbit/s in; {bytes_per_s * 3600e-12:.2f} TB an hour if recorded",
    )


def run():
    with tempfile.TemporaryDirectory() as name:
        cost = measure(Path(name))
    measured = Row(
        f"Cost of a {SCENE.lines} x {SCENE.samples} frame with CURVE",
        f"{cost.main_s * 1e3:.2f} ms in the main process, {cost.workers_s * 1e3:.2f} ms in a "
        f"worker: {cost.scanners_per_replica()} scanners a replica",
        f"{cost.idle_mb:.0f} MB idle, {cost.stream_mb:.1f} MB a stream",
    )
    return [measured, *(sizing_row(cost, scanners) for scanners in SCANNERS)]


if __name__ == "__main__":
    print_table(run())
