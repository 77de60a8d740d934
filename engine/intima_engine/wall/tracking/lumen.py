"""The lumen's diameter, from the near wall to LI."""

from dataclasses import dataclass

import numpy as np

from intima_engine.arrays import Flags, Floats, Singles
from intima_engine.compiling import kernel
from intima_engine.echo.band import Echoes
from intima_engine.echo.grid import COLUMN_MM
from intima_engine.model.posterior import LI, MA
from intima_engine.wall.curves import LEVEL, PARABOLA, bridge, smooth
from intima_engine.wall.fit.fitting import Fit
from intima_engine.wall.fit.outline import SHORTEST_MM
from intima_engine.wall.tracking.near import near_wall


@dataclass(frozen=True, slots=True)
class NearWall:
    """What is remembered of the near wall."""

    gap_mm: Floats
    """From it down to MA."""
    pattern_db: Singles


@dataclass(frozen=True, slots=True)
class Lumen:
    near_mm: Floats
    """NaN where the near wall is not seen."""
    diameter_mm: float | None
    near_wall: NearWall
    changed: bool = False
    """Whether the near wall no longer looks as it did, so that it must be searched for."""


def lumen_of(echoes: Echoes, fit: Fit, last: NearWall) -> Lumen:
    outline = fit.outline
    guide_mm = smooth(outline.curves_mm[MA] - last.gap_mm, 4.0, PARABOLA)
    found = near_wall(echoes, guide_mm, last.pattern_db, fit.bands.zero_db)
    if found is None:
        return Lumen(np.full(len(guide_mm), np.nan), None, last, changed=True)
    near_mm, seen, pattern_db = found
    seen_mm, diameter_mm, gap_mm = _across(
        outline.curves_mm, outline.cosine, outline.usable, near_mm, seen
    )
    if seen_mm < SHORTEST_MM:
        return Lumen(np.full(len(seen), np.nan), None, last)
    return Lumen(near_mm, diameter_mm, NearWall(gap_mm, pattern_db))


@kernel
def _across(
    curves_mm: Floats, cosine: Floats, usable: Flags, near_mm: Floats, seen: Flags
) -> tuple[float, float, Floats]:
    """The length over which both walls show, the diameter and the gap. Blanks the unseen wall.

    The mean is over all the usable wall, so that it does not jump when a stretch of near wall
    comes or goes.
    """
    gap_mm = np.empty(seen.size)
    for x in range(seen.size):
        gap_mm[x] = curves_mm[MA, x] - near_mm[x]
    gap_mm = bridge(gap_mm, seen, LEVEL)
    both, count, total_mm = 0, 0, 0.0
    for x in range(seen.size):
        if usable[x]:
            both, count = both + seen[x], count + 1
            total_mm += (curves_mm[LI, x] - curves_mm[MA, x] + gap_mm[x]) * cosine[x]
        if not seen[x]:
            near_mm[x] = np.nan
    return both * COLUMN_MM, total_mm / count, gap_mm
