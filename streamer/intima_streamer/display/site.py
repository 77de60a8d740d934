"""The page's own files, and what its requests have in common."""

from pathlib import Path
from typing import Any, Literal, TypeVar

import jinja2
import msgspec
from aiohttp import web

from intima_engine import InputError
from intima_streamer.display.details import PLACE_CHOICES

Body = TypeVar("Body")

_HERE = Path(__file__).parent
_CONTENT_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def mount_page(app: web.Application, program: Literal["serve", "review"]) -> None:
    """Each file has a route of its own, so no request ever names a path on the disk."""
    page = templates.get_template("page.html").render(program=program, places=PLACE_CHOICES)
    _add_fixed(app, "/", page, "text/html")
    _add_fixed(app, "/api/ping", "", "text/plain")
    for suffix, content_type in _CONTENT_TYPES.items():
        for path in (_HERE / "page").rglob(f"*{suffix}"):
            route = f"/{path.relative_to(_HERE).as_posix()}"
            _add_fixed(app, route, path.read_text("utf-8"), content_type)


def _add_fixed(app: web.Application, route: str, text: str, content_type: str) -> None:
    async def answer(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    app.router.add_get(route, answer)


async def read_body(request: web.Request, kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(str(error)) from error


def as_json(value: Any = None) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")


def as_document(name: str, content: bytes, prefix: str) -> web.Response:
    """A report to look at, or a table to save. `prefix` must be safe in a file's name."""
    if name.endswith(".html"):
        return web.Response(body=content, content_type="text/html", charset="utf-8")
    headers = {"Content-Disposition": f'attachment; filename="{prefix}-{name}"'}
    return web.Response(body=content, content_type="text/csv", charset="utf-8", headers=headers)
