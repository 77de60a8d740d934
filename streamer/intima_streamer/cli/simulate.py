"""`intima simulate`: phantom frames, live or into a file."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intima_streamer.cli.options.publishing import (
    DEFAULT_SOURCE,
    Keys,
    OptionalPublish,
    StreamName,
    TrustedNetwork,
)

if TYPE_CHECKING:
    from intima_adapters.simulator import Scene, Simulator
    from intima_adapters.wire import FramePublisher

FILE_FRAMES = 100
FRAMES_RANGE = (1, 10**9)
STREAMS_RANGE = (1, 1000)

log = logging.getLogger(__name__)


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def simulate(
    publish: OptionalPublish = None,
    output: Annotated[
        Path | None,
        _option(
            "FILE.npz", "Save the frames and their truth instead of publishing.", "--output", "-o"
        ),
    ] = None,
    frames: Annotated[
        int | None, _option("N", f"How many frames [live: no end; in a file: {FILE_FRAMES}].")
    ] = None,
    stream: StreamName = "phantom",
    streams: Annotated[int, _option("N", "Publish the frames as N streams, NAME-1 to NAME-N.")] = 1,
    seed: Annotated[int, _option("N", "Fixes the speckle, the noise and what is drawn [0].")] = 0,
    draw: Annotated[
        str | None,
        _option("FAMILY", "A random scene: healthy, plaque, no-artery, jump, lift, unresolvable."),
    ] = None,
    imt_mm: Annotated[float | None, _option("MM", "The wall's thickness [0.65].")] = None,
    tilt_deg: Annotated[float | None, _option("DEG", "The wall's tilt [2].")] = None,
    depth_mm: Annotated[float | None, _option("MM", "The far wall's depth [19].")] = None,
    frequency_mhz: Annotated[float | None, _option("MHZ", "The echo's frequency [7].")] = None,
    contrast_db: Annotated[
        float | None, _option("DB", "How much darker blood is than the adventitia [36].")
    ] = None,
    noise_db: Annotated[float | None, _option("DB", "Noise against the adventitia [-40].")] = None,
    frame_rate_hz: Annotated[float | None, _option("HZ", "Frames a second [19].")] = None,
    kind: Annotated[str | None, _option("rf|iq|envelope|bmode", "The samples [rf].")] = None,
    plaque: Annotated[
        str | None, _option("dark|bright|mixed|calcified", "Put a plaque on the far wall.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        _option("NAME=VALUE", "Any setting in docs/simulator.md, such as vein=above.", "--set"),
    ] = None,
    keys: Keys = None,
    trusted_network: TrustedNetwork = False,
) -> None:
    """Publish or save frames of a simulated carotid artery, with exact truth."""
    from intima_adapters.simulator import Simulator
    from intima_adapters.wire import FramePublisher
    from intima_engine import InputError
    from intima_engine.frame import require_within

    if output is not None and publish is not None:
        raise InputError("give either --publish or --output; `intima replay` publishes a file")
    if frames is not None:
        require_within("--frames", frames, FRAMES_RANGE)
    named = {
        "imt_mm": imt_mm,
        "tilt_deg": tilt_deg,
        "depth_mm": depth_mm,
        "frequency_mhz": frequency_mhz,
        "contrast_db": contrast_db,
        "noise_db": noise_db,
        "frame_rate_hz": frame_rate_hz,
        "kind": kind,
    }
    given = [f"{name}={value}" for name, value in named.items() if value is not None]
    simulator = Simulator(_scene(seed, draw, plaque, given + (changes or [])))
    if output is not None:
        _save(simulator, frames or FILE_FRAMES, output)
        return
    names = _stream_names(stream, streams)
    endpoint = publish or DEFAULT_SOURCE
    with suppress(KeyboardInterrupt), FramePublisher(endpoint, keys, trusted_network) as publisher:
        _publish(simulator, publisher, names, frames)


def _scene(seed: int, family: Any, plaque: Any, changes: list[str]) -> "Scene":
    from dataclasses import replace

    from intima_adapters.simulator import Lesion, Scene, change_scene, draw_scene

    scene = change_scene(draw_scene(family.lower(), seed) if family else Scene(seed), changes)
    if plaque is None:
        return scene
    lesion = Lesion(plaque.lower(), centre_mm=scene.geometry.width_mm / 2)
    return replace(scene, plaques=(*scene.plaques, lesion))


def _stream_names(stream: str, streams: int) -> list[str]:
    from intima_adapters.wire import require_stream_name
    from intima_engine.frame import require_within

    require_within("--streams", streams, STREAMS_RANGE)
    names = [stream] if streams == 1 else [f"{stream}-{n}" for n in range(1, streams + 1)]
    require_stream_name(names[-1])
    return names


def _save(simulator: "Simulator", frames: int, output: Path) -> None:
    from intima_adapters.simulator.saving import save_npz
    from intima_engine import InputError
    from intima_streamer.terminal import with_progress

    if output.suffix.lower() != ".npz":
        raise InputError(f"--output is {output.name!r}; the file's name must end in .npz")
    save_npz(simulator, frames, output, lambda indices: with_progress(indices, frames, "frames"))
    log.info("Saved %d frames to %s", frames, output)


def _publish(
    simulator: "Simulator", publisher: "FramePublisher", streams: list[str], frames: int | None
) -> None:
    from intima_adapters.simulator.live import publish_live

    log.info("Waiting for a subscriber on %s", publisher.endpoint)
    while not any(map(publisher.has_subscriber, streams)):
        publisher.wait_for_subscriber(streams[0], timeout_s=0.1)
    log.info("Publishing at %g Hz", simulator.scene.frame_rate_hz)
    for _ in publish_live(simulator, publisher, streams, frames):
        pass
