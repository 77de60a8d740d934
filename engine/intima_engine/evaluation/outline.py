"""One reader's LI and MA on one frame."""

from dataclasses import dataclass

import numpy as np

from intima_engine.result import Curve, Mask, Result

# Curves are compared this finely, so that no figure depends on how densely they were traced.
GRID_STEP_MM = 0.05
SLOPE_SPAN_MM = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    """Depths at a rising `x_mm`, straight between points, NaN where nothing was traced."""

    x_mm: Curve
    li_mm: Curve
    ma_mm: Curve

    @classmethod
    def of(cls, result: Result) -> "Outline":
        """What a result claims: its curves where they are valid."""
        li_mm, ma_mm = (np.where(result.valid, mm, np.nan) for mm in (result.li_mm, result.ma_mm))
        return cls(result.x_mm, li_mm, ma_mm)

    @property
    def traced(self) -> Mask:
        """Where there are both curves."""
        return np.isfinite(self.li_mm + self.ma_mm)

    @property
    def has_stretch(self) -> bool:
        """Whether two neighbouring points have both curves."""
        traced = self.traced
        return bool((traced[:-1] & traced[1:]).any())

    def at(self, x_mm: Curve) -> "Outline":
        """The same curves at other places; NaN beyond the ends and in gaps."""
        if not len(self.x_mm):
            return Outline(x_mm, np.full(len(x_mm), np.nan), np.full(len(x_mm), np.nan))
        li_mm, ma_mm = (
            np.interp(x_mm, self.x_mm, mm, np.nan, np.nan) for mm in (self.li_mm, self.ma_mm)
        )
        return Outline(x_mm, li_mm, ma_mm)

    def on_grid(self) -> "Outline":
        """Evenly sampled, from the first traced place to the last."""
        x_mm = self.x_mm[self.traced]
        if len(x_mm) < 2:
            return self.at(x_mm[:0])
        count = round((x_mm[-1] - x_mm[0]) / GRID_STEP_MM) + 2
        return self.at(np.linspace(x_mm[0], x_mm[-1], count))

    def only(self, kept: Mask) -> "Outline":
        li_mm, ma_mm = (np.where(kept, mm, np.nan) for mm in (self.li_mm, self.ma_mm))
        return Outline(self.x_mm, li_mm, ma_mm)

    def shifted(self, down_mm: float) -> "Outline":
        return Outline(self.x_mm, self.li_mm + down_mm, self.ma_mm + down_mm)

    def thickness_mm(self) -> Curve:
        """Perpendicular to MA, whose slope is taken over 2 mm so that a shaky hand adds none."""
        traced = self.traced
        if traced.sum() < 2:
            return np.full(len(self.x_mm), np.nan)
        x_mm, ma_mm = self.x_mm[traced], self.ma_mm[traced]
        left_mm, right_mm = (
            np.clip(self.x_mm.clip(x_mm[0], x_mm[-1]) + side * SLOPE_SPAN_MM, x_mm[0], x_mm[-1])
            for side in (-0.5, 0.5)
        )
        rise_mm = np.interp(right_mm, x_mm, ma_mm) - np.interp(left_mm, x_mm, ma_mm)
        secants: Curve = np.hypot(1.0, rise_mm / (right_mm - left_mm))
        return (self.ma_mm - self.li_mm) / secants
