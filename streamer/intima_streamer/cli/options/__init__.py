"""The options that several commands share, by subject."""

from typing import Any

import typer


def option(name: str, metavar: str | None, text: str) -> Any:
    """An option whose `text` gives its default, in brackets."""
    return typer.Option(name, metavar=metavar, help=text, show_default=False)
