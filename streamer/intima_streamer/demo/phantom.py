"""The demo's source. As a process of its own it takes no time from the service's event loop."""

import contextlib
import select
import subprocess
import sys
from collections.abc import Iterator

STREAM = "phantom"


@contextlib.contextmanager
def phantom_process() -> Iterator[str]:
    """Run the phantom on a free loopback port, and give its endpoint."""
    command = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, process_group=0) as process:
        try:
            assert process.stdout
            if not (endpoint := process.stdout.readline().strip()):
                raise ChildProcessError("the simulator could not start; its error is above")
            yield endpoint
        finally:
            process.kill()


def _demo_has_gone() -> bool:
    """Its end of standard input closes however it ends."""
    return bool(select.select([sys.stdin], [], [], 0)[0])


def main() -> None:
    from intima_adapters.wire import FramePublisher

    with FramePublisher("tcp://127.0.0.1:*") as publisher:
        print(publisher.endpoint, flush=True)
        from intima_adapters.simulator import Simulator
        from intima_adapters.simulator.live import publish_live

        simulator = Simulator()
        while not publisher.wait_for_subscriber(STREAM, timeout_s=0.2):
            if _demo_has_gone():
                return
        for _ in publish_live(simulator, publisher, [STREAM]):
            if _demo_has_gone():
                return


if __name__ == "__main__":
    main()
