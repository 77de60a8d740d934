"""Playing frames through the stand-in PlusServer, with the faults that a real one has."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intima_adapters.sonix.standin import StandIn
from intima_engine import Frame, InputError

log = logging.getLogger(__name__)

LASTING_FAULTS = ("split", "bad-crc")
PASSING_FAULTS = ("freeze", "stall", "restart", "no-image")
FAULT_S = 4.0
BETWEEN_FAULTS_S = 6.0
FRAMES_PER_BAD_CRC = 10


def require_faults(faults: Collection[str]) -> None:
    known = (*LASTING_FAULTS, *PASSING_FAULTS)
    if unknown := [fault for fault in faults if fault not in known]:
        raise InputError(f"there is no fault {unknown[0]!r}; choose from {', '.join(known)}")


def scanner_samples(frame: Frame) -> NDArray[Any]:
    """As 16-bit RF. Floats are scaled to fill that range: the method does not depend on gain."""
    if frame.geometry.kind != "rf":
        raise InputError(f"PlusServer sends RF, and these frames are {frame.geometry.kind}")
    if frame.data.dtype == np.int16:
        return frame.data
    data = np.nan_to_num(frame.data, posinf=0, neginf=0)
    return np.asarray(np.round(data / (np.abs(data).max() or 1) * 32000), np.int16)


async def rehearse(
    server: StandIn, frames: Iterator[Frame], rate_hz: float, faults: Sequence[str] = ()
) -> None:
    """Send `frames` at `rate_hz` until it is cancelled. The passing faults take turns."""
    server.splitting = "split" in faults
    passing = [fault for fault in faults if fault in PASSING_FAULTS]
    await asyncio.gather(
        _play(server, frames, rate_hz, "bad-crc" in faults), _take_turns(server, passing)
    )


@contextlib.asynccontextmanager
async def failing(server: StandIn, fault: str) -> AsyncIterator[None]:
    """Have one of the passing faults for the length of a block."""
    server.frozen, server.stalled = fault == "freeze", fault == "stall"
    server.sending_images = fault != "no-image"
    if fault == "restart":
        await server.stop()
    yield
    server.frozen, server.stalled, server.sending_images = False, False, True
    if fault == "restart":
        await server.start()


async def _play(server: StandIn, frames: Iterator[Frame], rate_hz: float, bad_crc: bool) -> None:
    due_s, count = time.monotonic(), 0
    while frame := await asyncio.to_thread(next, frames, None):
        due_s, count = max(due_s + 1 / rate_hz, time.monotonic()), count + 1
        await asyncio.sleep(due_s - time.monotonic())
        damaged = bad_crc and count % FRAMES_PER_BAD_CRC == 0
        depth_mm = round(frame.geometry.bottom_mm - frame.geometry.depth_origin_mm)
        await server.send_frame(scanner_samples(frame), depth_mm, damaged=damaged)


async def _take_turns(server: StandIn, faults: Sequence[str]) -> None:
    for fault in itertools.cycle(faults):
        await asyncio.sleep(BETWEEN_FAULTS_S)
        log.info("Fault: %s for %g s", fault, FAULT_S)
        async with failing(server, fault):
            await asyncio.sleep(FAULT_S)
