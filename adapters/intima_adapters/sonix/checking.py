"""Listening to PlusServer for a moment, to say what is arriving and what to fix."""

import asyncio
import contextlib
from dataclasses import dataclass

from intima_adapters.sonix.link import SILENCE_S, Address, follow
from intima_adapters.sonix.preset import Preset
from intima_adapters.sonix.session import Seen, Session
from intima_adapters.wire import SourceState
from intima_engine import Frame

LISTEN_S = SILENCE_S + 1.0
ENOUGH_FRAMES = 20


@dataclass(slots=True)
class Findings:
    state: SourceState = "disconnected"
    fix: str | None = "No whole message arrived in time: check the speed of the network."
    frame: Frame | None = None
    """The last one that fitted the preset."""
    seen: Seen | None = None

    def facts(self) -> dict[str, str]:
        """What arrived, for a person to read."""
        facts = {"state": self.state} | (_arrivals(self.seen) if self.seen else {})
        if self.frame:
            geometry = self.frame.geometry
            facts["steps"] = (
                f"{geometry.axial_step_mm:g} mm deep, {geometry.lateral_step_mm:g} mm across"
            )
            facts["field"] = f"{geometry.bottom_mm:.1f} mm deep, {geometry.width_mm:.1f} mm wide"
            facts["samples"] = f"{self.frame.data.min()} to {self.frame.data.max()}"
        return facts


async def check(address: Address, preset: Preset | None) -> Findings:
    findings = Findings()

    def note_state(state: SourceState, reason: str | None) -> None:
        findings.state, findings.fix = state, reason
        if session.seen.rf_frames >= ENOUGH_FRAMES and not deadline.expired():
            deadline.reschedule(0)

    def note_frame(frame: Frame) -> None:
        findings.frame = frame

    session = Session(preset, note_frame, note_state)
    findings.seen = session.seen
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(LISTEN_S) as deadline:
            findings.state, findings.fix = await follow(address, session)
    return findings


def _arrivals(seen: Seen) -> dict[str, str]:
    facts = {"messages": f"{seen.messages}, of which {seen.damaged} damaged"}
    if seen.header_version:
        facts["header version"] = str(seen.header_version)
    if seen.shape:
        lines, samples = seen.shape
        facts["RF frames"] = f"{seen.rf_frames} of {lines} lines x {samples} samples"
        facts["image name"] = repr(seen.device)
        if (duration_s := seen.last_frame_s - seen.first_frame_s) > 0:
            rate_hz = (seen.rf_frames - 1) / duration_s
            facts["rate"] = f"{rate_hz:.1f} Hz, {rate_hz * lines * samples * 16e-6:.0f} Mbit/s"
        unchecked = "not sent, so the axial step cannot be checked"
        facts["DepthMm"] = f"{seen.depth_mm:g}" if seen.depth_mm else unchecked
    return facts
