"""The exact optimum of the default model's posterior on a grid, which seeds ES.

The posterior is a chain over the columns, so dynamic programming over (LI, MA) pairs solves it,
and each curve's step can be minimised in a pass of its own.
"""

import numpy as np

from intima_engine.arrays import Floats, Indices, Singles
from intima_engine.compiling import inner, kernel
from intima_engine.model.posterior import LI, MA, Posterior, prior_tables


def best_on_rows(posterior: Posterior, reach: tuple[int, int]) -> Floats:
    """The best curves that keep to whole rows, with LI and MA stepping by at most `reach` rows.

    For a posterior whose every column is a node, and whose rows follow its expected steps.
    """
    steps, gaps = prior_tables(posterior, max(reach))
    rows = _best_pairs(
        posterior.costs, gaps, steps[LI, : reach[LI] + 1], steps[MA, : reach[MA] + 1]
    )
    return posterior.top_mm + rows * posterior.row_mm


@inner
def _relax(source: Singles, stride: int, steps: Singles, out: Singles) -> None:
    """`out[j]` becomes the least over n, up and down, of `source[j + n * stride] + steps[|n|]`.

    `source` has a margin at each end, as wide as the longest step. Three lengths of step are
    taken in each pass, which is over twice as fast as one.
    """
    reach = steps.size - 1
    here = source[reach * stride :]
    for a in range(1, reach + 1, 3):
        b, c = min(a + 1, reach), min(a + 2, reach)
        up_a, down_a = source[(reach - a) * stride :], source[(reach + a) * stride :]
        up_b, down_b = source[(reach - b) * stride :], source[(reach + b) * stride :]
        up_c, down_c = source[(reach - c) * stride :], source[(reach + c) * stride :]
        cost_a, cost_b, cost_c = steps[a], steps[b], steps[c]
        for j in range(out.size):
            short = min(min(up_a[j], down_a[j]) + cost_a, here[j] if a == 1 else out[j])
            long = min(min(up_b[j], down_b[j]) + cost_b, min(up_c[j], down_c[j]) + cost_c)
            out[j] = min(short, long)


@kernel
def _best_pairs(costs: Singles, by_gap: Singles, li_steps: Singles, ma_steps: Singles) -> Indices:
    _, columns, rows = costs.shape
    li_reach, ma_reach = li_steps.size - 1, ma_steps.size - 1
    # A column's totals are one flat LI-by-MA table with a border of infinity, so that the steps of
    # either curve are plain shifts.
    width = rows + ma_reach
    origin = li_reach * width + ma_reach
    totals = np.empty((columns, rows * width + 2 * origin), np.float32)
    totals.fill(np.inf)
    after_li = np.empty(rows * width + 2 * ma_reach, np.float32)
    arrived = np.zeros(rows * width, np.float32)
    for column in range(columns):
        if column:
            _relax(totals[column - 1], width, li_steps, after_li)
            _relax(after_li, 1, ma_steps, arrived)
        for li in range(rows):
            at, gap, li_cost = np.uint64(li * width), np.uint64(rows - 1 - li), costs[0, column, li]
            for ma in range(np.uint64(rows)):
                own = li_cost + costs[1, column, ma] + by_gap[column, gap + ma]
                totals[column, np.uint64(origin) + at + ma] = arrived[at + ma] + own

    path = np.empty((2, columns), np.int64)
    place = max(totals[columns - 1].argmin(), origin)
    for column in range(columns - 1, -1, -1):
        path[0, column], path[1, column] = divmod(place - origin, width)
        least, here = np.inf, place
        for a in range(-li_reach, li_reach + 1 if column else -li_reach):
            for b in range(-ma_reach, ma_reach + 1):
                total = totals[column - 1, np.uint64(here + a * width + b)]
                total += li_steps[abs(a)] + ma_steps[abs(b)]
                if total < least:
                    least, place = total, here + a * width + b
    return path
