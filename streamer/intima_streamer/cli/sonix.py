"""`intima sonix`: the live scanner adapter."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intima_streamer.cli.options.analysis import AxialStep, LateralStep
from intima_streamer.cli.options.publishing import (
    DEFAULT_SOURCE,
    Keys,
    Publish,
    StreamName,
    TrustedNetwork,
)

if TYPE_CHECKING:
    from intima_adapters.sonix.link import Address
    from intima_adapters.sonix.preset import Preset

log = logging.getLogger(__name__)


def sonix(
    server: Annotated[
        str, typer.Argument(metavar="HOST[:PORT]", help="PlusServer; its usual port is 18944.")
    ],
    profile: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.rf", help="A file saved with the same preset, for its calibration."
        ),
    ] = None,
    axial_step_mm: AxialStep = None,
    lateral_step_mm: LateralStep = None,
    publish: Publish = DEFAULT_SOURCE,
    stream: StreamName = "sonix",
    check: Annotated[
        bool, typer.Option("--check", help="Say what is arriving and what to fix, then exit.")
    ] = False,
    keys: Keys = None,
    trusted_network: TrustedNetwork = False,
) -> None:
    """Publish an Ultrasonix scanner's live RF, taken from the Plus Toolkit's PlusServer."""
    import asyncio

    from intima_adapters.sonix.adapter import Adapter
    from intima_adapters.sonix.link import Address
    from intima_adapters.sonix.preset import Preset
    from intima_adapters.wire import FramePublisher

    address = Address.parse(server)
    calibration = (profile, axial_step_mm, lateral_step_mm)
    if check:
        _check(address, None if calibration == (None, None, None) else Preset.given(*calibration))
        return
    preset = Preset.given(*calibration)
    with suppress(KeyboardInterrupt), FramePublisher(publish, keys, trusted_network) as publisher:
        adapter = Adapter(address, preset, publisher, stream)
        log.info("Publishing the frames of %s as %s on %s", address, stream, publisher.endpoint)
        # A service that is already running connects within this time, and misses no frame.
        publisher.wait_for_subscriber(stream, timeout_s=0.5)
        asyncio.run(adapter.run())


def _check(address: "Address", preset: "Preset | None") -> None:
    import asyncio

    from intima_adapters.sonix.checking import check
    from intima_engine import InputError

    findings = asyncio.run(check(address, preset))
    for name, value in findings.facts().items():
        print(f"{name:<16}{value}")
    if findings.fix:
        raise InputError(findings.fix)
    print("RF is arriving, and it fits the calibration.")
