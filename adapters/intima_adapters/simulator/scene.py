"""Everything that can be set about a simulated exam."""

import math
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, Literal, get_args, get_origin

import numpy as np

from intima_engine import Geometry, InputError, Kind
from intima_engine.frame import require_within

SOUND_SPEED_MM_PER_US = 1.54
MAX_EVENTS = 64
MIN_LUMEN_MM = 1.0

Subject = Literal["artery", "tissue", "vein", "cross-section", "air"]
LesionKind = Literal["dark", "bright", "mixed", "calcified"]

# By field name, for every class of this module.
LIMITS: dict[str, tuple[float, float]] = {
    "seed": (0, 2**63 - 1),
    "imt_mm": (0.02, 2.0),
    "imt_variation": (0, 0.3),
    "depth_mm": (3, 150),
    "diameter_mm": (2, 15),
    "tilt_deg": (-30, 30),
    "curvature_mm": (-3, 3),
    "vein_mm": (0.5, 15),
    "muscle_bands": (0, 8),
    "contrast_db": (0, 80),
    "intima_db": (-40, 10),
    "media_db": (-60, 0),
    "tissue_db": (-40, 6),
    "specular": (0, 1),
    "reverberation_db": (-80, 0),
    "reverberation_delay_mm": (0.5, 10),
    "frequency_mhz": (2, 20),
    "bandwidth": (0.2, 1.0),
    "beam_wavelengths": (1, 8),
    "side_lobe_db": (-80, -6),
    "noise_db": (-100, 20),
    "gain_db": (-60, 40),
    "gain_step_db": (-40, 40),
    "gain_step_s": (0, 1e9),
    "dc_offset": (-30000, 30000),
    "clip_db": (-20, 60),
    "dynamic_range_db": (20, 100),
    "sampling_mhz": (2, 200),
    "frame_rate_hz": (1, 2000),
    "timing_jitter": (0, 0.45),
    "dropped_fraction": (0, 0.9),
    "heart_rate_bpm": (25, 220),
    "distension_mm": (0, 2),
    "irregularity": (0, 1),
    "slide_mm": (0, 5),
    "drift_mm": (0, 5),
    "sweep_mm": (0, 20),
    "centre_mm": (-100, 1000),
    "length_mm": (1, 100),
    "thickness_mm": (0.5, 8),
    "loss_db": (0, 80),
    "at_s": (0, 1e9),
    "duration_s": (0, 1e9),
    "along_mm": (-20, 20),
    "down_mm": (-10, 10),
}


class Purpose(IntEnum):
    """Independent random streams, so that changing one setting leaves the rest of a scene alone."""

    SHAPE, TISSUE, LAYERS, WALLS, NOISE, MOTION, BEAT, TIMING, DROPS, FRAME = range(10)


def require_choice(name: str, value: object, literal: Any) -> None:
    if value not in get_args(literal):
        raise InputError(f"{name} is {value!r}; it must be one of {', '.join(get_args(literal))}")


class _Checked:
    def __post_init__(self: Any) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in LIMITS and value is not None:
                require_within(field.name, value, LIMITS[field.name])
            elif get_origin(field.type) is Literal:
                require_choice(field.name, value, field.type)
            elif isinstance(value, tuple):
                require_within(f"the number of {field.name}", len(value), (0, MAX_EVENTS))


@dataclass(frozen=True, slots=True)
class Lesion(_Checked):
    """A plaque on the far wall. `thickness_mm` is LI to MA at its top; `length_mm` foot to foot."""

    kind: LesionKind = "mixed"
    centre_mm: float = 19.0
    length_mm: float = 14.0
    thickness_mm: float = 2.8


@dataclass(frozen=True, slots=True)
class Shadow(_Checked):
    """A stretch that something under the skin darkens all the way down."""

    centre_mm: float = 19.0
    length_mm: float = 6.0
    loss_db: float = 40.0


@dataclass(frozen=True, slots=True)
class Jump(_Checked):
    """From `at_s` on, the anatomy lies `along_mm` to the right and `down_mm` deeper."""

    at_s: float = 1.0
    along_mm: float = 3.0
    down_mm: float = 2.0


@dataclass(frozen=True, slots=True)
class Lift(_Checked):
    """The probe is in the air for `duration_s` from `at_s`."""

    at_s: float = 1.0
    duration_s: float = 1.0


@dataclass(frozen=True, slots=True)
class Scene(_Checked):
    """A neck, a scanner and how both move. Decibels are against the adventitia's speckle."""

    seed: int = 0
    subject: Subject = "artery"

    imt_mm: float = 0.65
    imt_variation: float = 0.05
    """How far the thickness strays along the wall, as a share of `imt_mm`."""
    depth_mm: float = 19.0
    """Of the far wall's LI, in the middle of the picture."""
    diameter_mm: float = 6.2
    """The lumen's, at its smallest in the heartbeat."""
    tilt_deg: float = 2.0
    """Positive when the wall is deeper on the right."""
    curvature_mm: float = 0.3
    """How much deeper the wall is 19 mm from the middle than a straight one would be."""
    span_mm: tuple[float, float] | None = None
    """The artery leaves the scan plane outside this range of x."""
    plaques: tuple[Lesion, ...] = ()
    vein: Literal["none", "above", "below"] = "none"
    vein_mm: float = 4.0
    muscle_bands: int = 1

    contrast_db: float = 36.0
    """How much darker the blood is."""
    intima_db: float = -8.0
    """The LI echo, against the MA echo."""
    media_db: float = -17.0
    tissue_db: float = -10.0
    specular: float = 0.7
    """The share of an interface's power that is mirror-like, and so fades with tilt."""
    shadows: tuple[Shadow, ...] = ()
    reverberation_db: float | None = None
    """A ghost of the near wall and what lies on it, against the original."""
    reverberation_delay_mm: float = 3.0

    kind: Kind = "rf"
    lines: int = 256
    samples: int = 1560
    lateral_step_mm: float = 38 / 256
    sampling_mhz: float = 40.0
    frequency_mhz: float = 7.0
    """The echo's centre frequency."""
    bandwidth: float = 0.6
    """The echo's width at -6 dB, as a share of `frequency_mhz`."""
    beam_wavelengths: float = 2.2
    """The beam's two-way width at -6 dB."""
    side_lobe_db: float | None = None
    """Range side lobes on either side of the pulse, against its peak."""
    noise_db: float = -40.0
    gain_db: float = 0.0
    gain_step_db: float = 0.0
    gain_step_s: float = 1.0
    dc_offset: float = 0.0
    """In counts, on RF only."""
    clip_db: float | None = None
    """The level at which the receiver saturates, before any gain step."""
    dynamic_range_db: float = 55.0
    """From white to black, in `bmode`."""

    frame_rate_hz: float = 19.0
    timing_jitter: float = 0.0
    """How early or late a frame can be, as a share of the frame interval."""
    dropped_fraction: float = 0.0

    heart_rate_bpm: float = 66.0
    distension_mm: float = 0.5
    """0 is an absent pulse."""
    irregularity: float = 0.03
    """At 1, a beat lasts from 0.4 to 1.6 times the mean."""
    slide_mm: float = 0.4
    """How far the wall slides along itself with each beat."""
    drift_mm: float = 0.3
    """How far breathing and the hand move the artery up and down."""
    sweep_mm: float = 0.3
    """How far the probe wanders to either side, along the artery."""
    jumps: tuple[Jump, ...] = ()
    lifts: tuple[Lift, ...] = ()

    def __post_init__(self) -> None:
        _Checked.__post_init__(self)
        self.geometry  # noqa: B018 (it checks the frame's limits)
        lowest_mhz = self.frequency_mhz * (2 + self.bandwidth)
        if self.kind == "rf" and self.sampling_mhz < lowest_mhz:
            raise InputError(
                f"sampling_mhz is {self.sampling_mhz:g}; RF at {self.frequency_mhz:g} MHz "
                f"needs {lowest_mhz:g} or more"
            )
        if self.span_mm and not self.span_mm[0] < self.span_mm[1]:
            raise InputError(f"span_mm is {self.span_mm}; it must rise from start to end")
        thickest_mm = self.diameter_mm + self.imt_mm - MIN_LUMEN_MM
        for plaque in self.plaques:
            require_within(
                "a plaque's thickness_mm", plaque.thickness_mm, (self.imt_mm, thickest_mm)
            )

    @property
    def geometry(self) -> Geometry:
        axial_step_mm = SOUND_SPEED_MM_PER_US / (2 * self.sampling_mhz)
        return Geometry(self.kind, self.lines, self.samples, axial_step_mm, self.lateral_step_mm)

    @property
    def wavelength_mm(self) -> float:
        return SOUND_SPEED_MM_PER_US / self.frequency_mhz

    @property
    def pulse_mm(self) -> float:
        """The depth that one echo's envelope covers, at half its height."""
        return 2 * math.log(2) / math.pi * self.wavelength_mm / self.bandwidth

    @property
    def beam_mm(self) -> float:
        return self.beam_wavelengths * self.wavelength_mm

    @property
    def resolution_mm(self) -> float:
        """The width of an interface's echo across the wall, which tilt widens through the beam."""
        tilt = math.radians(self.tilt_deg)
        return math.hypot(self.pulse_mm * math.cos(tilt), self.beam_mm * math.sin(tilt))

    def random(self, purpose: Purpose, number: int = 0) -> np.random.Generator:
        return np.random.default_rng((self.seed, purpose, number))


def amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))
