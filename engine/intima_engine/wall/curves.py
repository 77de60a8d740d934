"""Arithmetic on curves that have one value for each column."""

import math

import numpy as np

from intima_engine.actions import Points
from intima_engine.arrays import Flags, Floats, Indices
from intima_engine.compiling import kernel, plain

LINE, PARABOLA = plain(1), plain(2)
"""For `smooth`."""
LEVEL = plain(0)
"""For `bridge`."""
WINDOW_SDS = 4.0


@kernel
def smooth(curve: Floats, width: float, degree: int) -> Floats:
    """Local regression with a Gaussian window whose SD is `width` columns."""
    reach = int(WINDOW_SDS * width)
    # Each place's weight times the powers of its distance, and the running sums of those.
    weights, sums = np.empty((2 * reach + 1, 5)), np.zeros((2 * reach + 2, 5))
    for place in range(2 * reach + 1):
        distance = (place - reach) / width
        term = math.exp(-distance * distance / 2)
        for power in range(5):
            weights[place, power], sums[place + 1, power] = term, sums[place, power] + term
            term *= distance
    smoothed = np.empty(curve.size)
    for x in range(curve.size):
        first, stop = max(reach - x, 0), min(reach + curve.size - x, 2 * reach + 1)
        y0 = y1 = y2 = 0.0
        for place in range(np.uint64(first), np.uint64(stop)):
            value = curve[np.uint64(x - reach) + place] - curve[x]
            y0 += weights[place, 0] * value
            y1 += weights[place, 1] * value
            y2 += weights[place, 2] * value
        s0, s1 = sums[stop, 0] - sums[first, 0], sums[stop, 1] - sums[first, 1]
        s2, s3 = sums[stop, 2] - sums[first, 2], sums[stop, 3] - sums[first, 3]
        s4 = sums[stop, 4] - sums[first, 4]
        # Cramer's rule for the constant term.
        a, b, c = s2, -s1, 0.0
        if degree == PARABOLA:
            a, b, c = s2 * s4 - s3 * s3, s2 * s3 - s1 * s4, s1 * s3 - s2 * s2
        smoothed[x] = curve[x] + (a * y0 + b * y1 + c * y2) / (a * s0 + b * s1 + c * s2)
    return smoothed


@kernel
def line_through(curve: Floats, use: Flags) -> Floats:
    """The least-squares straight line through the columns in `use`; zero when there are none."""
    count = sum_x = sum_y = sum_xx = sum_xy = 0.0
    for x in range(curve.size):
        if use[x]:
            count += 1
            sum_x += x
            sum_y += curve[x]
            sum_xx += x * x
            sum_xy += x * curve[x]
    count = max(count, 1.0)
    # The constant keeps a short stretch from tilting the whole line.
    slope = (sum_xy - sum_x * sum_y / count) / (sum_xx - sum_x * sum_x / count + 2.0)
    line = np.empty(curve.size)
    for x in range(curve.size):
        line[x] = sum_y / count + slope * (x - sum_x / count)
    return line


@kernel
def bridge(curve: Floats, seen: Flags, end_columns: int) -> Floats:
    """`curve`, straight across its unseen gaps.

    Beyond its ends it carries on at the slope of the last `end_columns`, or level if that is 0.
    """
    bridged = curve.copy()
    first, last = -1, -1
    for x in range(curve.size):
        if seen[x]:
            for gap in range(last + 1, x if last >= 0 else 0):
                bridged[gap] = curve[last] + (curve[x] - curve[last]) * (gap - last) / (x - last)
            first, last = (x if first < 0 else first), x
    if first >= 0:
        span = min(end_columns, last - first)
        left_slope = (bridged[first + span] - bridged[first]) / max(span, end_columns, 1)
        right_slope = (bridged[last] - bridged[last - span]) / max(span, end_columns, 1)
        for x in range(first):
            bridged[x] = curve[first] + left_slope * (x - first)
        for x in range(last + 1, curve.size):
            bridged[x] = curve[last] + right_slope * (x - last)
    return bridged


@kernel
def runs(flags: Flags, shortest: int, widest_gap: int) -> Indices:
    """The `(start, stop)` of each stretch of at least `shortest` columns, ignoring small gaps."""
    found = np.empty((flags.size, 2), np.int64)
    count, start, stop = 0, -1, -1
    for x in range(flags.size + widest_gap + 1):
        if x < flags.size and flags[x]:
            start, stop = (x if start < 0 else start), x + 1
        elif start >= 0 and x - stop >= widest_gap:
            if stop - start >= shortest:
                found[count, 0], found[count, 1] = start, stop
                count += 1
            start = -1
    return found[:count]


@kernel
def in_runs(flags: Flags, shortest: int) -> Flags:
    """`flags`, without the stretches of fewer than `shortest` columns."""
    kept, length = flags.copy(), 0
    for x in range(flags.size + 1):
        if x < flags.size and flags[x]:
            length += 1
            continue
        for short in range(x - length if length < shortest else x, x):
            kept[short] = False
        length = 0
    return kept


@kernel
def quantile(values: Floats, use: Flags, share: float) -> float:
    """The value at rank `share` among those in `use`, or among all when none is."""
    ordered = np.empty(values.size)
    count = 0
    everything = not use.any()
    for x in range(values.size):
        if everything or use[x]:
            at = count
            while at and ordered[at - 1] > values[x]:
                ordered[at] = ordered[at - 1]
                at -= 1
            ordered[at] = values[x]
            count += 1
    return float(ordered[int(share * (count - 1) + 0.5)])


@kernel
def slope_of(curve: Floats) -> Floats:
    """The change for each column, by central differences."""
    slope = np.empty(curve.size)
    for x in range(curve.size):
        left, right = max(x - 1, 0), min(x + 1, curve.size - 1)
        slope[x] = (curve[right] - curve[left]) / max(right - left, 1)
    return slope


def through_points(points_mm: Points, x_mm: Floats) -> Floats:
    """The polyline through the operator's points, carried on beyond them at their overall tilt."""
    point_x, point_depth = np.array(sorted(points_mm)).T
    tilt = (point_depth[-1] - point_depth[0]) / max(point_x[-1] - point_x[0], 3.0)
    beyond_mm = x_mm - x_mm.clip(point_x[0], point_x[-1])
    curve: Floats = np.interp(x_mm, point_x, point_depth) + np.clip(tilt, -0.5, 0.5) * beyond_mm
    return curve
