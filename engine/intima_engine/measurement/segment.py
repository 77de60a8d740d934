"""The 10 mm of wall that is measured: where it lies, and its thickness in one frame."""

from bisect import bisect_left, bisect_right
from math import isnan, nan

import numpy as np

from intima_engine.measurement.history import Running
from intima_engine.result import Curve, Mask, Segment

LENGTH_MM = 10.0
MIN_MEASURED_MM = 5.0

# An automatic segment moves only when it has been poor for a while and a clearly better one exists.
POOR_FRACTION = 0.8
PATIENCE_S = 0.5
WORTHWHILE_GAIN = 0.15
MARGIN_MM = 2.0


def move_segment(running: Running, centre_mm: float | None, x_mm: Curve) -> None:
    """Obey the operator, keeping the segment on the wall; None lets it place itself."""
    running.segment_is_manual = float(centre_mm is not None)
    running.segment_poor_s = 0.0
    running.segment_start_mm = nan if centre_mm is None else centre_mm - LENGTH_MM / 2
    if centre_mm is not None and len(x_mm):
        last_start_mm = max(x_mm[0], x_mm[-1] - LENGTH_MM)
        running.segment_start_mm = float(np.clip(running.segment_start_mm, x_mm[0], last_start_mm))


def follow_segment(
    running: Running, elapsed_s: float, x_mm: Curve, thickness_mm: Curve, usable: Mask
) -> Segment:
    """This frame's segment. Updates `running` when it places itself."""
    wall = (x_mm, thickness_mm, usable)
    if isnan(running.segment_start_mm):
        running.segment_start_mm = best_start_mm(*wall)
    automatic = not running.segment_is_manual
    segment = segment_at(running.segment_start_mm, automatic, *wall)
    poor = automatic and segment.measured_fraction < POOR_FRACTION
    running.segment_poor_s = running.segment_poor_s + elapsed_s if poor else 0.0
    if running.segment_poor_s >= PATIENCE_S:
        running.segment_poor_s = 0.0
        best = segment_at(best_start_mm(*wall), automatic, *wall)
        becomes_measurable = segment.imt_mm is None and best.imt_mm is not None
        if becomes_measurable or (
            best.measured_fraction >= segment.measured_fraction + WORTHWHILE_GAIN
        ):
            running.segment_start_mm = best.start_mm
            return best
    return segment


def best_start_mm(x_mm: Curve, thickness_mm: Curve, usable: Mask) -> float:
    """The most measurable stretch; among equals, clear of bad wall, even, and central."""
    seen = usable[:-1] & usable[1:]
    seen_mm = np.concatenate(([0.0], np.cumsum(np.diff(x_mm) * seen)))
    steps_mm = np.where(seen, np.abs(np.diff(np.where(usable, thickness_mm, 0.0))), 0.0)
    unevenness_mm = np.concatenate(([0.0], np.cumsum(steps_mm)))
    starts_mm = x_mm[x_mm <= max(x_mm[0], x_mm[-1] - LENGTH_MM)]

    def density(total: Curve, margin_mm: float = 0.0) -> Curve:
        before = np.interp(starts_mm - margin_mm, x_mm, total)
        through = np.interp(starts_mm + LENGTH_MM + margin_mm, x_mm, total)
        per_mm: Curve = (through - before) / (LENGTH_MM + 2 * margin_mm)
        return per_mm

    off_centre_mm = np.abs(starts_mm + (LENGTH_MM - x_mm[0] - x_mm[-1]) / 2)
    scores = density(seen_mm) + 0.2 * density(seen_mm, MARGIN_MM)
    scores -= 0.2 * np.minimum(density(unevenness_mm), 0.2) + 0.0005 * off_centre_mm
    return float(starts_mm[np.argmax(scores)])


def segment_at(
    start_mm: float, automatic: bool, x_mm: Curve, thickness_mm: Curve, usable: Mask
) -> Segment:
    """Mean and maximum thickness between neighbouring usable points from `start_mm` on."""
    # Some twenty points: plain floats are several times faster here than numpy's calls.
    end_mm = start_mm + LENGTH_MM
    all_x_mm: list[float] = x_mm.tolist()
    span = slice(max(bisect_right(all_x_mm, start_mm) - 1, 0), bisect_left(all_x_mm, end_mm) + 1)
    edges_mm = all_x_mm[span]
    values_mm: list[float] = thickness_mm[span].tolist()
    seen: list[bool] = usable[span].tolist()
    if len(edges_mm) < 2:
        return Segment(start_mm, end_mm, automatic, 0.0, None, None)
    edges_mm[0], edges_mm[-1] = max(edges_mm[0], start_mm), min(edges_mm[-1], end_mm)

    length_mm = area_mm2 = maximum_mm = 0.0
    last_width_mm = last_area_mm2 = 0.0
    for right in range(1, len(edges_mm)):
        width_mm = piece_mm2 = 0.0
        if seen[right - 1] and seen[right]:
            width_mm = edges_mm[right] - edges_mm[right - 1]
            piece_mm2 = width_mm * (values_mm[right - 1] + values_mm[right]) / 2
            length_mm += width_mm
            area_mm2 += piece_mm2
            # The maximum is over pairs of neighbouring pieces, so that no one point sets it.
            if last_width_mm and piece_mm2 + last_area_mm2 > maximum_mm * (
                width_mm + last_width_mm
            ):
                maximum_mm = (piece_mm2 + last_area_mm2) / (width_mm + last_width_mm)
        last_width_mm, last_area_mm2 = width_mm, piece_mm2

    fraction = min(length_mm / LENGTH_MM, 1.0)
    if not length_mm >= MIN_MEASURED_MM or isnan(area_mm2):
        return Segment(start_mm, end_mm, automatic, fraction, None, None)
    mean_mm = area_mm2 / length_mm
    return Segment(start_mm, end_mm, automatic, fraction, mean_mm, max(maximum_mm, mean_mm))
