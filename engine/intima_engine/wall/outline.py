"""From fitted curves to an outline: where the wall can be seen, and how thick it is there."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.result import Plaque
from intima_engine.wall.bands import Bands
from intima_engine.wall.curves import bridge, in_runs, quantile, slope_of, smooth
from intima_engine.wall.edges import Layers, leading_edges
from intima_engine.wall.plaque import find_plaques, least_bulge_mm
from intima_engine.wall.visibility import SHORTEST_STRETCH, visibility

RESOLVED_MM = 0.28
"""Just over the closest that the curves may lie: at that limit they are held apart, not seen."""
THINNING = 0.35
"""The share by which a stretch may be thinner than the wall around it."""


@dataclass(frozen=True, slots=True)
class Outline:
    """The far wall in one frame, with a value for each column."""

    curves_mm: Floats
    """LI and MA. Where one cannot be seen, it runs straight on."""
    cosine: Floats
    """Of the wall's tilt."""
    thickness_mm: Floats
    surrounding_mm: float
    """The thickness of the wall that is free of plaque."""
    ma_seen: Flags
    in_plaque: Flags
    """Where a plaque or its feet lie."""
    valid: Flags
    usable: Flags
    """Valid and free of plaque."""
    plaques: tuple[Plaque, ...]
    layers: Layers
    compressed: bool

    @property
    def explained_columns(self) -> int:
        return int(np.count_nonzero(self.valid | self.in_plaque))


def outline_of(x_mm: Floats, bands: Bands, fitted_mm: Floats) -> Outline:
    calm_mm = np.array((smooth(fitted_mm[LI], 1.3, 2), smooth(fitted_mm[MA], 2.0, 2)))
    curves_mm, layers = leading_edges(bands, calm_mm)
    li_seen, ma_seen, double = visibility(layers, bands.compressed)

    curves_mm[MA] = bridge(curves_mm[MA], ma_seen, 10)
    cosine = 1 / np.hypot(1, slope_of(smooth(curves_mm[MA], 3.0)) / COLUMN_MM)
    thickness_mm = (curves_mm[MA] - curves_mm[LI]) * cosine
    surrounding_mm = _surrounding_mm(thickness_mm, double)
    bulge_mm = thickness_mm - surrounding_mm
    plaques, in_plaque = find_plaques(
        x_mm, curves_mm, thickness_mm, surrounding_mm, layers, ma_seen, double
    )
    plausible = (bulge_mm < least_bulge_mm(surrounding_mm)) & (
        bulge_mm > -THINNING * surrounding_mm
    )
    resolved = thickness_mm >= RESOLVED_MM
    valid = in_runs(np.where(in_plaque, ma_seen, double & plausible) & resolved, SHORTEST_STRETCH)

    known = (li_seen | in_plaque) & resolved
    thickness_mm = np.maximum(bridge(thickness_mm, known, 0), RESOLVED_MM)
    curves_mm[LI] = curves_mm[MA] - thickness_mm / cosine
    return Outline(
        curves_mm=curves_mm,
        cosine=cosine,
        thickness_mm=thickness_mm,
        surrounding_mm=surrounding_mm,
        ma_seen=ma_seen,
        in_plaque=in_plaque,
        valid=valid,
        usable=valid & ~in_plaque,
        plaques=plaques,
        layers=layers,
        compressed=bands.compressed,
    )


def _surrounding_mm(thickness_mm: Floats, double: Flags) -> float:
    """The median of the thin part of the wall, however much of the view a plaque fills."""
    thin_mm = quantile(thickness_mm, double, 0.2)
    return quantile(thickness_mm, double & (thickness_mm < thin_mm + least_bulge_mm(thin_mm)), 0.5)


def guides_for(curves_mm: Floats) -> Floats:
    """Curves for the bands to follow: the wall's shape without the speckle's."""
    ma_mm = smooth(curves_mm[MA], 4.0, 2)
    return np.array((ma_mm - smooth(ma_mm - curves_mm[LI], 1.4, 2), ma_mm))
