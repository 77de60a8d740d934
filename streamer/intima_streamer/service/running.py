"""Running the service with its web server, from start to signal."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Awaitable, Callable
from importlib import import_module

from intima_adapters.wire import Network
from intima_engine import InputError
from intima_streamer.numba_cache import ensure_numba_cache
from intima_streamer.service.config import Config
from intima_streamer.service.core import Service
from intima_streamer.service.web.access import Access
from intima_streamer.signals import until_signalled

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
    jobs = [until_signalled(), service.run(), _present(service, config, access, companion)]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(job) for job in jobs]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
    log.info("Stopped")


async def _present(
    service: Service, config: Config, access: Access, companion: Companion | None
) -> None:
    # The web side takes half as long to import as a worker to start, so the two overlap.
    await asyncio.to_thread(import_module, "intima_streamer.service.web.routes")
    from intima_streamer.service.web.routes import application
    from intima_streamer.service.web.server import serving

    async with serving(application(service, config), access) as address:
        # By default a thread that records or draws could keep the event loop waiting for 5 ms.
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        gc.freeze()  # Keeps full collections short.
        await (companion or _announce)(service, address)


async def _announce(service: Service, address: str) -> None:
    await service.started.wait()
    log.info("Ready. Results are on %s, and the page is at %s", service.endpoint, address)
    await asyncio.Future()
