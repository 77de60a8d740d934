"""The default model's mixtures: started from the last frame's, and weighted for each tissue."""

import numpy as np

from intima_engine.arrays import Floats, Singles
from intima_engine.compiling import kernel
from intima_engine.echo.grid import COLUMN_MM, ROW_MM
from intima_engine.model import likelihood, mixtures
from intima_engine.model.posterior import LI, MA
from intima_engine.settings import Mixture
from intima_engine.wall.fit.bands import FLOOR_DB, Bands

STRIP_MM = 5.0
DROP_BELOW = 0.01
COLD_ITERATIONS = 8
WARM_ITERATIONS = 2
BINNING = likelihood.Binning(FLOOR_DB, 12.0, 2.0)
UNIFORM_PRIOR = np.zeros(mixtures.COMPONENTS)

EXPECTED_WEIGHTS = np.array([[0.93, 0.06, 0.01], [0.15, 0.70, 0.15], [0.02, 0.38, 0.60]])
"""The shares of the dark, grey and bright components in lumen, wall and adventitia."""

ROWS_PER_PULSE = 6.0
"""Samples within one pulse are not independent, so together they count once."""

MOST_PER_SAMPLE = 2.0
"""In nats. Real tissue has outliers that no gamma distribution expects."""


def strip_count(columns: int) -> int:
    return int(likelihood.strip_layout(columns, STRIP_MM / COLUMN_MM)[1].shape[1])


def tissue_costs(
    bands: Bands, predicted_mm: Floats, last: Floats | None, mixture: Mixture, trust: float
) -> tuple[Singles, Floats]:
    """Minus the log likelihood of each curve at each place in its band, and the new mixtures."""
    strip_of_column, blend = likelihood.strip_layout(bands.top_mm.shape[1], STRIP_MM / COLUMN_MM)
    bins = BINNING.of(bands.levels_db)
    counts = np.zeros((blend.shape[1], likelihood.TISSUES, BINNING.count))
    borders = _borders(bands.top_mm, predicted_mm, bins.shape[2])
    for curve in (LI, MA):
        likelihood.count_tissues(bins[curve], borders[curve], strip_of_column, counts)

    fitted = _fit(counts, last, mixture)
    densities = mixtures.component_densities(BINNING.intensity, BINNING.log_intensity, fitted)
    weights = likelihood.tissue_weights(densities, counts, EXPECTED_WEIGHTS, trust)
    log_densities = likelihood.tissue_log_densities(densities, weights, blend)
    costs = np.empty(bands.levels_db.shape, np.float32)
    for curve, above in ((LI, likelihood.LUMEN), (MA, likelihood.WALL)):
        likelihood.curve_costs(
            bins[curve], log_densities, above, 1 / ROWS_PER_PULSE, MOST_PER_SAMPLE, costs[curve]
        )
    return costs, fitted


@kernel
def _borders(top_mm: Floats, predicted_mm: Floats, rows: int) -> Floats:
    """Each band's rows for each tissue. The bands overlap, so they part at the wall's middle."""
    borders = np.zeros((2, 4, top_mm.shape[1]))
    for x in range(top_mm.shape[1]):
        middle_mm = (predicted_mm[LI, x] + predicted_mm[MA, x]) / 2
        borders[LI, 1, x] = (predicted_mm[LI, x] - top_mm[LI, x]) / ROW_MM
        borders[LI, 2, x] = borders[LI, 3, x] = (middle_mm - top_mm[LI, x]) / ROW_MM
        borders[MA, 0, x] = borders[MA, 1, x] = (middle_mm - top_mm[MA, x]) / ROW_MM
        borders[MA, 2, x] = (predicted_mm[MA, x] - top_mm[MA, x]) / ROW_MM
        borders[MA, 3, x] = rows
    return borders


def _fit(counts: Floats, last: Floats | None, mixture: Mixture) -> Floats:
    iterations = COLD_ITERATIONS if last is None else WARM_ITERATIONS
    fitting = mixtures.Fitting(UNIFORM_PRIOR, mixture == "exponential", DROP_BELOW, iterations, 0.0)
    values = BINNING.intensity, BINNING.log_intensity
    # A strip that dropped a component starts afresh, or it could never get it back.
    if last is not None and np.count_nonzero(last) == last.size:
        fitted = last.copy()
    else:
        fitted = mixtures.start_from_labels(*values, counts, fitting)
        if last is not None:
            np.copyto(fitted, last, where=last[:, :1].all(axis=2, keepdims=True))
    mixtures.improve(*values, counts.sum(axis=1), fitting, fitted)
    return fitted
