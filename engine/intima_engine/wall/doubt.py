"""How much reason there is to doubt that an outline is an artery's far wall.

The model fits a pair of curves to anything, and in muscle or a vein some stretch will look like a
double line. No single cue tells them apart, so each adds doubt: none at its `fine` value, rising
to 1, which is enough to refuse, at its `damning` one.
"""

from typing import NamedTuple

import numpy as np

from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.posterior import MA
from intima_engine.wall.curves import bridge, quantile, smooth
from intima_engine.wall.outline import Outline
from intima_engine.wall.vessel import Vessel

REFUSED = 1.0


class Cue(NamedTuple):
    fine: float
    damning: float

    def doubt(self, value: float) -> float:
        return max(0.0, (value - self.fine) / (self.damning - self.fine))


LENGTH_MM = Cue(13.0, 2.0)
"""Chance gives short stretches of double line."""
CLEAR_MM = Cue(4.5, 0.0)
"""Free of plaque. Without some healthy wall beside it, any thick layer would be a plaque."""
THICKNESS_MM = Cue(1.25, 2.3)
VALID_SHARE = {False: Cue(0.9, 0.35), True: Cue(0.8, 0.1)}
"""Of the stretch where any bright line shows, which on an artery is double throughout. More
may be missing (True) of a faint intima in B-mode, whose grey map can blacken it."""
LONE_LINE_DB = 18.0
CONTRAST_DB = Cue(26.0, 13.0)
"""Adventitia over blood."""
MEDIA_DB = Cue(13.5, 5.5)
"""Adventitia over the inside of the wall. A fascia has no dark layer before it."""
INTIMA_DB = Cue(-1.0, 9.0)
"""Intima over adventitia. A single bright line with tissue under it is a vein's wall."""
ROUGHNESS_MM = Cue(0.035, 0.12)
"""A thickness that follows speckle changes from place to place."""
WIGGLE_MM = Cue(0.005, 0.035)
"""MA's beyond LI's. The adventitia's echo is the stronger, so its line should be the steadier."""

# A range side lobe looks like a faint intima, but it lies close to its echo and copies its level.
FAINT_DB = Cue(-15.5, -19.5)
CLOSE_MM = Cue(0.62, 0.5)
LOCKED_DB = Cue(1.6, 1.0)

ROOF_DB = Cue(13.0, 2.0)
"""An artery has a near wall."""
ROOF_DEPTH_MM = Cue(4.0, 2.5)
"""Skin and muscle cover an artery. B-mode is excused, since pictures get cropped."""
DIAMETER_MM = Cue(4.7, 2.7)
WIDE_MM = Cue(9.3, 12.5)
CURVATURE_PER_MM = Cue(1 / 30, 1 / 10)
"""A vessel cut across or obliquely has a floor that curves up at both ends."""
WAVINESS_MM = Cue(0.13, 0.45)
"""Pressure keeps an artery smooth, where a fascia undulates."""
DARKNESS_DB = Cue(12.0, 2.0)
"""The tissue around, over blood."""
STREAKS_DB = Cue(3.6, 7.5)
MOTTLE = Cue(0.055, 0.13)
"""Blood is even, where muscle is striped and flecked."""
RISE_IN_NOISES = Cue(3.2, 1.0)
"""B-mode admits a very faint intima, which in a noisy lumen would be only the noise."""
BENEATH_DB = Cue(3.0, -8.0)
"""What lies just under the wall, over the lumen. With a lumen there, this may be a near wall."""


def wall_cues(outline: Outline) -> dict[str, float]:
    layers, use = outline.layers, outline.usable if outline.usable.any() else outline.valid
    valid = int(np.count_nonzero(outline.valid))
    lone_line = (layers.intima_db - layers.lumen_db > LONE_LINE_DB) & ~outline.in_plaque
    ma_mm = outline.curves_mm[MA]
    healthy_mm = bridge(outline.thickness_mm, use, 0)
    uneven_mm = quantile(np.abs(healthy_mm - smooth(healthy_mm, 4.0)), use, 0.6)
    li_wiggle_mm, ma_wiggle_mm = (
        quantile(np.abs(curve - smooth(curve, 4.0, 2)), use, 0.5)
        for curve in (ma_mm - healthy_mm, ma_mm)
    )
    echo_db = layers.intima_db - layers.adventitia_db
    intima_db = quantile(echo_db, use, 0.5)
    # The lumen's noise loosens the lock, so more is allowed for where a side lobe would lie.
    allowed_db = min(CLOSE_MM.doubt(outline.surrounding_mm), 1.0)
    copied = LOCKED_DB.doubt(quantile(np.abs(echo_db - intima_db), use, 0.68) - allowed_db)
    media_db = layers.adventitia_db + layers.beyond_db - layers.media_db - layers.inside_db
    return {
        "length": LENGTH_MM.doubt((valid + np.count_nonzero(outline.usable)) / 2 * COLUMN_MM),
        "clear": CLEAR_MM.doubt(np.count_nonzero(outline.usable) * COLUMN_MM),
        "thick": THICKNESS_MM.doubt(outline.surrounding_mm),
        "share": VALID_SHARE[outline.compressed and intima_db < -8].doubt(
            valid / max(int(np.count_nonzero(outline.ma_seen | lone_line)), 1)
        ),
        "contrast": CONTRAST_DB.doubt(quantile(layers.adventitia_db - layers.lumen_db, use, 0.5)),
        "media": MEDIA_DB.doubt(quantile(media_db, use, 0.5) / 2),
        "intima": INTIMA_DB.doubt(intima_db),
        "rough": ROUGHNESS_MM.doubt(uneven_mm),
        "wiggle": WIGGLE_MM.doubt(ma_wiggle_mm - 1.3 * li_wiggle_mm),
        "lobe": min(FAINT_DB.doubt(intima_db), max(copied, 0.0 if outline.compressed else 0.35)),
    }


def wall_doubt(outline: Outline) -> float:
    return sum(wall_cues(outline).values())


def vessel_doubt(vessel: Vessel, outline: Outline) -> float:
    doubt = (
        ROOF_DB.doubt(vessel.roof_db)
        + (0.0 if outline.compressed else min(ROOF_DEPTH_MM.doubt(vessel.roof_depth_mm), 0.5))
        + DIAMETER_MM.doubt(vessel.diameter_mm)
        + WIDE_MM.doubt(vessel.diameter_mm)
        + CURVATURE_PER_MM.doubt(vessel.curvature_per_mm)
        + WAVINESS_MM.doubt(vessel.waviness_mm)
        + MOTTLE.doubt(vessel.mottle)
        + DARKNESS_DB.doubt(vessel.darkness_db)
        + STREAKS_DB.doubt(vessel.streaks_db)
    )
    if outline.compressed:
        rise_db = quantile(outline.layers.intima_db - outline.layers.lumen_db, outline.valid, 0.5)
        doubt += RISE_IN_NOISES.doubt(rise_db / max(vessel.streaks_db, 0.5))
    # With plaque allowed, far more pictures fit the model, so the vessel must be plainer.
    doubt *= 2 if outline.plaques else 1
    # A vein's floor over an artery is the commonest impostor, so there the wall must be plainer.
    return doubt + BENEATH_DB.doubt(vessel.beneath_db) * (1 + 3 * wall_doubt(outline))
