"""The artery at rest, as curves over x. Both the echoes and the truth are made from these."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intima_adapters.simulator.scene import Lesion, Purpose, Scene, amplitude

Curve = NDArray[np.floating[Any]]

CURVATURE_REACH_MM = 19.0
UNDULATION_MM = 0.06
PLANE_EDGE_MM = 3.0
SHADOW_EDGE_MM = 1.0
CALCIFIED_SHARE = 0.35
CALCIUM_LOSS_DB = 42.0


@dataclass(frozen=True, slots=True, eq=False)
class Anatomy:
    """Each field has a value for every `x_mm`. Interfaces are depths; thicknesses perpendicular."""

    x_mm: Curve
    near_outer_mm: Curve
    near_mm: Curve
    li_mm: Curve
    ma_mm: Curve
    cosine: Curve
    """Of the wall's slope."""
    healthy_imt_mm: Curve
    """What the thickness would be without the plaques."""
    in_plane: Curve
    """1 where the scan plane cuts through the lumen, 0 where it misses the artery."""
    transmission: Curve
    """The share of the amplitude that the scene's shadows leave."""
    calcium: Curve
    """1 where a plaque's cap is calcified."""

    @property
    def under_cap(self) -> Curve:
        """The share of the amplitude that gets past a calcified cap."""
        return np.power(amplitude(-CALCIUM_LOSS_DB), self.calcium)


def build_anatomy(scene: Scene, x_mm: Curve) -> Anatomy:
    transmission = np.ones_like(x_mm)
    for shadow in scene.shadows:
        inside = window(x_mm, shadow.centre_mm, shadow.length_mm, SHADOW_EDGE_MM)
        transmission *= amplitude(-shadow.loss_db) ** inside
    if scene.subject == "cross-section":
        return _cross_section(scene, x_mm, transmission)
    random = scene.random(Purpose.SHAPE)
    from_middle_mm = x_mm - scene.geometry.width_mm / 2
    course_mm = (
        scene.depth_mm
        + from_middle_mm * math.tan(math.radians(scene.tilt_deg))
        + scene.curvature_mm * (np.hypot(1, from_middle_mm / CURVATURE_REACH_MM) - 1) / (2**0.5 - 1)
        + UNDULATION_MM * waves(random, x_mm, 18)
    )
    cosine = 1 / np.hypot(1, np.gradient(course_mm, x_mm))
    imt_mm, near_imt_mm = (
        scene.imt_mm * (1 + scene.imt_variation * waves(random, x_mm, 14)) for _ in range(2)
    )
    near_mm = course_mm - (scene.diameter_mm + UNDULATION_MM * waves(random, x_mm, 25)) / cosine
    # The thickness varies at both interfaces alike, so neither is the smoother one.
    ma_mm = course_mm + (imt_mm + scene.imt_mm) / 2 / cosine
    thickness_mm, calcium = imt_mm, np.zeros_like(x_mm)
    for plaque in scene.plaques:
        bulge_mm = (plaque.thickness_mm - imt_mm) * plaque_profile(plaque, x_mm)
        thickness_mm = np.maximum(thickness_mm, imt_mm + bulge_mm)
        if plaque.kind == "calcified":
            length_mm = CALCIFIED_SHARE * plaque.length_mm
            calcium = np.maximum(calcium, window(x_mm, plaque.centre_mm, length_mm, SHADOW_EDGE_MM))
    return Anatomy(
        x_mm,
        near_mm - near_imt_mm / cosine,
        near_mm,
        ma_mm - thickness_mm / cosine,
        ma_mm,
        cosine,
        imt_mm,
        _in_plane(scene, x_mm),
        transmission,
        calcium,
    )


def plaque_profile(plaque: Lesion, x_mm: Curve) -> Curve:
    """1 at the top and 0 beyond the feet, with one shoulder steeper than the other."""
    place = np.clip(2 * (x_mm - plaque.centre_mm) / plaque.length_mm, -1, 1)
    # The lean follows from the size, so that a plaque keeps its shape wherever it is put.
    lean = 0.2 * math.sin(7 * plaque.length_mm + 13 * plaque.thickness_mm)
    return np.asarray(np.cos(np.pi / 2 * (place + lean * (1 - place**2))) ** 2)


def waves(random: np.random.Generator, x_mm: Curve, length_mm: float) -> Curve:
    """A smooth random curve within -1 and 1, of wavelengths about `length_mm`."""
    lengths_mm = length_mm * random.uniform(0.6, 1.8, (3, 1))
    curve: Curve = np.sin(2 * np.pi * (x_mm / lengths_mm + random.random((3, 1)))).mean(axis=0)
    return curve


def window(x_mm: Curve, centre_mm: float, length_mm: float, edge_mm: float) -> Curve:
    """1 inside, 0 outside and a half at the ends, changing over `edge_mm`."""
    inside_mm = length_mm / 2 - np.abs(x_mm - centre_mm)
    return np.asarray(np.clip(inside_mm / edge_mm + 0.5, 0, 1))


def _in_plane(scene: Scene, x_mm: Curve) -> Curve:
    if scene.subject != "artery":
        return np.zeros_like(x_mm)
    if scene.span_mm is None:
        return np.ones_like(x_mm)
    inside_mm = np.minimum(x_mm - scene.span_mm[0], scene.span_mm[1] - x_mm)
    return np.asarray(np.clip(1 + inside_mm / PLANE_EDGE_MM, 0, 1))


def _cross_section(scene: Scene, x_mm: Curve, transmission: Curve) -> Anatomy:
    radius_mm = scene.diameter_mm / 2
    centre_mm = scene.depth_mm - radius_mm
    from_middle_mm = x_mm - scene.geometry.width_mm / 2
    inner_mm, outer_mm = (
        np.sqrt(np.maximum(ring_mm**2 - from_middle_mm**2, 0))
        for ring_mm in (radius_mm, radius_mm + scene.imt_mm)
    )
    return Anatomy(
        x_mm,
        centre_mm - outer_mm,
        centre_mm - inner_mm,
        centre_mm + inner_mm,
        centre_mm + outer_mm,
        inner_mm / radius_mm,
        np.full_like(x_mm, scene.imt_mm),
        (outer_mm > 0).astype(float),
        transmission,
        np.zeros_like(x_mm),
    )
