"""Finding the far wall in one frame, unaided or from the operator's marks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from intima_engine import reasons
from intima_engine.actions import Action
from intima_engine.arrays import Floats
from intima_engine.echo.grid import column_x_mm, columns_in
from intima_engine.model.posterior import MA
from intima_engine.wall import fitting
from intima_engine.wall.curves import bridge, runs, smooth, through_points
from intima_engine.wall.doubt import REFUSED, vessel_doubt, wall_doubt
from intima_engine.wall.fitting import Approach, Fit, Scan
from intima_engine.wall.outline import guides_for
from intima_engine.wall.plaque import FOCAL_MM
from intima_engine.wall.surface import line_under, surface_height_mm
from intima_engine.wall.survey import Floor, Survey
from intima_engine.wall.vessel import Vessel, find_roof, vessel_around

TYPICAL_IMT_MM = 0.635
BEYOND_DOUBT = 0.1
"""With less doubt than this, the weaker floors are not tried."""
WORTH_FITTING_DB = 13.0
LEAST_ROOF_DB = 4.0
"""A floor that rises less, or has no more of a roof, could only be refused after its fitting."""
VESSEL_DB = 16.0
"""With this much of both there is a vessel, and the operator is told about its wall."""
PLAQUE_HANDICAP = 0.1
COLUMNS_TO_PROVE_PLAQUE = 2
COLUMNS_PER_DOUBT = 25
MARKED_ALLOWANCE = 0.4
"""The operator's word makes up for this much doubt, and for any about the vessel."""
MARK_SLACK_MM = 1.3
CHOSEN_SLACK_MM = 2.0
STEEPEST_TILT = 0.5


@dataclass(frozen=True, slots=True)
class Finding:
    fit: Fit
    vessel: Vessel
    wall_doubt: float
    vessel_doubt: float
    guided: bool = False

    @property
    def doubt(self) -> float:
        return self.wall_doubt + self.vessel_doubt


def find_wall(scan: Scan, chosen_mm: Floats | None = None) -> Finding | str:
    """The artery's far wall, or the reason that there is none.

    A wall that the operator chose, last seen along `chosen_mm`, comes before any other.
    """
    survey = _survey(scan)
    if chosen_mm is not None:
        floors = survey.floors((chosen_mm - CHOSEN_SLACK_MM, chosen_mm + CHOSEN_SLACK_MM))
        found = _vouched_for(survey, [_wall_on(scan, survey, floor) for floor in floors])
        # Some doubt is allowed for a mark, but the probe may have moved on since.
        if isinstance(found, Finding) and found.wall_doubt < REFUSED / 2:
            return found
    findings: list[Finding] = []
    in_vessel = False
    for floor in survey.floors():
        if floor.rise_db < WORTH_FITTING_DB:
            continue
        _, roof_db = find_roof(
            survey, bridge(floor.depth_mm, floor.seen, 8) - TYPICAL_IMT_MM, floor.seen
        )
        in_vessel |= min(floor.rise_db, roof_db) > VESSEL_DB
        if roof_db < LEAST_ROOF_DB:
            continue
        if (fit := _wall_on(scan, survey, floor)) is not None:
            vessel = vessel_around(survey, fit.outline)
            findings.append(
                Finding(fit, vessel, wall_doubt(fit.outline), vessel_doubt(vessel, fit.outline))
            )
            if findings[-1].doubt < BEYOND_DOUBT:
                break
    best = min((each for each in findings if each.doubt < REFUSED), key=_rank, default=None)
    if best is not None:
        return best
    return reasons.NO_DOUBLE_LINE if in_vessel else reasons.NO_VESSEL


def _rank(finding: Finding) -> float:
    """Among walls that pass, a plain double line counts for more than what lies around it."""
    return (
        finding.doubt + finding.wall_doubt / 2 + PLAQUE_HANDICAP * bool(finding.fit.outline.plaques)
    )


def find_marked_wall(scan: Scan, mark: Action) -> Finding | str:
    """The wall at the operator's points or outline, or the reason that there is none."""
    geometry = scan.echoes.geometry
    if not any(geometry.contains(*point) for point in mark.points_mm):
        return reasons.OUTSIDE_PICTURE
    survey, x_mm = _survey(scan), column_x_mm(geometry)
    marked_mm = through_points(mark.points_mm, x_mm)
    if mark.kind == "outline":
        fits = [_refined(scan, _outlined_curves(mark, x_mm), fitting.FOLLOW, fitting.FOLLOW)]
    else:
        beyond_mm = np.abs(x_mm[:, None] - np.array(mark.points_mm)[:, 0]).min(axis=1)
        slack_mm = MARK_SLACK_MM + STEEPEST_TILT * beyond_mm
        floors = survey.floors((marked_mm - slack_mm, marked_mm + slack_mm))
        fits = [_wall_on(scan, survey, floor) for floor in floors]
        if len(mark.points_mm) > 1:
            around_mm = marked_mm + np.array([[-0.5], [0.5]]) * TYPICAL_IMT_MM
            fits.append(_refined(scan, around_mm, fitting.SETTLE, fitting.SETTLE, fitting.FOLLOW))
        fits = [fit for fit in fits if fit is not None and _passes(fit, mark, x_mm)]
    return _vouched_for(survey, fits)


def _vouched_for(survey: Survey, fits: list[Fit | None]) -> Finding | str:
    best = min((fit for fit in fits if fit is not None), key=_shortfall, default=None)
    if best is None or (doubt := wall_doubt(best.outline)) >= REFUSED + MARKED_ALLOWANCE:
        return reasons.NOT_AT_POINTS
    return Finding(best, vessel_around(survey, best.outline), doubt, -MARKED_ALLOWANCE, guided=True)


def _survey(scan: Scan) -> Survey:
    scan.stopwatch.start()
    survey = Survey(scan.echoes)
    scan.stopwatch.stop("envelope")
    return survey


def _outlined_curves(mark: Action, x_mm: Floats) -> Floats:
    """Beyond its ends, an outline carries on at the thickness that it has there."""
    ma_mm = through_points(mark.ma_points_mm, x_mm)
    li_x, li_depth = np.array(sorted(mark.points_mm)).T
    gap_mm = np.interp(x_mm, li_x, through_points(mark.ma_points_mm, li_x) - li_depth)
    return np.array((ma_mm - np.maximum(gap_mm, fitting.THINNEST_MM), ma_mm))


def _passes(fit: Fit, mark: Action, x_mm: Floats) -> bool:
    point_x, point_depth = np.array(mark.points_mm).T
    li_mm, ma_mm = (np.interp(point_x, x_mm, curve) for curve in fit.outline.curves_mm)
    return bool(np.median(np.maximum(li_mm - point_depth, point_depth - ma_mm)) < MARK_SLACK_MM)


def _wall_on(scan: Scan, survey: Survey, floor: Floor) -> Fit | None:
    return min(_candidate_fits(scan, survey, floor), key=_shortfall, default=None)


def _candidate_fits(scan: Scan, survey: Survey, floor: Floor) -> Iterator[Fit]:
    """The floor as a healthy wall and, unless that explains all of it, as a wall with plaque."""
    ma_mm, clear, imt_mm = floor.depth_mm, floor.seen, TYPICAL_IMT_MM
    floor_mm = smooth(bridge(ma_mm, clear, 8), 3.0)
    approaches = fitting.ACROSS_WALL, fitting.SETTLE, fitting.FOLLOW
    healthy = _refined(scan, np.array((floor_mm - imt_mm, floor_mm)), *approaches)
    if healthy is not None:
        yield healthy
        outline = healthy.outline
        if outline.usable.all():
            return
        if np.count_nonzero(outline.usable) >= columns_in(5.0):
            ma_mm, clear, imt_mm = outline.curves_mm[MA], outline.usable, outline.surrounding_mm
    ma_mm = line_under(survey, ma_mm, clear)
    roof_mm, _ = find_roof(survey, ma_mm - imt_mm, clear)
    height_mm = surface_height_mm(survey, ma_mm - imt_mm, roof_mm, clear)
    if len(runs(height_mm > FOCAL_MM + 0.1, columns_in(2.0), 0)):
        guides_mm = np.array((ma_mm - imt_mm - smooth(height_mm, 1.0, 2), ma_mm))
        thickened = _refined(scan, guides_mm, fitting.SETTLE, fitting.FOLLOW)
        if thickened is not None:
            yield thickened


def _refined(scan: Scan, guides_mm: Floats, *approaches: Approach) -> Fit | None:
    """Passes in turn, each about the last one's curves, for as long as there is a wall to see."""
    fit = None
    for approach in approaches:
        bands = fitting.read(scan, guides_mm, approach)
        fit = fitting.fit_wall(scan, bands, guides_mm, approach)
        if np.count_nonzero(fit.outline.valid) < columns_in(3.0):
            return None
        guides_mm = guides_for(fit.outline.curves_mm)
    return fit


def _shortfall(fit: Fit) -> float:
    """Orders fits of one wall: best is little doubt, a smooth MA and much of it explained."""
    outline = fit.outline
    ma_mm = outline.curves_mm[MA]
    kink_mm = np.abs(ma_mm - smooth(ma_mm, 6.0, 2))[outline.valid].max()
    explained = outline.explained_columns - COLUMNS_TO_PROVE_PLAQUE * bool(outline.plaques)
    return float(wall_doubt(outline) + kink_mm / 2 - explained / COLUMNS_PER_DOUBT)
