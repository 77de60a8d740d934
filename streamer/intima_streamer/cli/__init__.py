"""The `intima` command: one module for each subcommand, and the `options` that they share.

Those modules import what is heavy (numpy included) inside their functions, to keep `--help` quick.
"""

import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from intima_streamer.numba_cache import ensure_numba_cache
from intima_streamer.signals import interrupt_on_signals

COMMANDS = (
    "demo",
    "serve",
    "simulate",
    "replay",
    "sonix",
    "standin",
    "segment",
    "info",
    "evaluate",
    "review",
    "report",
    "keys",
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Outline the carotid artery's far wall in ultrasound. For research use only.",
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_before_any_command)
    for name in COMMANDS:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        # Left to itself, the list of commands cuts each summary short.
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"intima {version('intima')}")
        raise typer.Exit


def _before_any_command(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    with suppress(OSError):  # Without a cache the engine still runs, and compiles each time.
        ensure_numba_cache()


def main() -> None:
    """Run a subcommand. Bad input ends with one line that names the cause."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    # One frame is too small a job for a BLAS thread pool, which only takes the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    interrupt_on_signals()
    try:
        status = build_app()(sys.argv[1:] or ["--help"], standalone_mode=False)
    except typer.TyperException as error:
        cause = " ".join(error.format_message().split()).rstrip(".")
        print(f"intima: {cause}; see --help", file=sys.stderr)
        status = error.exit_code
    except Exception as error:
        from intima_adapters.failures import describe
        from intima_engine import InputError

        if not isinstance(error, InputError | OSError):
            raise
        status = f"intima: {describe(error)}"
    sys.exit(_flush_output() or status)


def _flush_output() -> str | None:
    """Why standard output cannot be written, which Python's last flush would say less plainly."""
    try:
        sys.stdout.flush()
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()
        if not isinstance(error, BrokenPipeError):
            return f"intima: <stdout>: {error.strerror}"
    return None
