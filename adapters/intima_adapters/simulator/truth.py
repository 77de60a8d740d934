"""What is really in a frame: the anatomical interfaces, on which the echoes are centred."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intima_adapters.simulator.anatomy import Anatomy, Curve
from intima_adapters.simulator.motion import Pose
from intima_adapters.simulator.scene import Scene, amplitude
from intima_adapters.simulator.tissue import SKIN_MM
from intima_engine import Plaque

Mask = NDArray[np.bool_]

VISIBLE_LOSS = amplitude(-6)
ADVENTITIA_IN_VIEW_MM = 0.5
PLAQUE_FREE_MM = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Truth:
    """The arrays have a value for every line. Curves are NaN where no artery lies along them."""

    seq: int
    time_s: float
    x_mm: Curve
    li_mm: Curve
    ma_mm: Curve
    near_mm: Curve
    """The near wall's intima-lumen interface."""
    thickness_mm: Curve
    """From LI to MA, perpendicular to the wall."""
    visible: Mask
    """Where LI and MA are in the picture and in the scan plane, and lose under 6 dB to a shadow."""
    healthy: Mask
    """Where no plaque adds as much as 0.05 mm."""
    in_plaque: Mask
    """Where a plaque meets a Mannheim criterion; its feet are neither this nor `healthy`."""
    imt_mm: float | None
    """The mean thickness where it is `visible` and `healthy`."""
    diameter_mm: float | None
    """The mean lumen diameter over the same lines, perpendicular to the wall."""
    plaques: tuple[Plaque, ...]
    """The stretches that are `in_plaque`, with their sizes even where a shadow hides MA."""


def find_truth(
    scene: Scene, anatomy: Anatomy, columns: slice, pose: Pose, seq: int, time_s: float
) -> Truth:
    x_mm = np.arange(scene.lines) * scene.lateral_step_mm
    present = (anatomy.in_plane[columns] > 0) & (scene.subject == "artery" and not pose.lifted)
    li_mm = np.where(present, anatomy.li_mm[columns] + pose.far_down_mm, np.nan)
    ma_mm = np.where(present, anatomy.ma_mm[columns] + pose.far_down_mm, np.nan)
    near_mm = np.where(present, anatomy.near_mm[columns] + pose.near_down_mm, np.nan)
    cosine, healthy_imt_mm = anatomy.cosine[columns], anatomy.healthy_imt_mm[columns]
    thickness_mm = (ma_mm - li_mm) * cosine
    visible = (
        ((anatomy.in_plane**2 * anatomy.transmission * anatomy.under_cap)[columns] > VISIBLE_LOSS)
        & (anatomy.li_mm[columns] > SKIN_MM + 0.5)
        & (li_mm > 0)
        & (ma_mm < scene.geometry.bottom_mm - ADVENTITIA_IN_VIEW_MM)
    )
    bulge_mm = thickness_mm - healthy_imt_mm
    healthy = bulge_mm < PLAQUE_FREE_MM
    in_plaque = ~healthy & (
        (bulge_mm >= np.minimum(0.5, healthy_imt_mm / 2)) | (thickness_mm > 1.5)
    )
    measurable = visible & healthy
    return Truth(
        seq,
        time_s,
        x_mm,
        li_mm,
        ma_mm,
        near_mm,
        thickness_mm,
        visible,
        healthy,
        in_plaque,
        _mean(thickness_mm[measurable]),
        _mean(((li_mm - near_mm) * cosine)[measurable]),
        tuple(
            Plaque(
                float(x_mm[start]),
                float(x_mm[end - 1]),
                float(thickness_mm[start:end].max()),
                float((ma_mm - li_mm)[start:end].sum() * scene.lateral_step_mm),
            )
            for start, end in np.flatnonzero(np.diff(np.r_[0, in_plaque, 0])).reshape(-1, 2)
        ),
    )


def _mean(values: Curve) -> float | None:
    return float(values.mean()) if len(values) else None
