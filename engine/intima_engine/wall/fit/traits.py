"""A few numbers that sum up an outline, by which it is told from its lookalikes."""

from typing import NamedTuple

import numpy as np

from intima_engine.arrays import Flags, Floats
from intima_engine.compiling import inner, kernel
from intima_engine.wall.curves import LEVEL, LINE, PARABOLA, bridge, quantile, smooth
from intima_engine.wall.fit.edges import Layers

LONE_LINE_DB = 18.0
"""Over the lumen."""


class Traits(NamedTuple):
    """After the counts, each is typical of the wall that is free of plaque."""

    valid_columns: int
    usable_columns: int
    lined_columns: int
    """Where any bright line shows."""
    contrast_db: float
    """Adventitia over blood."""
    media_db: float
    """Adventitia over the inside of the wall."""
    backing_db: float
    """The same, without the echo of MA itself."""
    dip_db: float
    """Intima over the darkest place under it."""
    intima_db: float
    """Intima over adventitia."""
    intima_spread_db: float
    """How much that changes along the wall."""
    roughness_mm: float
    """Of the thickness."""
    li_wiggle_mm: float
    ma_wiggle_mm: float


@inner
def _less(values: Floats, others: Floats) -> Floats:
    less = np.empty(values.size)
    for x in range(values.size):
        less[x] = values[x] - others[x]
    return less


@inner
def _spread(values: Floats, about: Floats, use: Flags, share: float) -> float:
    distances = np.empty(values.size)
    for x in range(values.size):
        distances[x] = abs(values[x] - about[x])
    return quantile(distances, use, share)


@kernel
def traits_of(
    ma_mm: Floats,
    thickness_mm: Floats,
    layers: Layers,
    ma_seen: Flags,
    in_plaque: Flags,
    valid: Flags,
    usable: Flags,
) -> Traits:
    valid_columns = usable_columns = lined_columns = 0
    for x in range(valid.size):
        lone_line = layers.intima_db[x] - layers.lumen_db[x] > LONE_LINE_DB and not in_plaque[x]
        lined_columns += ma_seen[x] or lone_line
        valid_columns += valid[x]
        usable_columns += usable[x]
    use = usable if usable_columns else valid
    healthy_mm = bridge(thickness_mm, use, LEVEL)
    li_mm = _less(ma_mm, healthy_mm)
    echo_db = _less(layers.intima_db, layers.adventitia_db)
    intima_db = quantile(echo_db, use, 0.5)
    backing_db = _less(layers.beyond_db, layers.inside_db)
    both_db = _less(backing_db, _less(layers.media_db, layers.adventitia_db))
    return Traits(
        valid_columns,
        usable_columns,
        lined_columns,
        quantile(_less(layers.adventitia_db, layers.lumen_db), use, 0.5),
        quantile(both_db, use, 0.5) / 2,
        quantile(backing_db, use, 0.5),
        quantile(_less(layers.intima_db, layers.media_db), use, 0.5),
        intima_db,
        _spread(echo_db, np.full(use.size, intima_db), use, 0.68),
        _spread(healthy_mm, smooth(healthy_mm, 4.0, LINE), use, 0.6),
        _spread(li_mm, smooth(li_mm, 4.0, PARABOLA), use, 0.5),
        _spread(ma_mm, smooth(ma_mm, 4.0, PARABOLA), use, 0.5),
    )
