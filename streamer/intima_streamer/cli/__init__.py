"""The `intima` command: one module for each subcommand.

Those modules import what is heavy (numpy included) inside their functions, to keep `--help` quick.
"""

import logging
import os
import sys
from importlib import import_module

import typer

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
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def main() -> None:
    """Run a subcommand. Bad input ends with one line that names the cause."""
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    # One frame is too small a job for a BLAS thread pool, which only takes the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build_app()()
    except Exception as error:
        from intima_engine import InputError

        if not isinstance(error, InputError | OSError):
            raise
        sys.exit(f"intima: {error}")
