"""The best single curve through a table, by dynamic programming."""

import numpy as np

from intima_engine.arrays import Indices, Singles
from intima_engine.compiling import kernel


@kernel
def best_path(gains: Singles, step_costs: Singles) -> Indices:
    """The row in each column of the path with the most gain, less the cost of its steps.

    `gains` is `(columns, rows)`. `step_costs` is symmetric, with no step in its middle.
    """
    columns, rows = gains.shape
    reach = step_costs.size // 2
    totals = np.empty((columns, rows + 2 * reach), np.float32)
    totals.fill(-np.inf)
    for column in range(columns):
        here = totals[column, reach : reach + rows]
        if column == 0:
            here.fill(0)
        for n in range(step_costs.size if column else 0):
            before, cost = totals[column - 1, n:], step_costs[n]
            for row in range(rows):
                value = before[row] - cost
                here[row] = value if value > here[row] else here[row]
        for row in range(rows):
            here[row] += gains[column, row]
    path = np.zeros(columns, np.int64)
    path[-1] = max(totals[columns - 1].argmax() - reach, 0)
    for column in range(columns - 2, -1, -1):
        most = -np.inf
        for n in range(step_costs.size):
            total = totals[column, path[column + 1] + n] - step_costs[n]
            if total > most:
                most, path[column] = total, path[column + 1] + n - reach
    return path
