"""Where a known profile lies in a column of levels."""

import numpy as np

from intima_engine.arrays import Singles
from intima_engine.compiling import kernel


@kernel
def misfits(levels: Singles, pattern: Singles) -> Singles:
    """The mean squared difference from `pattern`, laid at each row of each column of `levels`."""
    misfit = np.zeros((len(levels), levels.shape[1] - pattern.size + 1), np.float32)
    share = np.float32(1 / pattern.size)
    for column in range(len(levels)):
        out = misfit[column]
        for row in range(pattern.size):
            moved, wanted = levels[column, row:], pattern[row]
            for shift in range(out.size):
                out[shift] += (moved[shift] - wanted) * (moved[shift] - wanted) * share
    return misfit
