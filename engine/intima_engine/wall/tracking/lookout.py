"""When to search. Probes spend much of the day in the air, so a stream with no wall is cheap."""

from dataclasses import dataclass, field, replace

import numpy as np

from intima_engine import reasons
from intima_engine.arrays import Floats
from intima_engine.echo.receiver import GREY_RANGE_DB, BadSamplesError
from intima_engine.frame import Frame

GLANCE_LINES = 8
GLANCE_BLOCK_MM = 1.0
GLANCE_DEPTH_MM = 100.0
LEAST_RISE_DB = 8.0
CHANGE_DB = 2.5

IDLE_INTERVAL_S = 0.5
"""Between searches of a picture that does not change."""
SEARCHES_PER_S = 6.0
BURST = 6.0
"""Vain searches that can be saved up, for the frames just after a change."""
EAGER_FRAMES = 4


@dataclass(frozen=True, slots=True)
class Lookout:
    credit: float = BURST
    since_search_s: float = 0.0
    eager_frames: int = EAGER_FRAMES
    """How many more frames are searched, whether or not the picture changes."""
    glance_db: Floats = field(default_factory=lambda: np.empty(0))
    """The picture when it last changed."""
    reason: str = reasons.NO_VESSEL
    """What is said of the frames that are not searched."""
    stagger: float = 0.0
    """From 0 to 1. It delays the next audit, so that streams which began together part ways."""

    @property
    def may_search(self) -> bool:
        wanted = self.eager_frames > 0 or self.since_search_s >= IDLE_INTERVAL_S
        return wanted and self.credit >= 1

    def after(self, elapsed_s: float) -> "Lookout":
        credit = min(self.credit + SEARCHES_PER_S * elapsed_s, BURST)
        since_s = self.since_search_s + elapsed_s
        return Lookout(
            credit, since_s, self.eager_frames, self.glance_db, self.reason, self.stagger
        )

    def alerted(self) -> "Lookout":
        return replace(self, eager_frames=EAGER_FRAMES)

    def having_seen(self, glance_db: Floats) -> "Lookout":
        same = glance_db.shape == self.glance_db.shape
        if same and np.abs(glance_db - self.glance_db).mean() < CHANGE_DB:
            return self
        return replace(self.alerted(), glance_db=glance_db)

    def found(self, stagger: float) -> "Lookout":
        return Lookout(self.credit, reason=reasons.NO_DOUBLE_LINE, stagger=stagger)

    def searched_in_vain(self, reason: str) -> "Lookout":
        return Lookout(self.credit - 1, 0.0, max(self.eager_frames - 1, 0), self.glance_db, reason)


def glance(frame: Frame) -> Floats:
    """The level of a few lines in 1 mm blocks, in dB."""
    geometry = frame.geometry
    block = max(2, round(GLANCE_BLOCK_MM / geometry.axial_step_mm))
    blocks = min(geometry.samples // block, int(GLANCE_DEPTH_MM / GLANCE_BLOCK_MM))
    every = geometry.lines // GLANCE_LINES
    lines = frame.data[every // 2 :: every, : blocks * block]
    samples = lines.astype(np.result_type(lines, np.float64)).reshape(len(lines), blocks, block)
    if not np.isfinite(samples).all():
        raise BadSamplesError
    if geometry.kind == "bmode":
        grey: Floats = samples.mean(axis=2)
        return grey * (GREY_RANGE_DB / max(float(np.ptp(samples)), 1e-30))
    if geometry.kind == "rf":
        samples = np.diff(samples, axis=2)  # without its offset
    amplitude: Floats = np.abs(samples).mean(axis=2)
    levels: Floats = 20 * np.log10(amplitude + 1e-4 * amplitude.max() + 1e-300)
    return levels


def has_signal(glance_db: Floats) -> bool:
    """A far wall is a rise after a dark stretch. Noise is level; a lens's ringing only fades."""
    dark_db = np.minimum.accumulate((glance_db[:, 1:] + glance_db[:, :-1]) / 2, axis=1)
    return bool((glance_db[:, 2:] - dark_db[:, :-1]).max() >= LEAST_RISE_DB)
