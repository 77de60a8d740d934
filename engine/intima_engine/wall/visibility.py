"""Where each curve can be seen, from the levels of the layers about it."""

from intima_engine.arrays import Flags
from intima_engine.echo.grid import columns_in
from intima_engine.wall.curves import in_runs, quantile
from intima_engine.wall.edges import Layers

SHORTEST_STRETCH = columns_in(2.25)

LEAST_INTIMA_RISE_DB = {False: 4.0, True: 2.5}
LEAST_ADVENTITIA_RISE_DB = 5.0
LEAST_CONTRAST_DB = 12.0
DARKER_INSIDE_DB = 3.0
MURKY_DB = 13.0
"""With a lumen this much brighter than the rest, the artery has left the picture's plane."""

# Under the wall's bright echoes.
DIMMEST_ADVENTITIA_DB = -20.0
SHADOW_DB = -24.0
DIMMEST_CAP_DB = -14.0
"""Only something bright casts a shadow: a fainter echo over no MA is not the wall."""
DIMMEST_INTIMA_DB = {False: -32.0, True: -48.0}
"""By whether the frame is B-mode, whose grey maps push faint echoes nearly to black."""

LONGEST_PAUSE = {False: 0.0, True: 0.45}
"""Two echoes are resolved when the level falls between them. B-mode's smoothing leaves a ledge."""
BURIED_DB = 6.0
"""With an echo this much brighter inside the wall, LI lies on clutter over the true intima."""


def visibility(layers: Layers, compressed: bool) -> tuple[Flags, Flags, Flags]:
    """Where LI shows, where MA does, and where they make a double line."""
    lumen_db, intima_db, adventitia_db = layers.lumen_db, layers.intima_db, layers.adventitia_db
    ma_seen = in_runs(
        (adventitia_db - layers.media_db >= LEAST_ADVENTITIA_RISE_DB)
        & (adventitia_db - lumen_db >= LEAST_CONTRAST_DB)
        & (adventitia_db >= DIMMEST_ADVENTITIA_DB)
        & (layers.own_db >= SHADOW_DB),
        SHORTEST_STRETCH,
    )
    li_seen = in_runs(
        (intima_db - lumen_db >= LEAST_INTIMA_RISE_DB[compressed])
        & (layers.core_db < intima_db + BURIED_DB)
        & (intima_db >= DIMMEST_INTIMA_DB[compressed])
        & (ma_seen | (intima_db >= DIMMEST_CAP_DB)),
        SHORTEST_STRETCH,
    )
    clear_db = quantile(lumen_db, li_seen & ma_seen, 0.4) + MURKY_DB
    double = (
        (lumen_db < clear_db)
        & li_seen
        & ma_seen
        & (layers.pause < LONGEST_PAUSE[compressed])
        & (layers.inside_db < adventitia_db - DARKER_INSIDE_DB)
    )
    return li_seen, ma_seen, double
