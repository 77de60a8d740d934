"""The options of every command that publishes frames, for `FramePublisher`."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_SOURCE = "tcp://127.0.0.1:5555"

PUBLISH = typer.Option(
    "--publish", metavar="ENDPOINT", help=f"Where to publish frames, such as {DEFAULT_SOURCE}."
)
Publish = Annotated[str, PUBLISH]
OptionalPublish = Annotated[str | None, PUBLISH]
StreamName = Annotated[
    str,
    typer.Option("--stream", metavar="NAME", help="The stream's name: 1-64 of A-Z a-z 0-9 _ -."),
]
Keys = Annotated[
    Path | None,
    typer.Option(
        "--keys",
        metavar="DIR",
        envvar="INTIMA_KEYS",
        help="The source's folder from `intima keys`: encrypt, and admit only its allow-list.",
    ),
]
TrustedNetwork = Annotated[
    bool,
    typer.Option(
        "--trusted-network",
        envvar="INTIMA_TRUSTED_NETWORK",
        help="Publish beyond loopback without keys. Anyone on the network can read the frames.",
    ),
]
