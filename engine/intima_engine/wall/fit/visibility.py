"""Where each curve can be seen, from the levels of the layers about it."""

from typing import NamedTuple

import numpy as np

from intima_engine.arrays import Flags
from intima_engine.compiling import kernel, plain
from intima_engine.echo.grid import columns_in
from intima_engine.wall.curves import in_runs, quantile
from intima_engine.wall.fit.edges import Layers

SHORTEST_STRETCH = plain(columns_in(2.25))

LEAST_ADVENTITIA_RISE_DB = 5.0
LEAST_CONTRAST_DB = 12.0
DARKER_INSIDE_DB = 3.0
BURIED_DB = 6.0
"""With an echo this much brighter inside the wall, LI lies on clutter over the true intima."""
DIMMEST_CAP_DB = -14.0
"""Only something bright casts a shadow: a fainter echo over no MA is not the wall."""


class Limits(NamedTuple):
    intima_rise_db: float
    intima_db: float
    adventitia_db: float
    shadow_db: float
    murky_db: float
    """With a lumen this much brighter than the rest, the artery has left the picture's plane."""
    pause: float
    """Two echoes are resolved when the level falls between them."""


LINEAR = Limits(4.0, -32.0, -20.0, -24.0, 9.0, 0.0)
COMPRESSED = Limits(2.5, -48.0, -27.0, -33.0, 13.0, 0.6)
"""A scanner's grey map pushes faint echoes nearly to black, and its smoothing fills in the dark
media until only a ledge is left."""


@kernel
def visibility(layers: Layers, compressed: bool) -> tuple[Flags, Flags, Flags]:
    """Where LI shows, where MA does, and where they make a double line."""
    limits = COMPRESSED if compressed else LINEAR
    lumen_db, intima_db, adventitia_db = layers.lumen_db, layers.intima_db, layers.adventitia_db
    shows = np.empty(lumen_db.size, np.bool_)
    for x in range(shows.size):
        shows[x] = (
            (adventitia_db[x] - layers.media_db[x] >= LEAST_ADVENTITIA_RISE_DB)
            & (adventitia_db[x] - lumen_db[x] >= LEAST_CONTRAST_DB)
            & (adventitia_db[x] >= limits.adventitia_db)
            & (layers.own_db[x] >= limits.shadow_db)
        )
    ma_seen = in_runs(shows, SHORTEST_STRETCH)
    for x in range(shows.size):
        shows[x] = (
            (intima_db[x] - lumen_db[x] >= limits.intima_rise_db)
            & (layers.core_db[x] < intima_db[x] + BURIED_DB)
            & (intima_db[x] >= limits.intima_db)
            & (ma_seen[x] | (intima_db[x] >= DIMMEST_CAP_DB))
        )
    li_seen = in_runs(shows, SHORTEST_STRETCH)
    for x in range(shows.size):
        shows[x] = li_seen[x] & ma_seen[x]
    murky_db = quantile(lumen_db, shows, 0.4) + limits.murky_db
    for x in range(shows.size):
        shows[x] &= (
            (lumen_db[x] < murky_db)
            & (layers.pause[x] < limits.pause)
            & (layers.inside_db[x] < adventitia_db[x] - DARKER_INSIDE_DB)
        )
    return li_seen, ma_seen, shows
