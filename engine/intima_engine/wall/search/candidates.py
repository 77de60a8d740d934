"""Fitting a wall on one floor, from each start that might be right."""

from collections.abc import Iterable, Iterator

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.echo.grid import columns_in
from intima_engine.model.posterior import MA
from intima_engine.wall.curves import LINE, PARABOLA, bridge, runs, smooth
from intima_engine.wall.fit import fitting
from intima_engine.wall.fit.fitting import ACROSS_WALL, FOLLOW, SETTLE, Approach, Fit, Scan
from intima_engine.wall.fit.outline import SHORTEST_MM, guides_for
from intima_engine.wall.fit.plaque import FOCAL_MM
from intima_engine.wall.search.doubt import wall_doubt
from intima_engine.wall.search.profile import double_line_mm
from intima_engine.wall.search.roof import find_roof
from intima_engine.wall.search.surface import line_under, surface_height_mm
from intima_engine.wall.search.survey import Floor, Survey

TYPICAL_IMT_MM = 0.635
SAME_LINE_MM = 0.15
COLUMNS_TO_PROVE_PLAQUE = 2
COLUMNS_PER_DOUBT = 25


def ranked(fits: Iterable[Fit | None]) -> list[Fit]:
    """The fits of one wall, best first."""
    return sorted((fit for fit in fits if fit is not None), key=_shortfall)


def best_of(fits: Iterable[Fit | None]) -> Fit | None:
    return next(iter(ranked(fits)), None)


def candidate_fits(scan: Scan, survey: Survey, floor: Floor) -> Iterator[Fit | None]:
    """The floor as a healthy wall and, if something stands on it, as a wall with plaque."""
    ma_mm, clear, imt_mm = floor.depth_mm, floor.seen, TYPICAL_IMT_MM
    healthy = best_of(_healthy_fits(scan, smooth(bridge(ma_mm, clear, 8), 3.0, LINE), clear))
    if healthy is not None:
        yield healthy
        outline = healthy.outline
        if outline.traits.usable_columns >= columns_in(SHORTEST_MM):
            ma_mm, clear, imt_mm = outline.curves_mm[MA], outline.usable, outline.surrounding_mm
    ma_mm = line_under(survey, ma_mm, clear)
    roof_mm, _ = find_roof(survey, ma_mm - imt_mm, clear)
    height_mm = surface_height_mm(survey, ma_mm - imt_mm, roof_mm, clear)
    if len(runs(height_mm > FOCAL_MM + 0.1, columns_in(2.0), 0)):
        guides_mm = np.array((ma_mm - imt_mm - smooth(height_mm, 1.0, PARABOLA), ma_mm))
        yield refined(scan, guides_mm, SETTLE, FOLLOW)


def _healthy_fits(scan: Scan, floor_mm: Floats, seen: Flags) -> Iterator[Fit | None]:
    """From a typical wall on the floor, and from the mean profile's two lines if they differ.

    The first follows a thickness that varies. But it takes a bright intima for MA, and misses a
    faint one over a thick wall.
    """
    typical_mm = np.array((floor_mm - TYPICAL_IMT_MM, floor_mm))
    yield (typical := refined(scan, typical_mm, ACROSS_WALL, SETTLE, FOLLOW))
    if (lines_mm := double_line_mm(scan.echoes, floor_mm, seen)) is None:
        return
    if typical is not None:
        apart_mm = np.abs(lines_mm - typical.outline.curves_mm)[:, seen]
        if np.median(apart_mm, axis=1).max() < SAME_LINE_MM:
            return
    yield refined(scan, lines_mm, FOLLOW, FOLLOW)


def refined(scan: Scan, guides_mm: Floats, *approaches: Approach) -> Fit | None:
    """Passes in turn, each about the last one's curves, for as long as there is a wall to see."""
    fit = None
    for approach in approaches:
        bands = fitting.read(scan, guides_mm, approach)
        fit = fitting.fit_wall(scan, bands, guides_mm, approach)
        if fit.outline.traits.valid_columns < columns_in(3.0):
            return None
        guides_mm = guides_for(fit.outline.curves_mm)
    return fit


def _shortfall(fit: Fit) -> float:
    """Best is little doubt, a smooth MA and much of the wall explained."""
    outline = fit.outline
    ma_mm = outline.curves_mm[MA]
    kink_mm = np.abs(ma_mm - smooth(ma_mm, 6.0, PARABOLA))[outline.valid].max()
    explained = outline.explained - COLUMNS_TO_PROVE_PLAQUE * bool(outline.plaques)
    return float(wall_doubt(outline) + kink_mm / 2 - explained / COLUMNS_PER_DOUBT)
