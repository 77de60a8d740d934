"""From fitted curves to an outline: where the wall can be seen, and how thick it is there."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.compiling import kernel
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.result import Plaque
from intima_engine.wall.curves import (
    LEVEL,
    LINE,
    PARABOLA,
    bridge,
    in_runs,
    quantile,
    slope_of,
    smooth,
)
from intima_engine.wall.fit.bands import Bands
from intima_engine.wall.fit.edges import Layers, leading_edges
from intima_engine.wall.fit.plaque import PLAIN_BULGE_MM, find_plaques, least_bulge_mm
from intima_engine.wall.fit.traits import Traits, traits_of
from intima_engine.wall.fit.visibility import SHORTEST_STRETCH, visibility

SHORTEST_MM = 5.0
"""Less wall than this gives neither an IMT nor a diameter."""
RESOLVED_MM = 0.28
"""Just over the closest that the curves may lie: at that limit they are held apart, not seen."""
DIMMER_CAP_DB, CAP_RISE_DB = 6.0, 15.0
"""A bright cap lies at most this far under the healthy intima, and this far over blood."""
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
    traits: Traits
    compressed: bool

    @property
    def explained(self) -> float:
        """In columns. A bright cap counts extra, since a wall drawn under it passes it over."""
        cap_db = quantile(self.layers.intima_db, self.usable, 0.5) - DIMMER_CAP_DB
        capped = self.in_plaque & (self.thickness_mm > self.surrounding_mm + PLAIN_BULGE_MM)
        capped &= self.layers.intima_db > np.maximum(cap_db, self.layers.lumen_db + CAP_RISE_DB)
        return float(np.count_nonzero(self.valid | self.in_plaque) + np.count_nonzero(capped))


def outline_of(x_mm: Floats, bands: Bands, fitted_mm: Floats) -> Outline:
    calm_mm = np.array((smooth(fitted_mm[LI], 1.3, PARABOLA), smooth(fitted_mm[MA], 2.0, PARABOLA)))
    curves_mm, layers = leading_edges(bands, calm_mm)
    li_seen, ma_seen, double = visibility(layers, bands.compressed)

    ma_mm = curves_mm[MA] = bridge(curves_mm[MA], ma_seen, 10)
    cosine, thickness_mm, surrounding_mm = _thickness(curves_mm, smooth(ma_mm, 3.0, LINE), double)
    plaques, in_plaque = find_plaques(
        x_mm, curves_mm, thickness_mm, surrounding_mm, layers, ma_seen, double
    )
    valid, usable, known = _validity(
        thickness_mm, surrounding_mm, li_seen, ma_seen, double, in_plaque
    )
    thickness_mm = np.maximum(bridge(thickness_mm, known, LEVEL), RESOLVED_MM)
    curves_mm[LI] = ma_mm - thickness_mm / cosine
    return Outline(
        curves_mm=curves_mm,
        cosine=cosine,
        thickness_mm=thickness_mm,
        surrounding_mm=surrounding_mm,
        ma_seen=ma_seen,
        in_plaque=in_plaque,
        valid=valid,
        usable=usable,
        plaques=plaques,
        layers=layers,
        traits=traits_of(ma_mm, thickness_mm, layers, ma_seen, in_plaque, valid, usable),
        compressed=bands.compressed,
    )


@kernel
def _thickness(curves_mm: Floats, shape_mm: Floats, double: Flags) -> tuple[Floats, Floats, float]:
    """The cosine of the tilt of `shape_mm`, the thickness square to it, and the surrounding one.

    That is the median of the thin part of the wall, however much of the view a plaque fills.
    """
    cosine, thickness_mm = slope_of(shape_mm), np.empty(double.size)
    for x in range(double.size):
        cosine[x] = COLUMN_MM / np.sqrt(COLUMN_MM * COLUMN_MM + cosine[x] * cosine[x])
        thickness_mm[x] = (curves_mm[MA, x] - curves_mm[LI, x]) * cosine[x]
    thin_mm, thin = quantile(thickness_mm, double, 0.2), double.copy()
    for x in range(double.size):
        thin[x] &= thickness_mm[x] < thin_mm + least_bulge_mm(thin_mm)
    return cosine, thickness_mm, quantile(thickness_mm, thin, 0.5)


@kernel
def _validity(
    thickness_mm: Floats,
    surrounding_mm: float,
    li_seen: Flags,
    ma_seen: Flags,
    double: Flags,
    in_plaque: Flags,
) -> tuple[Flags, Flags, Flags]:
    """Where the wall is valid, where it is usable, and where its thickness is known."""
    sound, known = np.empty(double.size, np.bool_), np.empty(double.size, np.bool_)
    for x in range(double.size):
        bulge_mm, resolved = thickness_mm[x] - surrounding_mm, thickness_mm[x] >= RESOLVED_MM
        plausible = -THINNING * surrounding_mm < bulge_mm < least_bulge_mm(surrounding_mm)
        sound[x] = resolved & (ma_seen[x] if in_plaque[x] else double[x] & plausible)
        known[x] = resolved & (li_seen[x] | in_plaque[x])
    valid = in_runs(sound, SHORTEST_STRETCH)
    usable = valid.copy()
    for x in range(double.size):
        usable[x] &= not in_plaque[x]
    return valid, usable, known


def guides_for(curves_mm: Floats) -> Floats:
    """Curves for the bands to follow: the wall's shape without the speckle's."""
    ma_mm = smooth(curves_mm[MA], 4.0, PARABOLA)
    return np.array((ma_mm - smooth(ma_mm - curves_mm[LI], 1.4, PARABOLA), ma_mm))
