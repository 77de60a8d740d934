"""From fitted curves to an outline: where the wall can be seen, and how thick it is there."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.echo.grid import COLUMN_MM, columns_in
from intima_engine.model.posterior import LI, MA
from intima_engine.result import Plaque
from intima_engine.wall.bands import Bands
from intima_engine.wall.curves import bridge, in_runs, quantile, slope_of, smooth
from intima_engine.wall.edges import Layers, leading_edges
from intima_engine.wall.plaque import find_plaques, least_bulge_mm

LEAST_INTIMA_RISE_DB = 4.0
LEAST_ADVENTITIA_RISE_DB = 5.0
LEAST_CONTRAST_DB = 12.0
DIMMEST_ADVENTITIA_DB = -20.0
LEAST_SURFACE_RISE_DB = 8.0
HAZE_DB = 9.0
DIMMEST_CAP_DB = -14.0
"""Only something bright casts a shadow: a fainter echo over no MA is not the wall."""
SHORTEST_STRETCH_MM = 2.25
THINNEST_MM = 0.28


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


def outline_of(x_mm: Floats, bands: Bands, fitted_mm: Floats) -> Outline:
    calm_mm = np.array((smooth(fitted_mm[LI], 1.3, 2), smooth(fitted_mm[MA], 2.0, 2)))
    curves_mm, layers = leading_edges(bands, calm_mm)
    lumen_db, intima_db, adventitia_db = layers.lumen_db, layers.intima_db, layers.adventitia_db
    shortest = columns_in(SHORTEST_STRETCH_MM)
    faintest_db = -42.0 if bands.compressed else -32.0
    li_seen = (intima_db - lumen_db >= LEAST_INTIMA_RISE_DB) & (intima_db >= faintest_db)
    ma_seen = (
        (adventitia_db - layers.media_db >= LEAST_ADVENTITIA_RISE_DB)
        & (adventitia_db - lumen_db >= LEAST_CONTRAST_DB)
        & (adventitia_db >= DIMMEST_ADVENTITIA_DB)
    )
    ma_seen = in_runs(ma_seen, shortest)
    li_seen = in_runs(li_seen & (ma_seen | (intima_db >= DIMMEST_CAP_DB)), shortest)
    double = li_seen & ma_seen & (layers.pause < (0.3 if bands.compressed else 0.0))

    curves_mm[MA] = bridge(curves_mm[MA], ma_seen, 10)
    cosine = 1 / np.hypot(1, slope_of(smooth(curves_mm[MA], 3.0)) / COLUMN_MM)
    thickness_mm = (curves_mm[MA] - curves_mm[LI]) * cosine
    surrounding_mm = _surrounding_mm(thickness_mm, double)
    li_seen &= thickness_mm >= THINNEST_MM
    thickness_mm = bridge(thickness_mm, li_seen, 0) if li_seen.any() else np.full_like(cosine, 0.6)
    curves_mm[LI] = curves_mm[MA] - thickness_mm / cosine

    plaques, in_plaque = find_plaques(
        x_mm,
        curves_mm,
        thickness_mm,
        surrounding_mm,
        li_seen & _is_surface(layers, double),
        ma_seen,
    )
    bulge_mm = thickness_mm - surrounding_mm
    plausible = (bulge_mm < least_bulge_mm(surrounding_mm)) & (bulge_mm > -0.35 * surrounding_mm)
    healthy = double & li_seen & plausible & (layers.inside_db < adventitia_db - 3)
    valid = in_runs(np.where(in_plaque, li_seen & ma_seen, healthy), shortest)
    return Outline(
        curves_mm,
        cosine,
        thickness_mm,
        surrounding_mm,
        ma_seen,
        in_plaque,
        valid,
        valid & ~in_plaque,
        plaques,
        layers,
        bands.compressed,
    )


def _is_surface(layers: Layers, double: Flags) -> Flags:
    """Where LI could be a plaque's surface: an echo that stands out under clear blood."""
    clear_db = quantile(layers.lumen_db, double, 0.5) + HAZE_DB
    return (layers.intima_db - layers.lumen_db >= LEAST_SURFACE_RISE_DB) & (
        layers.lumen_db < clear_db
    )


def _surrounding_mm(thickness_mm: Floats, double: Flags) -> float:
    """The median of the thin part of the wall, however much of the view a plaque fills."""
    thin_mm = quantile(thickness_mm, double, 0.2)
    return quantile(thickness_mm, double & (thickness_mm < thin_mm + least_bulge_mm(thin_mm)), 0.5)


def guides_for(curves_mm: Floats) -> Floats:
    """Curves for the bands to follow: the wall's shape without the speckle's."""
    ma_mm = smooth(curves_mm[MA], 4.0, 2)
    return np.array((ma_mm - smooth(ma_mm - curves_mm[LI], 1.8, 2), ma_mm))
