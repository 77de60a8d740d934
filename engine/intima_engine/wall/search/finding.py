"""Finding the far wall in one frame, unaided or from the operator's marks."""

from dataclasses import dataclass

import numpy as np

from intima_engine import reasons
from intima_engine.actions import Action
from intima_engine.arrays import Floats
from intima_engine.echo.grid import column_x_mm
from intima_engine.wall.curves import bridge, through_points
from intima_engine.wall.fit import fitting
from intima_engine.wall.fit.fitting import Fit, Scan
from intima_engine.wall.search.candidates import (
    TYPICAL_IMT_MM,
    best_of,
    candidate_fits,
    ranked,
    refined,
)
from intima_engine.wall.search.doubt import REFUSED, vessel_doubt, wall_doubt
from intima_engine.wall.search.roof import find_roof
from intima_engine.wall.search.survey import Floor, Survey
from intima_engine.wall.search.vessel import Vessel, vessel_around

BEYOND_DOUBT = 0.1
"""With less doubt than this, the weaker floors are not tried."""
WORTH_FITTING_DB = 13.0
LEAST_ROOF_DB = 4.0
"""A floor that rises less, or has no more of a roof, could only be refused after its fitting."""
VESSEL_DB = 16.0
"""With this much of both there is a vessel, and the operator is told about its wall."""
PLAQUE_HANDICAP = 0.1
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
        found = _vouched_for(
            scan, survey, [best_of(candidate_fits(scan, survey, floor)) for floor in floors]
        )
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
        if artery := _artery_on(scan, survey, floor):
            findings.append(artery)
            if artery.doubt < BEYOND_DOUBT:
                break
    if findings:
        return min(findings, key=_rank)
    return reasons.NO_DOUBLE_LINE if in_vessel else reasons.NO_VESSEL


def _artery_on(scan: Scan, survey: Survey, floor: Floor) -> Finding | None:
    """The best of the floor's fits that is not refused."""
    for fit in ranked(candidate_fits(scan, survey, floor)):
        if (doubt := wall_doubt(fit.outline)) < REFUSED:
            vessel = vessel_around(scan.echoes, survey, fit.outline)
            found = Finding(fit, vessel, doubt, vessel_doubt(vessel, fit.outline, doubt))
            if found.doubt < REFUSED:
                return found
    return None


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
        fits = [refined(scan, _outlined_curves(mark, x_mm), fitting.FOLLOW, fitting.FOLLOW)]
    else:
        beyond_mm = np.abs(x_mm[:, None] - np.array(mark.points_mm)[:, 0]).min(axis=1)
        slack_mm = MARK_SLACK_MM + STEEPEST_TILT * beyond_mm
        floors = survey.floors((marked_mm - slack_mm, marked_mm + slack_mm))
        fits = [best_of(candidate_fits(scan, survey, floor)) for floor in floors]
        if len(mark.points_mm) > 1:
            around_mm = marked_mm + np.array([[-0.5], [0.5]]) * TYPICAL_IMT_MM
            fits.append(refined(scan, around_mm, fitting.SETTLE, fitting.SETTLE, fitting.FOLLOW))
        fits = [fit for fit in fits if fit is not None and _passes(fit, mark, x_mm)]
    return _vouched_for(scan, survey, fits)


def _vouched_for(scan: Scan, survey: Survey, fits: list[Fit | None]) -> Finding | str:
    best = best_of(fits)
    if best is None or (doubt := wall_doubt(best.outline)) >= REFUSED + MARKED_ALLOWANCE:
        return reasons.NOT_AT_POINTS
    vessel = vessel_around(scan.echoes, survey, best.outline)
    return Finding(best, vessel, doubt, -MARKED_ALLOWANCE, guided=True)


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
