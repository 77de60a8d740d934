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
    healthy_imt_mm: Curve
    """What the thickness would be without the plaques."""
    visible: Mask
    """Where LI and MA are in the picture and in the scan plane, and lose under 6 dB to a shadow."""

    @property
    def healthy(self) -> Mask:
        """Where no plaque adds as much as 0.05 mm."""
        return self.thickness_mm - self.healthy_imt_mm < PLAQUE_FREE_MM

    @property
    def in_plaque(self) -> Mask:
        """Where a plaque meets a Mannheim criterion. Its feet are neither this nor `healthy`."""
        bulge_mm = self.thickness_mm - self.healthy_imt_mm
        protrudes = bulge_mm >= np.minimum(0.5, self.healthy_imt_mm / 2)
        return ~self.healthy & (protrudes | (self.thickness_mm > 1.5))

    @property
    def imt_mm(self) -> float | None:
        """The mean thickness where the wall is `visible` and `healthy`."""
        return self._mean(self.thickness_mm)

    @property
    def diameter_mm(self) -> float | None:
        """The mean lumen diameter over the same lines, perpendicular to the wall."""
        cosine = self.thickness_mm / (self.ma_mm - self.li_mm)
        return self._mean((self.li_mm - self.near_mm) * cosine)

    @property
    def plaques(self) -> tuple[Plaque, ...]:
        """The stretches that are `in_plaque`, with their sizes even where a shadow hides MA."""
        edges = np.flatnonzero(np.diff(np.r_[0, self.in_plaque, 0])).reshape(-1, 2)
        areas_mm2 = (self.ma_mm - self.li_mm) * (self.x_mm[1] - self.x_mm[0])
        return tuple(
            Plaque(
                float(self.x_mm[start]),
                float(self.x_mm[end - 1]),
                float(self.thickness_mm[start:end].max()),
                float(areas_mm2[start:end].sum()),
            )
            for start, end in edges
        )

    def _mean(self, values: Curve) -> float | None:
        values = values[self.visible & self.healthy]
        return float(values.mean()) if len(values) else None


def find_truth(
    scene: Scene, anatomy: Anatomy, columns: slice, pose: Pose, seq: int, time_s: float
) -> Truth:
    present = (anatomy.in_plane[columns] > 0) & (scene.subject == "artery" and not pose.lifted)
    li_mm = np.where(present, anatomy.li_mm[columns] + pose.far_down_mm, np.nan)
    ma_mm = np.where(present, anatomy.ma_mm[columns] + pose.far_down_mm, np.nan)
    near_mm = np.where(present, anatomy.near_mm[columns] + pose.near_down_mm, np.nan)
    visible = (
        ((anatomy.in_plane**2 * anatomy.transmission * anatomy.under_cap)[columns] > VISIBLE_LOSS)
        & (anatomy.li_mm[columns] > SKIN_MM + 0.5)
        & (li_mm > 0)
        & (ma_mm < scene.geometry.bottom_mm - ADVENTITIA_IN_VIEW_MM)
    )
    x_mm = np.arange(scene.lines) * scene.lateral_step_mm
    thickness_mm = (ma_mm - li_mm) * anatomy.cosine[columns]
    healthy_imt_mm = anatomy.healthy_imt_mm[columns].copy()
    return Truth(seq, time_s, x_mm, li_mm, ma_mm, near_mm, thickness_mm, healthy_imt_mm, visible)
