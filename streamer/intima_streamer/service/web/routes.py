"""What the service answers over HTTP: the probes, the metrics and the page."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from intima_streamer.display.live import mount_live
from intima_streamer.service.config import Config
from intima_streamer.service.core import Service


def application(service: Service, config: Config) -> web.Application:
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
