"""The options of every command that serves the page, and opening that page."""

import os
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from intima_streamer.cli.options import option

Http = Annotated[str | None, option("--http", "HOST:PORT", "Where to serve the page.")]
Keys = Annotated[
    Path | None,
    option("--keys", "DIR", "The service's folder from `intima keys`: CURVE, token and TLS."),
]
TokenFile = Annotated[
    Path | None, option("--token-file", "FILE", "Ask for this file's token (or INTIMA_TOKEN's).")
]
TlsCert = Annotated[Path | None, option("--tls-cert", "FILE", "Serve HTTPS with this certificate.")]
TlsKey = Annotated[Path | None, option("--tls-key", "FILE", "The certificate's private key.")]
AllowHost = Annotated[
    list[str] | None,
    option("--allow-host", "NAME", "A DNS name by which the page may be reached. Repeatable."),
]
TrustedNetwork = Annotated[
    bool | None,
    option(
        "--trusted-network/--no-trusted-network",
        None,
        "Go beyond loopback without keys. Anyone on the network can then see the frames.",
    ),
]
Captures = Annotated[
    Path | None,
    typer.Option(
        "--captures",
        metavar="DIR",
        envvar="INTIMA_CAPTURES",
        help="Where captures and edits are kept [~/.local/share/intima/captures].",
        show_default=False,
    ),
]


def open_on_desktop(address: str) -> None:
    """Without a desktop `webbrowser` would start a text browser in this terminal."""
    import webbrowser

    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
