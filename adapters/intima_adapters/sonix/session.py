"""What one connection's messages mean: calibrated frames, and the scanner's state.

| Arriving                                   | State         |
|--------------------------------------------|---------------|
| RF frames that fit the preset              | live          |
| keep-alives alone                          | frozen        |
| frames that do not fit, or none that is RF | misconfigured |
| nothing (the link's business)              | disconnected  |
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from intima_adapters.sonix.igtl import Damaged, Message, read_image, read_string
from intima_adapters.sonix.preset import NO_PRESET, Preset
from intima_adapters.wire import SourceState
from intima_engine import Frame, InputError

DEPTH_FIELD = "DepthMm"
FROZEN_AFTER_S = 0.4
"""Plus sends its first keep-alive 0.25 s after a frame; the second one counts."""
PATIENCE_S = 1.0
"""How long other messages may flow without an RF frame before that is a fault."""

FROZEN = (
    "The scanner is frozen. If it is not, restart PlusServer: "
    "it sends no frames after a change of depth, sector or line density."
)
NO_FRAME_YET = (
    "PlusServer answers but has sent no frame. Unfreeze the scanner; "
    "if it is running, check that it is in RF mode and restart PlusServer."
)
NO_IMAGES = (
    "PlusServer sends other messages but no IMAGE: its configuration needs the message type "
    "IMAGE, an entry in ImageNames and that image's transform."
)
NOT_RF = '{}, not 16-bit RF: set PortName="Rf" in PlusServer\'s configuration'


@dataclass(slots=True)
class Seen:
    """What has arrived so far, for `--check`."""

    messages: int = 0
    damaged: int = 0
    header_version: int | None = None
    device: str | None = None
    shape: tuple[int, int] | None = None
    depth_mm: float | None = None
    rf_frames: int = 0
    first_frame_s: float = 0.0
    last_frame_s: float = 0.0


class Session:
    """Give it each message with the time on a steady clock; it calls back with frames and states.

    Plus may send a frame's `DepthMm` just after the frame. Such a frame waits for it, so that
    none leaves unchecked; call `release` if it has not come in good time.
    """

    def __init__(
        self,
        preset: Preset | None,
        on_frame: Callable[[Frame], None],
        on_state: Callable[[SourceState, str | None], None],
    ) -> None:
        self.seen = Seen()
        self._preset = preset
        self._on_frame, self._on_state = on_frame, on_state
        self._seq = -1
        self._waiting: tuple[NDArray[Any], int, float] | None = None
        self._depth_follows_frame = True
        self._frame_time_s = math.nan
        self._active_s = -math.inf
        self._astray_since_s: float | None = None
        self._astray_reason = NO_IMAGES

    def receive(self, message: Message | Damaged, now_s: float) -> None:
        self.seen.messages += 1
        if isinstance(message, Damaged):
            self._receive_damaged(message, now_s)
            return
        self.seen.header_version = max(message.version, self.seen.header_version or 1)
        if message.type == "IMAGE":
            self._receive_image(message, now_s)
        elif message.type == "STATUS":
            self._receive_keep_alive(now_s)
        else:
            if message.type == "STRING" and message.device == DEPTH_FIELD:
                self._receive_depth(message)
            self._go_astray(now_s)

    def release(self) -> None:
        """Stop waiting for the depth of the last frame."""
        if self._waiting:
            self._depth_follows_frame = False
            self._deliver()

    def _receive_damaged(self, message: Damaged, now_s: float) -> None:
        self.release()
        self.seen.damaged += 1
        if message.type == "IMAGE":
            self._seq += 1  # the gap tells the service that a frame was lost
        self._go_astray(
            now_s, f"Messages arrive damaged ({message.cause}): check the cable and the switch."
        )

    def _receive_keep_alive(self, now_s: float) -> None:
        self.release()
        if now_s - self._active_s > FROZEN_AFTER_S:
            self._astray_since_s = None
            self._on_state("frozen", FROZEN if self.seen.rf_frames else NO_FRAME_YET)

    def _go_astray(self, now_s: float, reason: str | None = None) -> None:
        """Note a message that is not an RF frame. That is a fault only if no RF comes with it."""
        self._active_s = now_s
        self._astray_reason = reason or self._astray_reason
        if self._astray_since_s is None:
            self._astray_since_s = now_s
        elif now_s - self._astray_since_s > PATIENCE_S:
            self._on_state("misconfigured", self._astray_reason)

    def _receive_depth(self, message: Message) -> None:
        self._note_depth(read_string(message.content))
        if self._waiting:
            self._deliver()
        else:
            self._depth_follows_frame = 0 < message.time_s == self._frame_time_s

    def _note_depth(self, text: str) -> None:
        try:
            depth_mm = float(text)
        except ValueError:
            depth_mm = math.nan
        self.seen.depth_mm = depth_mm if 0 < depth_mm < math.inf else None

    def _receive_image(self, message: Message, now_s: float) -> None:
        try:
            data = self._read_rf(message)
        except InputError as error:
            self._go_astray(now_s, _sentence(error))
            return
        self.release()
        self._count_frame(message, data, now_s)
        self._waiting = (data, self._seq, message.time_s or time.time())
        if DEPTH_FIELD in message.metadata:
            self._note_depth(message.metadata[DEPTH_FIELD])
            self._deliver()
        elif not self._depth_follows_frame:
            self._deliver()

    def _read_rf(self, message: Message) -> NDArray[Any]:
        data = read_image(message.content)
        if data.dtype.name != "int16":
            raise InputError(NOT_RF.format(f"PlusServer sends {data.dtype.name} pictures"))
        if self.seen.device not in (None, message.device):
            raise InputError(f"the image {self.seen.device!r} has stopped: restart PlusServer")
        return data.astype("<i2", copy=False)

    def _count_frame(self, message: Message, data: NDArray[Any], now_s: float) -> None:
        seen = self.seen
        seen.first_frame_s = seen.first_frame_s if seen.rf_frames else now_s
        seen.device, seen.shape, seen.last_frame_s = message.device, data.shape, now_s
        seen.rf_frames += 1
        self._seq += 1
        self._frame_time_s = message.time_s
        self._active_s, self._astray_since_s, self._astray_reason = now_s, None, NO_IMAGES

    def _deliver(self) -> None:
        assert self._waiting
        (data, seq, time_s), self._waiting = self._waiting, None
        try:
            if self._preset is None:
                raise InputError(NO_PRESET)
            geometry = self._preset.geometry(data.shape, self.seen.depth_mm)
        except InputError as error:
            self._on_state("misconfigured", _sentence(error))
            return
        self._on_state("live", None)
        self._on_frame(Frame(data, geometry, seq, time_s))


def _sentence(error: InputError) -> str:
    text = str(error)
    return f"{text[0].upper()}{text[1:]}."
