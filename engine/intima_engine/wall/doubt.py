"""How much reason there is to doubt that an outline is an artery's far wall.

The model fits a pair of curves to anything, and in muscle or a vein some stretch will look like a
double line. No single cue tells them apart, so each adds doubt: none at its `fine` value, rising
to 1, which is enough to refuse, at its `damning` one.
"""

from typing import NamedTuple

import numpy as np

from intima_engine.echo.grid import COLUMN_MM
from intima_engine.wall.curves import bridge, quantile, smooth
from intima_engine.wall.outline import Outline
from intima_engine.wall.vessel import Vessel

REFUSED = 1.0


class Cue(NamedTuple):
    fine: float
    damning: float

    def doubt(self, value: float) -> float:
        return max(0.0, (value - self.fine) / (self.damning - self.fine))


LENGTH_MM = Cue(14.0, 3.0)
"""Chance gives short stretches of double line."""
THICKNESS_MM = Cue(1.6, 2.4)
VALID_SHARE = Cue(0.8, 0.2)
"""Of the stretch where the adventitia shows. An intima runs all along it."""
CONTRAST_DB = Cue(26.0, 13.0)
"""Adventitia over blood."""
MEDIA_DB = Cue(10.0, 2.0)
"""Adventitia over the inside of the wall. A fascia has no dark layer before it."""
INTIMA_DB = Cue(-1.0, 9.0)
"""Intima over adventitia. A single bright line with tissue under it is a vein's wall."""
ROUGHNESS_MM = Cue(0.035, 0.11)
"""A thickness that follows speckle changes from place to place."""

ROOF_DB = Cue(13.0, 2.0)
"""An artery has a near wall."""
DIAMETER_MM = Cue(4.0, 2.0)
DARKNESS_DB = Cue(13.0, 3.0)
"""The tissue around, over blood."""
STREAKS_DB = Cue(3.6, 7.5)
"""Blood is even, where muscle is striped."""
BENEATH_DB = Cue(4.0, -7.0)
"""What lies just under the wall, over the lumen. With a lumen there, this may be a near wall."""


def wall_cues(outline: Outline) -> dict[str, float]:
    layers, use = outline.layers, outline.usable if outline.usable.any() else outline.valid
    valid = int(np.count_nonzero(outline.valid))
    healthy_mm = bridge(outline.thickness_mm, use, 0)
    uneven_mm = np.abs(healthy_mm - smooth(healthy_mm, 4.0))
    return {
        "length": LENGTH_MM.doubt((valid + np.count_nonzero(outline.usable)) / 2 * COLUMN_MM),
        "thick": THICKNESS_MM.doubt(outline.surrounding_mm),
        "share": VALID_SHARE.doubt(valid / max(np.count_nonzero(outline.ma_seen), 1)),
        "contrast": CONTRAST_DB.doubt(quantile(layers.adventitia_db - layers.lumen_db, use, 0.5)),
        "media": MEDIA_DB.doubt(quantile(layers.beyond_db - layers.inside_db, use, 0.5)),
        "intima": INTIMA_DB.doubt(quantile(layers.intima_db - layers.adventitia_db, use, 0.5)),
        "rough": ROUGHNESS_MM.doubt(quantile(uneven_mm, use, 0.6)),
    }


def wall_doubt(outline: Outline) -> float:
    return sum(wall_cues(outline).values())


def vessel_doubt(vessel: Vessel) -> float:
    return (
        ROOF_DB.doubt(vessel.roof_db)
        + DIAMETER_MM.doubt(vessel.diameter_mm)
        + DARKNESS_DB.doubt(vessel.darkness_db)
        + STREAKS_DB.doubt(vessel.streaks_db)
        + BENEATH_DB.doubt(vessel.beneath_db)
    )
