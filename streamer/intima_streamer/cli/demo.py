"""`intima demo`."""

import logging
import socket
from typing import TYPE_CHECKING, Annotated

import typer

from intima_streamer.cli.options import listening
from intima_streamer.cli.serve import Publish, Record

if TYPE_CHECKING:
    from intima_streamer.service.core import Service

log = logging.getLogger(__name__)


def demo(
    http: listening.Http = None,
    publish: Publish = None,
    record: Record = None,
    captures: listening.Captures = None,
    token_file: listening.TokenFile = None,
    trusted_network: listening.TrustedNetwork = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if there is a desktop.")] = True,
) -> None:
    """Run the simulator, the service and the page together, until Ctrl-C.

    The page is on 127.0.0.1:8080 and results on port 5556, or on free ports if those are taken.
    """
    from intima_streamer.demo.phantom import STREAM, phantom_process
    from intima_streamer.demo.terminal import show_figures
    from intima_streamer.service.config import Config
    from intima_streamer.service.running import run_service

    async def present(service: "Service", address: str) -> None:
        print(f"The page is at {address}", flush=True)
        await service.started.wait()
        log.info("Ready. Results are on %s. Ctrl-C stops the demo.", service.endpoint)
        if browser:
            listening.open_on_desktop(address)
        await show_figures(service, STREAM)

    with phantom_process() as source:
        config = Config(
            source=(source,),
            publish=publish or f"tcp://127.0.0.1:{_if_free(5556) or '*'}",
            http=http or f"127.0.0.1:{_if_free(8080)}",
            workers=1,
            record=record,
            captures=captures,
            token_file=token_file,
            trusted_network=bool(trusted_network),
        )
        run_service(config, present)


def _if_free(port: int) -> int:
    """`port`, or 0 for any."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port
