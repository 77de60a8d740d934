"""`intima replay`: a file as a live source."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from intima_streamer.cli.options import analysis, publishing

log = logging.getLogger(__name__)

PATIENCE_S = 2.0
"""A file, unlike a scanner, can wait for a subscriber that has fallen behind."""


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any file that segment reads.")],
    publish: publishing.Publish = publishing.DEFAULT_SOURCE,
    stream: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default the recording's stream, or the file's name."),
    ] = None,
    speed: Annotated[float, typer.Option(help="2 plays twice as fast.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Repeat until interrupted.")] = False,
    first: Annotated[int, typer.Option(metavar="N", help="The first frame, from 0.")] = 0,
    last: Annotated[int | None, typer.Option(metavar="N", help="The last frame played.")] = None,
    axial_step_mm: analysis.AxialStep = None,
    lateral_step_mm: analysis.LateralStep = None,
    frame_rate_hz: analysis.FrameRate = None,
    kind: analysis.KindName = None,
    keys: publishing.Keys = None,
    trusted_network: publishing.TrustedNetwork = False,
) -> None:
    """Publish a file's frames at their own pace, once a subscriber is there."""
    from intima_adapters.readers import open_sequence
    from intima_adapters.replay import Replay
    from intima_adapters.wire import FramePublisher, require_stream_name
    from intima_streamer.terminal import with_progress

    calibration = analysis.calibration_from(axial_step_mm, lateral_step_mm, frame_rate_hz, kind)
    with suppress(KeyboardInterrupt), open_sequence(file, calibration) as sequence:
        player = Replay(sequence, speed=speed, loop=loop, first=first, last=last)
        stream = sequence.cue(0).stream if stream is None else stream
        require_stream_name(stream)
        with FramePublisher(publish, keys, trusted_network, PATIENCE_S) as publisher:
            log.info("Stream %s is waiting for a subscriber at %s", stream, publisher.endpoint)
            publisher.wait_for_subscriber(stream)
            log.info("Playing frames %d to %d", first, player.indices[-1])
            frames = player.publish(publisher, stream)
            for _ in frames if loop else with_progress(frames, len(player.indices), "frames"):
                pass
