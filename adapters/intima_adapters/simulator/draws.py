"""Seeded random scenes: a varied test bed, in which every wall can be seen and resolved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar, get_args

import numpy as np

from intima_adapters.simulator.scene import (
    LIMITS,
    SOUND_SPEED_MM_PER_US,
    Jump,
    Lesion,
    LesionKind,
    Lift,
    Scene,
    Shadow,
    require_choice,
)
from intima_engine import Kind
from intima_engine.frame import require_within

Family = Literal["healthy", "plaque", "no-artery", "jump", "lift", "unresolvable"]
FAMILIES: tuple[Family, ...] = get_args(Family)
Option = TypeVar("Option")

RESOLVABLE_WIDTHS = 2.2
"""A drawn wall is at least this many `Scene.resolution_mm` thick."""
EVENT_FRAME = 10
LIFT_FRAMES = 8
SKIN_CLEARANCE_MM = 4.5


@dataclass(frozen=True, slots=True)
class Ranges:
    imt_mm: tuple[float, float] = (0.35, 1.3)
    tilt_deg: tuple[float, float] = (-15, 15)
    curvature_mm: tuple[float, float] = (-0.7, 0.7)
    diameter_mm: tuple[float, float] = (5.0, 8.0)
    cover_mm: tuple[float, float] = (0, 9)
    """Tissue over the artery's shallowest point, beyond the least there can be."""
    frequency_mhz: tuple[float, float] = (4.5, 11)
    bandwidth: tuple[float, float] = (0.5, 0.8)
    beam_wavelengths: tuple[float, float] = (1.8, 2.8)
    contrast_db: tuple[float, float] = (26, 44)
    noise_db: tuple[float, float] = (-48, -28)
    intima_db: tuple[float, float] = (-15, -2)
    media_db: tuple[float, float] = (-23, -14)
    tissue_db: tuple[float, float] = (-14, -6)
    specular: tuple[float, float] = (0.4, 0.85)
    gain_db: tuple[float, float] = (-18, 6)
    dynamic_range_db: tuple[float, float] = (48, 65)
    reverberation_db: tuple[float, float] = (-30, -18)
    side_lobe_db: tuple[float, float] = (-34, -24)
    clip_db: tuple[float, float] = (4, 10)
    lateral_step_mm: tuple[float, float] = (0.1, 0.3)
    width_mm: tuple[float, float] = (25, 40)
    heart_rate_bpm: tuple[float, float] = (50, 100)
    distension_mm: tuple[float, float] = (0.25, 0.8)
    slide_mm: tuple[float, float] = (0, 0.8)
    drift_mm: tuple[float, float] = (0, 0.8)
    jump_mm: tuple[float, float] = (1, 3)
    plaque_mm: tuple[float, float] = (1.5, 4.5)
    plaque_length_mm: tuple[float, float] = (9, 20)
    frame_rates_hz: tuple[float, ...] = (12, 19, 19, 19, 25, 30, 50, 100)
    artefact_chance: float = 0.2


USUAL = Ranges()
WIDER = Ranges(
    imt_mm=(0.35, 1.5),
    tilt_deg=(-20, 20),
    curvature_mm=(-1.1, 1.1),
    diameter_mm=(4.3, 9.0),
    cover_mm=(0, 15),
    frequency_mhz=(4, 12),
    bandwidth=(0.45, 0.9),
    beam_wavelengths=(1.6, 3.2),
    contrast_db=(23, 50),
    noise_db=(-55, -25),
    intima_db=(-17, 1),
    media_db=(-26, -13),
    tissue_db=(-16, -4),
    specular=(0.25, 0.9),
    gain_db=(-26, 10),
    dynamic_range_db=(44, 75),
    reverberation_db=(-30, -15),
    side_lobe_db=(-34, -21),
    clip_db=(2, 10),
    lateral_step_mm=(0.07, 0.35),
    width_mm=(20, 45),
    heart_rate_bpm=(42, 125),
    distension_mm=(0.15, 1.0),
    slide_mm=(0, 1.2),
    drift_mm=(0, 1.3),
    jump_mm=(0.5, 4.5),
    plaque_mm=(1.5, 5.0),
    plaque_length_mm=(7, 24),
    frame_rates_hz=(8, 15, 19, 19, 33, 60, 200, 400),
    artefact_chance=0.3,
)


def draw_scene(family: Family, seed: int, *, wider: bool = False) -> Scene:
    """The scene of `family` with this seed. A jump or a lift comes near frame `EVENT_FRAME`."""
    require_choice("the family", family, Family)
    require_within("seed", seed, LIMITS["seed"])
    draw = _Draw(np.random.default_rng((seed, FAMILIES.index(family), wider)), wider)
    scene = draw.timing(draw.artefacts(draw.scanner(draw.neck(seed, family))))
    match family:
        case "healthy":
            scene = draw.hindrances(scene)
        case "plaque":
            scene = draw.plaques(scene)
        case "no-artery":
            scene = draw.no_artery(scene)
        case "jump" | "lift":
            scene = draw.event(scene, family)
        case "unresolvable":
            scene = replace(scene, imt_mm=scene.pulse_mm * draw.between(0.4, 0.9))
    return draw.placed(scene)


class _Draw:
    def __init__(self, random: np.random.Generator, wider: bool) -> None:
        self._random = random
        self._ranges = WIDER if wider else USUAL

    def between(self, low: float, high: float) -> float:
        return float(self._random.uniform(low, high))

    def _chance(self, probability: float | None = None) -> bool:
        return self._random.random() < (probability or self._ranges.artefact_chance)

    def _pick(self, options: Sequence[Option]) -> Option:
        return options[int(self._random.integers(len(options)))]

    def _vary(self, scene: Scene, *names: str) -> Scene:
        drawn = {name: self.between(*getattr(self._ranges, name)) for name in names}
        return replace(scene, **drawn)  # type: ignore[arg-type]

    def neck(self, seed: int, family: Family) -> Scene:
        """Draws the wall first and then a probe that resolves it, so that thin walls are common."""
        scene = self._vary(
            Scene(seed, kind="envelope", muscle_bands=self._pick((0, 1, 2, 3))),
            *("imt_mm", "curvature_mm", "diameter_mm", "contrast_db", "noise_db", "intima_db"),
            *("media_db", "tissue_db", "specular", "heart_rate_bpm", "distension_mm", "slide_mm"),
            "drift_mm",
        )
        if family == "plaque":
            scene = replace(scene, imt_mm=self.between(0.5, 0.95))
        while True:
            scene = self._vary(scene, "tilt_deg", "frequency_mhz", "bandwidth", "beam_wavelengths")
            if self._chance(0.5):
                scene = replace(scene, tilt_deg=scene.tilt_deg / 3)
            if scene.imt_mm >= RESOLVABLE_WIDTHS * scene.resolution_mm:
                # Above 1.5 mm a stretch of wall would be a plaque.
                variation = min(self.between(0.02, 0.1), 1.5 / scene.imt_mm - 1)
                return replace(scene, imt_variation=variation, sweep_mm=self.between(0, 1))

    def scanner(self, scene: Scene) -> Scene:
        scene = self._vary(scene, "gain_db")
        kinds: tuple[Kind, ...] = ("rf",) * 5 + ("iq", "envelope", "bmode")
        kind = self._pick(kinds)
        if kind == "rf":
            rates_mhz = (20, 25, 40, 40, 40, 50, 62.5)
            sampling_mhz = self._pick([r for r in rates_mhz if r >= 3.2 * scene.frequency_mhz])
        else:
            sampling_mhz = SOUND_SPEED_MM_PER_US / (2 * scene.pulse_mm * self.between(0.15, 0.4))
        if kind == "bmode":
            scene = replace(self._vary(scene, "dynamic_range_db"), gain_db=self.between(-4, 4))
        if self._chance(0.5):
            scene = self._vary(scene, "lateral_step_mm")
            lines = round(self.between(*self._ranges.width_mm) / scene.lateral_step_mm)
            scene = replace(scene, lines=lines)
        return replace(scene, kind=kind, sampling_mhz=sampling_mhz)

    def artefacts(self, scene: Scene) -> Scene:
        if self._chance(0.35):
            above = self._chance(0.7)
            scene = replace(scene, vein="above" if above else "below", vein_mm=self.between(2, 8))
        if self._chance():
            delay_mm = scene.diameter_mm * self.between(0.25, 0.7)
            scene = replace(self._vary(scene, "reverberation_db"), reverberation_delay_mm=delay_mm)
        for name in ("side_lobe_db", "clip_db"):
            if self._chance():
                scene = self._vary(scene, name)
        if self._chance():
            scene = replace(scene, dc_offset=self.between(-1500, 1500))
        if self._chance():
            scene = replace(scene, gain_step_db=self.between(-6, 6))
        return scene

    def timing(self, scene: Scene) -> Scene:
        rate_hz = self._pick(self._ranges.frame_rates_hz)
        return replace(
            scene,
            frame_rate_hz=rate_hz,
            gain_step_s=self.between(4, 16) / rate_hz,
            timing_jitter=self.between(0.05, 0.4) if self._chance() else 0.0,
            dropped_fraction=self.between(0.05, 0.25) if self._chance() else 0.0,
        )

    def hindrances(self, scene: Scene) -> Scene:
        """A shadow, or an artery that leaves the plane; either leaves over half the wall."""
        width_mm = scene.geometry.width_mm
        if self._chance():
            centre_mm, length_mm = self.between(0, width_mm), width_mm * self.between(0.08, 0.22)
            return replace(scene, shadows=(Shadow(centre_mm, length_mm, self.between(30, 50)),))
        if self._chance():
            seen_mm = width_mm * self.between(0.55, 0.8)
            start_mm = self.between(-0.1 * width_mm, 1.1 * width_mm - seen_mm)
            return replace(scene, span_mm=(start_mm, start_mm + seen_mm))
        return scene

    def plaques(self, scene: Scene) -> Scene:
        width_mm = scene.geometry.width_mm
        layout = self._pick(("middle", "middle", "middle", "edge", "two"))
        centres = {
            "middle": [self.between(0.3, 0.7)],
            "edge": [self._pick((0.06, 0.94))],
            "two": [0.24, 0.76],
        }[layout]
        longest_mm = width_mm * (0.4 if layout == "two" else 0.6)
        plaques = []
        for centre in centres:
            length_mm = min(self.between(*self._ranges.plaque_length_mm), longest_mm)
            thinnest_mm, thickest_mm = self._ranges.plaque_mm
            thickness_mm = self.between(thinnest_mm, min(thickest_mm, 0.42 * length_mm))
            kind = self._pick(get_args(LesionKind))
            plaques.append(Lesion(kind, centre * width_mm, length_mm, thickness_mm))
        diameter_mm = max(scene.diameter_mm, max(plaque.thickness_mm for plaque in plaques) + 1.5)
        sweep_mm = self.between(1, 4) if layout == "middle" and self._chance(0.5) else 0.3
        return replace(scene, plaques=tuple(plaques), diameter_mm=diameter_mm, sweep_mm=sweep_mm)

    def no_artery(self, scene: Scene) -> Scene:
        if self._chance(0.1):
            return replace(scene, subject="air")
        if self._chance(0.33):
            return replace(scene, subject="cross-section", vein="none", tilt_deg=0, slide_mm=0)
        still = replace(scene, distension_mm=0, vein="none", vein_mm=self.between(3, 9))
        return replace(still, subject="vein" if self._chance(0.6) else "tissue")

    def event(self, scene: Scene, family: Family) -> Scene:
        interval_s = 1 / (scene.frame_rate_hz * (1 - scene.dropped_fraction))
        at_s = (EVENT_FRAME - 0.5) * interval_s
        down_mm = self._pick((-1, 1)) * self.between(*self._ranges.jump_mm)
        lifts = (Lift(at_s, LIFT_FRAMES * interval_s),) if family == "lift" else ()
        return replace(scene, jumps=(Jump(at_s, self.between(-5, 5), down_mm),), lifts=lifts)

    def placed(self, scene: Scene) -> Scene:
        """Choose the depth and the picture's height so that the whole artery stays in view."""
        tilt = math.radians(scene.tilt_deg)
        along_mm = scene.geometry.width_mm / 2 + sum(abs(jump.along_mm) for jump in scene.jumps)
        swing_mm = (
            along_mm * abs(math.tan(tilt))
            + 1.5 * abs(scene.curvature_mm)
            + scene.drift_mm
            + scene.distension_mm
            + sum(abs(jump.down_mm) for jump in scene.jumps)
        )
        above_mm = (scene.diameter_mm + scene.imt_mm) / math.cos(tilt)
        above_mm += scene.vein_mm if scene.vein == "above" else 0
        depth_mm = SKIN_CLEARANCE_MM + swing_mm + above_mm + self.between(*self._ranges.cover_mm)
        below_mm = self.between(4, 10) + (scene.vein_mm if scene.vein == "below" else 0)
        samples = round((depth_mm + swing_mm + below_mm) / scene.geometry.axial_step_mm)
        return replace(scene, depth_mm=depth_mm, samples=samples)
