"""`intima keys`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from intima_streamer.cli.options import option

log = logging.getLogger(__name__)


def keys(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")] = Path("keys"),
    host: Annotated[
        list[str] | None,
        option("--host", "NAME", "The service's name or address, for TLS. Repeatable."),
    ] = None,
) -> None:
    """Make the keys, token and TLS certificate for use beyond loopback."""
    from intima_streamer.credentials import write_credentials

    for party in write_credentials(folder, host or ()):
        print(party)
    log.info(
        "Copy each folder to its machine only, and name it with --keys. The page's token is in %s",
        folder / "service" / "token",
    )
