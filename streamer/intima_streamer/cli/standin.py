"""`intima standin`: a stand-in for PlusServer, to try `intima sonix` without a scanner."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intima_streamer.cli.options.analysis import AxialStep, FrameRate, LateralStep, calibration_from

if TYPE_CHECKING:
    from intima_engine import Frame

log = logging.getLogger(__name__)


def standin(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="RF to send in a loop [the simulated artery]."),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")
    ] = 18944,
    header_version: Annotated[
        int, typer.Option(min=1, max=2, help="The OpenIGTLink header that it begins with.")
    ] = 1,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="split, bad-crc, freeze, stall, restart or no-image. Repeat it for several.",
        ),
    ] = None,
    axial_step_mm: AxialStep = None,
    lateral_step_mm: LateralStep = None,
    frame_rate_hz: FrameRate = None,
) -> None:
    """Stand in for PlusServer, so that `intima sonix` can be tried without a scanner."""
    import asyncio

    from intima_adapters.readers import open_sequence
    from intima_adapters.simulator import Scene, Simulator
    from intima_adapters.sonix.rehearsal import require_faults

    require_faults(faults := fault or [])
    with suppress(KeyboardInterrupt), ExitStack() as resources:
        if file is None:
            scene = Scene(frame_rate_hz=frame_rate_hz) if frame_rate_hz else Scene()
            frames, rate_hz = map(Simulator(scene).frame, itertools.count()), scene.frame_rate_hz
        else:
            calibration = calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz)
            sequence = resources.enter_context(open_sequence(file, calibration))
            frames = map(sequence.read, itertools.cycle(range(len(sequence))))
            rate_hz = sequence.frame_rate_hz
        asyncio.run(_serve(port, header_version, frames, rate_hz, faults))


async def _serve(
    port: int, header_version: int, frames: Iterator["Frame"], rate_hz: float, faults: list[str]
) -> None:
    from intima_adapters.sonix.rehearsal import rehearse, scanner_samples
    from intima_adapters.sonix.standin import HOST, StandIn

    scanner_samples(first := next(frames))  # Refuses what is not RF before anyone connects.
    async with StandIn(port, header_version) as server:
        log.info("Standing in for PlusServer. In another terminal, run:")
        print(
            f"intima sonix {HOST}:{server.port} --axial-step-mm {first.geometry.axial_step_mm:g} "
            f"--lateral-step-mm {first.geometry.lateral_step_mm:g}",
            flush=True,
        )
        await rehearse(server, itertools.chain([first], frames), rate_hz, faults)
