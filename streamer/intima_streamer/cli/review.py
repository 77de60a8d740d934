"""`intima review`: a file in the bedside page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intima_streamer.cli.options import analysis, listening

if TYPE_CHECKING:
    from aiohttp import web

    from intima_streamer.service.web.access import Access

# Any free port, so that a review never collides with the live service or another review.
DEFAULT_HTTP = "127.0.0.1:0"


def review(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any file that segment reads.")],
    captures: listening.Captures = None,
    axial_step_mm: analysis.AxialStep = None,
    lateral_step_mm: analysis.LateralStep = None,
    frame_rate_hz: analysis.FrameRate = None,
    kind: analysis.KindName = None,
    model: analysis.ModelName = None,
    mixture: analysis.MixtureName = None,
    seed: analysis.Seed = None,
    points: analysis.Points = None,
    http: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the page is; port 0 is any free one.")
    ] = DEFAULT_HTTP,
    keys: listening.Keys = None,
    token_file: listening.TokenFile = None,
    tls_cert: listening.TlsCert = None,
    tls_key: listening.TlsKey = None,
    allow_host: listening.AllowHost = None,
    trusted_network: listening.TrustedNetwork = False,
) -> None:
    """Play, correct and report on a recording or another file, in the browser."""
    import asyncio

    from intima_streamer.display.review.routes import review_app
    from intima_streamer.display.review.session import open_review
    from intima_streamer.display.storage import captures_folder
    from intima_streamer.service.web.access import Access
    from intima_streamer.terminal import warm_up_aloud

    access = Access.checked(
        http,
        keys=keys,
        token_file=token_file,
        tls_cert=tls_cert,
        tls_key=tls_key,
        allow_host=allow_host or (),
        trusted_network=bool(trusted_network),
    )
    calibration = analysis.calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz, kind)
    method = analysis.method_from(model, mixture, seed, points)
    with open_review(file, calibration, method, captures_folder(captures)) as opened:
        warm_up_aloud(opened.settings)
        asyncio.run(_serve(review_app(opened), access))


async def _serve(app: "web.Application", access: "Access") -> None:
    from intima_streamer.service.web.server import serving
    from intima_streamer.signals import until_signalled

    async with serving(app, access) as address:
        print(address, flush=True)
        listening.open_on_desktop(address)
        await until_signalled()
