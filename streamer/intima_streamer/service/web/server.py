"""Serving an aiohttp application behind the checks on Host, Origin and token."""

import contextlib
import hmac
import logging
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.typedefs import Handler

from intima_adapters.failures import cause_of
from intima_adapters.wire.network import is_loopback
from intima_engine import InputError
from intima_streamer.service.web.access import Access, same_secret

log = logging.getLogger(__name__)

PROBES = ("/healthz", "/readyz")
SIGN_IN = "/sign-in"
SHUTDOWN_S = 1.0
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
SIGN_IN_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Intima: sign in</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<body style="color-scheme: dark; background: #000; color: #eee; font: 1.3rem system-ui">
<form method="post" action="/sign-in" style="display: grid; gap: 1rem; max-width: 26rem;
 margin: 20vh auto"><h1>Intima</h1><label for="token">{prompt}</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus
 style="font: inherit"><button style="font: inherit">Sign in</button></form></html>
"""


class Guard:
    """The checks that every request passes."""

    def __init__(self, access: Access) -> None:
        self._access = access
        # The cookie is derived from the token, so it outlasts a restart but does not reveal it.
        # Browsers share cookies among a host's ports, hence a name for each token.
        self._cookie_name = f"intima-{self._derive(b'name')[:8]}"
        self._cookie = self._derive(b"cookie")

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in PROBES:
            self._check_host_and_origin(request)
            if request.path != SIGN_IN and not self._is_signed_in(request):
                return _sign_in_page("Enter the token of this service.")
        try:
            return await handler(request)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    async def sign_in(self, request: web.Request) -> web.Response:
        try:
            token = (await request.post()).get("token")
        except (ValueError, LookupError):
            token = None
        if not (isinstance(token, str) and self._access.accepts(token)):
            return _sign_in_page("That is not the token. Try again.")
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(
            self._cookie_name, self._cookie, httponly=True, samesite="Strict", secure=request.secure
        )
        return response

    def _check_host_and_origin(self, request: web.Request) -> None:
        host = request.headers.get("Host", "localhost")
        if not self._access.allows_host(host):
            raise web.HTTPForbidden(text="This host name is not allowed; add it with --allow-host.")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            raise web.HTTPForbidden(text="Requests from other sites' pages are refused.")

    def _is_signed_in(self, request: web.Request) -> bool:
        if self._access.token is None:
            return True
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._access.accepts(token)
        return same_secret(request.cookies.get(self._cookie_name, ""), self._cookie)

    def _derive(self, purpose: bytes) -> str:
        return hmac.digest((self._access.token or "").encode(), purpose, "sha256").hex()


@contextlib.asynccontextmanager
async def serving(app: web.Application, access: Access) -> AsyncIterator[str]:
    """Serve `app` behind the guard, and give the page's address."""
    guard = Guard(access)
    app.middlewares.insert(0, guard.check)
    app.router.add_post(SIGN_IN, guard.sign_in)
    app.on_response_prepare.append(_add_headers)
    log.addFilter(_is_our_fault)
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=SHUTDOWN_S)
    await runner.setup()
    try:
        await _listen(runner, access)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(access.host, access.host)
        host = f"[{host}]" if ":" in host else host
        yield f"{'https' if access.tls else 'http'}://{host}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, access: Access) -> None:
    try:
        await web.TCPSite(runner, access.host, access.port, ssl_context=access.tls).start()
    except OSError as error:
        raise InputError(
            f"cannot listen on {access.host}:{access.port}: {cause_of(error)}; "
            "choose another with --http"
        ) from None
    if not (access.tls or is_loopback(access.host)):
        log.warning("The page is served beyond loopback without TLS")


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs an unparsable request by quoting it, and it may hold the token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _sign_in_page(prompt: str) -> web.Response:
    return web.Response(
        status=401,
        text=SIGN_IN_PAGE.format(prompt=prompt),
        content_type="text/html",
        headers={"WWW-Authenticate": "Bearer"},
    )
