"""The benchmarks' common form: each figure beside its baseline from the same run."""

import statistics
import time
from dataclasses import dataclass

import numpy as np
from scipy.signal import hilbert


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None


def ratio_row(what, seconds, baseline_name, baseline_seconds, at_most=None):
    ratio = seconds / baseline_seconds
    return Row(
        what,
        f"{seconds * 1e3:.2f} ms = {ratio:.2f} x",
        f"{baseline_name}, {baseline_seconds * 1e3:.2f} ms",
        f"{at_most:g} x" if at_most else "",
        ratio <= at_most if at_most else None,
    )


def median_seconds(call, repeats=50):
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def envelope_seconds(rf, repeats=50):
    """The usual baseline: the envelope of a whole frame by SciPy, in float32."""
    samples = rf.astype(np.float32)
    return median_seconds(lambda: np.abs(hilbert(samples)), repeats)


def print_table(rows):
    print("| What | Measured | Baseline | Target | Met |\n|---|---|---|---|---|")
    for row in rows:
        met = {True: "yes", False: "**no**", None: ""}[row.met]
        print(
            f"| {row.what} | {row.measured} | {row.baseline} | {row.target} | {met} |", flush=True
        )
