"""What measuring remembers between frames, as a few small arrays. NaN means "none"."""

from dataclasses import dataclass, field, fields
from math import nan
from operator import attrgetter
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

SAMPLES_KEPT = 96
BEATS_KEPT = 6
# A float holds only 53 of a `seq`'s 63 bits, so tables keep it in two parts.
SEQ_SPLIT = 2**32


class Sample(NamedTuple):
    """One point of the diameter's waveform: a frame, or the mean of a few fast ones."""

    clock_s: float
    diameter_mm: float
    imt_mm: float
    max_imt_mm: float
    seq_high: float
    seq_low: float
    time_s: float


class Upstroke(NamedTuple):
    """The rise that opens a beat. The last three fields label its minimum diameter."""

    clock_s: float
    """When the diameter was halfway up."""
    foot_s: float
    peak_s: float
    middle_s: float
    """How long it took from a quarter to three quarters of the way."""
    frame_s: float
    """The mean interval between the samples that lead up to it."""
    foot_mm: float
    rise_mm: float
    """From the lowest sample to the highest, without what falls between samples."""
    measurable: float
    """Zero when frames are missing from the rise, so that only its time is known."""
    arterial: float
    """Zero when it was too sudden or too slow, so that it neither opens nor closes a beat."""
    imt_mm: float
    max_imt_mm: float
    seq_high: float
    seq_low: float
    time_s: float


class Cycle(NamedTuple):
    """What is known of a beat once the next has begun."""

    number: float
    duration_s: float
    min_diameter_mm: float
    distension_mm: float
    frame_s: float
    """The mean interval between its own samples."""


def beats_in(table: Table) -> list[tuple[Cycle, Upstroke]]:
    split = len(Cycle._fields)
    return [(Cycle(*row[:split]), Upstroke(*row[split:])) for row in table.tolist()]


@dataclass(slots=True)
class Running:
    """The scalars. Each frame changes its own copy of them."""

    clock_s: float = 0.0
    unseen_s: float = 0.0
    """How long the wall has been out of sight."""
    beat_count: float = 0.0
    last_beat_s: float = 0.0

    segment_start_mm: float = nan
    segment_is_manual: float = 0.0
    segment_poor_s: float = 0.0

    # Sums over the frames of the sample that is being gathered.
    frame_count: float = 0.0
    clock_sum_s: float = 0.0
    diameter_sum_mm: float = 0.0
    imt_sum_mm: float = 0.0
    max_imt_sum_mm: float = 0.0
    last_sample_s: float = -1.0

    # The lowest diameter since the last peak, and the highest since that.
    low_mm: float = nan
    high_mm: float = nan
    high_s: float = 0.0
    last_peak_s: float = -1.0
    last_upstroke_s: float = 0.0
    last_interval_s: float = nan
    """Between the last two upstrokes."""

    evidence: float = 0.0
    """That there is a pulse, gathered over the latest beats."""
    evidence_s: float = 0.0
    """When the last of those ended."""
    convinced: float = 0.0

    def as_array(self) -> Table:
        return np.frombuffer(_pack_running(*_running_values(self)))


_running_values = attrgetter(*(scalar.name for scalar in fields(Running)))
_pack_running = Struct(f"{len(fields(Running))}d").pack

NO_SAMPLES: Table = np.empty((0, len(Sample._fields)))
NO_UPSTROKE: Table = np.empty(0)
NO_BEATS: Table = np.empty((0, len(Cycle._fields) + len(Upstroke._fields)))


@dataclass(frozen=True, slots=True, eq=False)
class History:
    """`History()` is a new exam. Every field is float64, and all together stay under 8 kB."""

    running: Table = field(default_factory=lambda: Running().as_array())
    samples: Table = field(default_factory=NO_SAMPLES.copy)
    """Up to `SAMPLES_KEPT` rows of `Sample`, oldest first, with no gap between them."""
    upstroke: Table = field(default_factory=NO_UPSTROKE.copy)
    """The `Upstroke` of the beat in progress, or empty."""
    beats: Table = field(default_factory=NO_BEATS.copy)
    """Up to `BEATS_KEPT` rows: a beat's `Cycle`, then its `Upstroke`."""
    waiting: Table = field(default_factory=NO_BEATS.copy)
    """The same of later beats, which are not shown or numbered until they prove to be a pulse."""

    def is_well_formed(self) -> bool:
        """Whether each table has its type and shape, as one that was loaded may not."""
        running, samples, upstroke = self.running, self.samples, self.upstroke
        beats, waiting = self.beats, self.waiting
        return (
            running.dtype == samples.dtype == upstroke.dtype == beats.dtype == waiting.dtype == "d"
            and running.shape == (len(Running.__slots__),)
            and upstroke.shape in {(0,), (len(Upstroke._fields),)}
            and samples.shape[1:] == NO_SAMPLES.shape[1:]
            and beats.shape[1:] == waiting.shape[1:] == NO_BEATS.shape[1:]
            and len(samples) <= SAMPLES_KEPT
            and max(len(beats), len(waiting)) <= BEATS_KEPT
        )
