"""How much reason there is to doubt that an outline is an artery's far wall.

The model fits a pair of curves to anything, and in muscle or a vein some stretch will look like a
double line. No single cue tells them apart, so each adds doubt: none at its `fine` value, rising
to 1, which is enough to refuse, at its `damning` one.
"""

import math
from typing import NamedTuple

from intima_engine.echo.grid import COLUMN_MM
from intima_engine.wall.curves import quantile
from intima_engine.wall.fit.outline import Outline
from intima_engine.wall.search.vessel import Vessel

REFUSED = 1.0


class Cue(NamedTuple):
    fine: float
    damning: float
    most: float = math.inf

    def doubt(self, value: float) -> float:
        fine, damning, most = self
        doubt = (value - fine) / (damning - fine)
        return min(doubt, most) if doubt > 0 else 0.0


LENGTH_MM = Cue(13.0, 2.0)
"""Chance gives short stretches of double line."""
CLEAR_MM = Cue(4.5, 0.0)
"""Free of plaque. Without some healthy wall beside it, any thick layer would be a plaque."""
THICKNESS_MM = Cue(1.25, 2.3)
VALID_SHARE = Cue(0.9, 0.35)
"""Of the stretch where any bright line shows, which on an artery is double throughout."""
BLACKENED_SHARE, BLACKENED_DB = Cue(0.8, 0.1), -8.0
"""The same for a faint intima in B-mode, whose grey map can blacken it."""
CONTRAST_DB = Cue(26.0, 13.0)
MEDIA_DB = Cue(13.5, 5.5)
"""A fascia has no dark layer before it."""
INTIMA_DB = Cue(-1.0, 9.0)
"""A single bright line with tissue under it is a vein's wall."""
ROUGHNESS_MM = Cue(0.035, 0.12)
"""A thickness that follows speckle changes from place to place."""
WIGGLE_MM, LI_WIGGLE_SHARE = Cue(0.005, 0.05, most=0.35), 1.3
"""MA's beyond LI's. The adventitia's echo is the stronger, so its line should be the steadier."""
SKIRT_MM, DIP_DB = Cue(0.58, 0.25, most=0.7), Cue(7.0, 2.0, most=1.0)
"""B-mode admits a mere ledge as an intima. Close before a bright echo, it is that one's skirt."""

# A range side lobe looks like a faint intima, but it lies close to its echo and copies its level.
FAINT_DB = Cue(-15.5, -19.5)
CLOSE_MM = Cue(0.62, 0.5, most=1.0)
LOCKED_DB = Cue(1.6, 1.0)
MERELY_FAINT, FAINTEST_DB = 0.35, Cue(-19.5, -28.0)
"""The most for a faint first echo that does not copy the second, unless it is fainter still."""

MIRRORED = Cue(0.46, 0.23, most=1.0)
"""Only an artery has the same double line on both walls. Real pictures often hide the near one,
so its absence costs little by itself. Its presence leaves `MIRRORED_SHARE` of the other doubts."""
LONE, MIRRORED_SHARE = 0.12, 0.4
BRIGHT_DB = Cue(-7.0, 7.0, most=0.4)
"""An intima as bright as that would show on the near wall too."""
BACKING_DB, UNBACKED_DB = Cue(13.0, 0.0), Cue(9.0, 5.0, most=1.0)
"""An adventitia is a thick bright layer, where a fascia has plain tissue under it. With none at
all, a double line on the near wall is put down to chance."""

ROOF_DB = Cue(13.0, 2.0)
"""An artery has a near wall."""
ROOF_DEPTH_MM = Cue(4.0, 2.5, most=0.5)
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
RISE_IN_NOISES, LEAST_NOISE_DB = Cue(3.2, 1.0), 0.5
"""B-mode admits a very faint intima, which in a noisy lumen would be only the noise."""
BENEATH_DB = Cue(3.0, -8.0)
"""What lies just under the wall, over the lumen. With a lumen there, this may be a near wall."""
OVER_A_LUMEN = 3
"""A vein's floor over an artery is the commonest impostor, so there the wall must be plainer."""
WITH_PLAQUE = 2
"""With plaque allowed, far more pictures fit the model, so the vessel must be plainer."""


def wall_cues(outline: Outline) -> dict[str, float]:
    traits, imt_mm = outline.traits, outline.surrounding_mm
    valid_share = traits.valid_columns / max(traits.lined_columns, 1)
    may_blacken = outline.compressed and traits.intima_db < BLACKENED_DB
    return {
        "length": LENGTH_MM.doubt((traits.valid_columns + traits.usable_columns) / 2 * COLUMN_MM),
        "clear": CLEAR_MM.doubt(traits.usable_columns * COLUMN_MM),
        "thick": THICKNESS_MM.doubt(imt_mm),
        "share": (BLACKENED_SHARE if may_blacken else VALID_SHARE).doubt(valid_share),
        "contrast": CONTRAST_DB.doubt(traits.contrast_db),
        "media": MEDIA_DB.doubt(traits.media_db),
        "intima": INTIMA_DB.doubt(traits.intima_db),
        "rough": ROUGHNESS_MM.doubt(traits.roughness_mm),
        "wiggle": WIGGLE_MM.doubt(traits.ma_wiggle_mm - LI_WIGGLE_SHARE * traits.li_wiggle_mm),
        "skirt": SKIRT_MM.doubt(imt_mm) * DIP_DB.doubt(traits.dip_db) * outline.compressed,
        "lobe": _side_lobe_doubt(outline),
    }


def _side_lobe_doubt(outline: Outline) -> float:
    intima_db = outline.traits.intima_db
    # The lumen's noise loosens the lock, so more is allowed for where a side lobe would lie.
    allowed_db = CLOSE_MM.doubt(outline.surrounding_mm)
    copied = LOCKED_DB.doubt(outline.traits.intima_spread_db - allowed_db)
    least = 0.0 if outline.compressed else MERELY_FAINT + FAINTEST_DB.doubt(intima_db)
    return min(FAINT_DB.doubt(intima_db), max(copied, least))


def wall_doubt(outline: Outline) -> float:
    return sum(wall_cues(outline).values())


def vessel_doubt(vessel: Vessel, outline: Outline, wall: float) -> float:
    """`wall` is the outline's own doubt."""
    traits = outline.traits
    lone = max(MIRRORED.doubt(vessel.mirrored), UNBACKED_DB.doubt(traits.backing_db))
    doubt = (
        ROOF_DB.doubt(vessel.roof_db)
        + (0.0 if outline.compressed else ROOF_DEPTH_MM.doubt(vessel.roof_depth_mm))
        + DIAMETER_MM.doubt(vessel.diameter_mm)
        + WIDE_MM.doubt(vessel.diameter_mm)
        + CURVATURE_PER_MM.doubt(vessel.curvature_per_mm)
        + WAVINESS_MM.doubt(vessel.waviness_mm)
        + MOTTLE.doubt(vessel.mottle)
        + DARKNESS_DB.doubt(vessel.darkness_db)
        + STREAKS_DB.doubt(vessel.streaks_db)
        + lone * (LONE + BACKING_DB.doubt(traits.backing_db) + BRIGHT_DB.doubt(traits.intima_db))
    )
    if outline.compressed:
        rise_db = quantile(outline.layers.intima_db - outline.layers.lumen_db, outline.valid, 0.5)
        doubt += RISE_IN_NOISES.doubt(rise_db / max(vessel.streaks_db, LEAST_NOISE_DB))
    doubt *= WITH_PLAQUE if outline.plaques else 1
    doubt += lone * BENEATH_DB.doubt(vessel.beneath_db) * (1 + OVER_A_LUMEN * wall)
    return doubt * (MIRRORED_SHARE + (1 - MIRRORED_SHARE) * lone)
