"""What lies around a far wall: the lumen, the near wall over it and the tissue beneath."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Floats, Singles
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import COLUMN_MM, columns_in
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.curves import PARABOLA, quantile, runs, smooth
from intima_engine.wall.fit.outline import Outline
from intima_engine.wall.search.roof import LUMEN_ROWS, find_near_wall, find_roof
from intima_engine.wall.search.survey import Survey, window_means

BLACK_DB = 42.0


@dataclass(frozen=True, slots=True)
class Vessel:
    near_mm: Floats
    """A guide to the near wall."""
    mirrored: float
    """How plainly the near wall shows a double line of the far wall's thickness, up to 1."""
    roof_depth_mm: float
    roof_db: float
    """The near wall over the lumen."""
    diameter_mm: float
    curvature_per_mm: float
    waviness_mm: float
    """MA's spread about a parabola."""
    darkness_db: float
    """The brighter tissue around the vessel, over the lumen."""
    streaks_db: float
    """The spread with depth of the lumen next to the wall."""
    mottle: float
    """The spread of patches in the whole lumen, as a share of the wall's contrast."""
    beneath_db: float
    """The darkest layer within 5 mm under the wall, over the lumen."""


def vessel_around(echoes: Echoes, survey: Survey, outline: Outline) -> Vessel:
    valid, ma_mm = outline.valid, smooth(outline.curves_mm[MA], 4.0, PARABOLA)
    floor_mm = ma_mm - outline.surrounding_mm
    roof_mm, roof_db = find_roof(survey, floor_mm, valid)
    near_mm, mirrored = find_near_wall(echoes, roof_mm, valid, outline.surrounding_mm)
    diameter_mm = quantile(floor_mm - roof_mm, valid, 0.5)
    along_mm = np.flatnonzero(valid) * COLUMN_MM
    parabola = np.polyfit(along_mm, outline.curves_mm[MA, valid], 2)

    use = outline.usable if outline.usable.any() else valid
    lumen = survey.along(outline.curves_mm[LI], -2.5, -0.5)[use]
    lumen_db = float(lumen.mean())
    wall_db = float(np.median(survey.along(ma_mm, 0.0, 0.6)[use].max(axis=1)))
    # Blood so dark that it is mostly rounded to zero would look patchy.
    black_db = wall_db - BLACK_DB
    whole = np.maximum(survey.along(floor_mm, -min(diameter_mm - 0.8, 7.0), -0.6)[use], black_db)
    around = survey.along(ma_mm, -diameter_mm - 4, 4.0)[use]
    beneath = survey.along(ma_mm, 0.3, 5.0)[use].mean(axis=0, keepdims=True)
    return Vessel(
        near_mm=near_mm,
        mirrored=mirrored,
        roof_depth_mm=quantile(roof_mm, valid, 0.5),
        roof_db=roof_db,
        diameter_mm=diameter_mm,
        curvature_per_mm=max(abs(2 * float(parabola[0])), _own_curvature_per_mm(outline)),
        waviness_mm=float(np.std(outline.curves_mm[MA, valid] - np.polyval(parabola, along_mm))),
        darkness_db=float(np.percentile(around, 75)) - lumen_db,
        streaks_db=float(np.median(np.maximum(lumen, black_db).std(axis=1))),
        mottle=_patchiness_db(whole) / max(wall_db - lumen_db, 1.0),
        beneath_db=float(window_means(beneath, LUMEN_ROWS).min()) - lumen_db,
    )


def _own_curvature_per_mm(outline: Outline) -> float:
    """Of the longest healthy stretch alone, which a supposed plaque beside it cannot flatten."""
    stretches = runs(outline.usable, columns_in(4.5), 0).tolist()
    if not stretches:
        return 0.0
    ma_mm = outline.curves_mm[MA, slice(*max(stretches, key=lambda run: run[1] - run[0]))]
    return abs(2 * float(np.polyfit(np.arange(len(ma_mm)) * COLUMN_MM, ma_mm, 2)[0]))


def _patchiness_db(lumen: Singles) -> float:
    """Without speckle, and without what runs the whole way along or down, as reverberations do."""
    patches = window_means(window_means(lumen, 3).T, min(3, len(lumen)))
    patches -= np.median(patches, axis=1, keepdims=True)
    return float(np.std(patches - np.median(patches, axis=0)))
