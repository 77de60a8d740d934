"""Running the service with its web server, from start to signal."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from intima_adapters.wire import Network
from intima_engine import InputError
from intima_streamer.display.live import mount_live
from intima_streamer.numba_cache import ensure_numba_cache
from intima_streamer.service.access import Access
from intima_streamer.service.config import Config
from intima_streamer.service.core import Service
from intima_streamer.service.signals import until_signalled
from intima_streamer.service.web import serving

log = logging.getLogger(__name__)

SWITCH_INTERVAL_S = 0.0002

Companion = Callable[[Service, str], Awaitable[None]]
"""Runs beside the service, given the page's address. When it returns, the service stops."""


def run_service(config: Config, companion: Companion | None = None) -> None:
    """Serve until SIGINT or SIGTERM."""
    if os.name != "posix":
        raise InputError("the live service needs Linux or macOS; on Windows, use WSL")
    access = Access.checked(
        config.http,
        keys=config.keys,
        token_file=config.token_file,
        tls_cert=config.tls_cert,
        tls_key=config.tls_key,
        allow_host=config.allow_host,
        trusted_network=config.trusted_network,
    )
    ensure_numba_cache()
    try:
        with Network(config.keys, config.trusted_network) as network:
            asyncio.run(_serve(config, access, network, companion))
    except ExceptionGroup as group:
        error: Exception = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def _serve(
    config: Config, access: Access, network: Network, companion: Companion | None
) -> None:
    service = Service(config, network)
    async with serving(_application(service, config), access) as address:
        # By default a thread that records or draws could keep the event loop waiting for 5 ms.
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        gc.freeze()  # Keeps full collections short.
        async with asyncio.TaskGroup() as group:
            jobs = [service.run(), until_signalled(), _announce(service, address, companion)]
            tasks = [group.create_task(job) for job in jobs]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
    log.info("Stopped")


async def _announce(service: Service, address: str, companion: Companion | None) -> None:
    if companion:
        return await companion(service, address)
    log.info("Starting the workers")
    await service.started.wait()
    log.info("Ready. Results are on %s, and the page is at %s", service.endpoint, address)
    return await asyncio.Future()


def _application(service: Service, config: Config) -> web.Application:
    async def health(request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(request: web.Request) -> web.Response:
        if not service.ready:
            raise web.HTTPServiceUnavailable(text="the workers are warming up\n")
        return web.Response(text="ready\n")

    async def metrics(request: web.Request) -> web.Response:
        body = await service.metrics.render()
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", health), web.get("/readyz", readiness), web.get("/metrics", metrics)]
    )
    mount_live(app, service, config.captures)
    return app
