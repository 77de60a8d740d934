"""The mean and Hausdorff point-to-point distances between two curves (section IV-B)."""

from typing import NamedTuple

import numpy as np

from intima_engine.result import Curve, Mask


class Distances(NamedTuple):
    mean_mm: float
    hausdorff_mm: float


def curve_distances(x_mm: Curve, first_mm: Curve, second_mm: Curve) -> Distances | None:
    """Compare two curves' depths at the same, evenly spaced `x_mm`, where neither is NaN.

    Each point's distance is to the nearest place on the other curve, which is straight between
    points. Both directions count alike. None when the curves share no stretch.
    """
    shared = np.isfinite(first_mm + second_mm)
    if not shared.any():
        return None
    both_mm = np.concatenate(
        (
            _nearest_mm(x_mm, first_mm, second_mm, shared),
            _nearest_mm(x_mm, second_mm, first_mm, shared),
        )
    )
    return Distances(float(both_mm.mean()), float(both_mm.max()))


def _nearest_mm(x_mm: Curve, from_mm: Curve, to_mm: Curve, shared: Mask) -> Curve:
    from scipy.spatial import KDTree

    points = (x_mm + 1j * from_mm)[shared]
    known = np.flatnonzero(np.isfinite(to_mm))
    tree = KDTree(np.column_stack((x_mm[known], to_mm[known])))
    distances_mm, nearest = tree.query(np.column_stack((points.real, points.imag)))
    # The nearest place lies on one of the two pieces that meet at the nearest point.
    corners = np.concatenate(([np.nan], x_mm + 1j * to_mm, [np.nan]))
    corner = known[nearest] + 1
    offsets = points - corners[corner]
    for side in (-1, 1):
        pieces = corners[corner + side] - corners[corner]
        along = np.clip((offsets * pieces.conj()).real / np.abs(pieces) ** 2, 0.0, 1.0)
        distances_mm = np.fmin(distances_mm, np.abs(offsets - along * pieces))
    return np.asarray(distances_mm)
