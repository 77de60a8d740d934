"""Plaque by the Mannheim criteria: a focal thickening that protrudes into the lumen."""

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.compiling import inner
from intima_engine.echo.grid import COLUMN_MM, columns_in
from intima_engine.model.posterior import LI, MA
from intima_engine.result import Plaque
from intima_engine.wall.curves import PARABOLA, bridge, quantile, runs, smooth
from intima_engine.wall.fit.edges import Layers
from intima_engine.wall.fit.visibility import BURIED_DB, DIMMEST_CAP_DB

PROTRUSION_MM = 0.5
RATIO = 1.5
THICKNESS_MM = 1.5

FOCAL_MM = 0.3
"""A smaller bulge is within the spread of a healthy wall, whichever criterion it meets."""
SHORTEST_MM = 2.0
FOOT_MM = 0.06
"""A plaque's feet reach out to where it adds less than this. They are no part of the IMT."""
SURFACE_RISE_DB = 4.5
PLAIN_RISE_DB, PLAIN_BULGE_MM = 12.0, 0.9
"""A surface this strong and this high is neither haze nor clutter."""
BRIGHTEST_HAZE_DB = -27.0
HAZE_DB = 5.0
"""Over the healthy wall's lumen. Under a haze as bright as that, the true surface is higher up."""
UNBROKEN_RISE_DB, TALL_MM = 6.0, 2.0
PLAIN_BEND = 3
LEAST_SEEN = 0.5
"""The share of a plaque's surface that must show."""
LEAST_SHARP = 0.45
"""And of its top, sharply. The beam's width smears a steep flank."""
LEAST_SHARP_FLANKS = 0.3


@inner
def least_bulge_mm(surrounding_mm: float) -> float:
    """What a plaque adds to the wall around it, at the least."""
    least_mm = min(PROTRUSION_MM, (RATIO - 1) * surrounding_mm, THICKNESS_MM - surrounding_mm)
    return max(least_mm, FOCAL_MM)


def find_plaques(
    x_mm: Floats,
    curves_mm: Floats,
    thickness_mm: Floats,
    surrounding_mm: float,
    layers: Layers,
    ma_seen: Flags,
    double: Flags,
) -> tuple[tuple[Plaque, ...], Flags]:
    """The plaques, and the columns that they and their feet cover."""
    covered = np.zeros(len(x_mm), np.bool_)
    bulge_mm = thickness_mm - surrounding_mm
    excess_mm = bulge_mm - least_bulge_mm(surrounding_mm)
    plaques = []
    for start, stop in runs(excess_mm >= 0, columns_in(SHORTEST_MM), 1).tolist():
        body = slice(start, stop)
        feet = _with_feet(bulge_mm, start, stop)
        if not _shows(layers, ma_seen, double, body, bulge_mm) or not _protrudes(
            curves_mm, body, feet, bulge_mm
        ):
            continue
        covered[feet] = True
        start_mm = x_mm[start] - _overhang_mm(excess_mm, start, start - 1)
        end_mm = x_mm[stop - 1] + _overhang_mm(excess_mm, stop - 1, stop)
        peak_mm = float(thickness_mm[body].max())
        heights_mm = (curves_mm[MA] - curves_mm[LI])[body]
        area_mm2 = np.trapezoid(
            np.r_[heights_mm[0], heights_mm, heights_mm[-1]], np.r_[start_mm, x_mm[body], end_mm]
        )
        met = {
            "protrusion": peak_mm - surrounding_mm >= PROTRUSION_MM,
            "ratio": peak_mm >= RATIO * surrounding_mm,
            "thickness": peak_mm > THICKNESS_MM,
        }
        measurable = not len(runs(~ma_seen[body], 2, 0))
        plaques.append(
            Plaque(
                max(float(start_mm), 0.0),
                float(end_mm),
                peak_mm if measurable else None,
                float(area_mm2) if measurable else None,
                tuple(name for name in met if met[name]) if measurable else ("protrusion",),
            )
        )
    return tuple(plaques), covered


def _shows(layers: Layers, ma_seen: Flags, double: Flags, body: slice, bulge_mm: Floats) -> bool:
    """Whether LI lies on a surface that stands out under clear blood."""
    lumen_db, surface_db = layers.lumen_db[body], layers.intima_db[body]
    rises = (surface_db - lumen_db >= SURFACE_RISE_DB) & (
        ma_seen[body] | (surface_db >= DIMMEST_CAP_DB)
    )
    # Clutter is fainter than the intima under it. A dark cap on a bright core is not.
    intima_db = quantile(layers.intima_db, double, 0.5)
    sharp = (
        rises
        & (lumen_db < quantile(layers.lumen_db, double, 0.5) + HAZE_DB)
        & (np.minimum(layers.core_db[body], intima_db) < surface_db + BURIED_DB)
    )
    plain = (surface_db - lumen_db >= PLAIN_RISE_DB) & (bulge_mm[body] > PLAIN_BULGE_MM)
    sharp |= rises & plain & (lumen_db < BRIGHTEST_HAZE_DB)
    top = bulge_mm[body] >= bulge_mm[body].mean()
    # A tall plaque's top may stand in a reverberation. Its flanks then vouch for it.
    unbroken = (surface_db - lumen_db)[top].min() >= UNBROKEN_RISE_DB and rises.all()
    if unbroken and bulge_mm[body].max() > TALL_MM and sharp.mean() >= LEAST_SHARP_FLANKS:
        return True
    return bool(rises.mean() >= LEAST_SEEN and sharp[top].mean() >= LEAST_SHARP)


def _with_feet(bulge_mm: Floats, start: int, stop: int) -> slice:
    """Down each flank for as long as it falls, and one column more."""
    while start > 0 and FOOT_MM < bulge_mm[start - 1] < bulge_mm[start]:
        start -= 1
    while stop < len(bulge_mm) and FOOT_MM < bulge_mm[stop] < bulge_mm[stop - 1]:
        stop += 1
    return slice(max(start - 1, 0), stop + 1)


def _protrudes(curves_mm: Floats, body: slice, feet: slice, bulge_mm: Floats) -> bool:
    """Whether LI rises. A wall that thickens because MA dives has lost MA to a deeper echo."""
    around = np.ones(len(bulge_mm), np.bool_)
    around[feet] = False
    rise_mm = bridge(curves_mm[LI], around, 12) - curves_mm[LI]
    li_bend_mm, ma_bend_mm = (
        np.abs(curve - smooth(curve, 8.0, PARABOLA))[feet].sum() for curve in curves_mm
    )
    # At the picture's edge a curved wall gives no line to rise from, and the bends must tell more.
    risen = rise_mm[body].sum() / bulge_mm[body].sum()
    return bool(risen > 0 and li_bend_mm > (1 if risen > 0.5 else PLAIN_BEND) * ma_bend_mm)


def _overhang_mm(excess_mm: Floats, inside: int, outside: int) -> float:
    """How far beyond the column `inside` the excess stays positive."""
    if not 0 <= outside < len(excess_mm):
        return COLUMN_MM / 3
    return float(COLUMN_MM * excess_mm[inside] / (excess_mm[inside] - excess_mm[outside]))
