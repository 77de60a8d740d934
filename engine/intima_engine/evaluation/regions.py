"""The supplement's measures of overlap. It names them; these are their usual formulas."""

from typing import NamedTuple

import numpy as np

from intima_engine.evaluation.outline import Outline
from intima_engine.result import Curve

# The supplement's region of interest reaches this far beyond each reference curve.
INTEREST_MARGIN_MM = 2.0


class Overlap(NamedTuple):
    """Fractions, not percentages."""

    sensitivity: float
    specificity: float
    dice: float
    """The supplement's kappa index."""
    overlap: float
    area_error: float
    absolute_area_error: float


def region_overlap(ours: Outline, reference: Outline) -> Overlap | None:
    """Compare the regions between LI and MA along the reference's traced length.

    Where `ours` is NaN the wall counts as missed; `reference.only(...)` limits the stretch.
    None when the reference encloses nothing.
    """
    reference = reference.on_grid()
    traced = reference.traced
    ours = ours.at(reference.x_mm[traced])
    top_mm, bottom_mm = reference.li_mm[traced], reference.ma_mm[traced]

    def our_share(upper_mm: Curve, lower_mm: Curve) -> float:
        heights_mm = np.minimum(ours.ma_mm, lower_mm) - np.maximum(ours.li_mm, upper_mm)
        return float(np.fmax(heights_mm, 0.0).sum())

    # Areas are in units of the grid's step, which every ratio cancels.
    reference_area = float(np.fmax(bottom_mm - top_mm, 0.0).sum())
    if not reference_area:
        return None
    our_area = our_share(ours.li_mm, ours.ma_mm)
    common = our_share(top_mm, bottom_mm)
    stray = our_share(top_mm - INTEREST_MARGIN_MM, bottom_mm + INTEREST_MARGIN_MM) - common
    area_error = our_area / reference_area - 1
    return Overlap(
        sensitivity=common / reference_area,
        specificity=1 - stray / (2 * INTEREST_MARGIN_MM * len(top_mm)),
        dice=2 * common / (our_area + reference_area),
        overlap=common / (our_area + reference_area - common),
        area_error=area_error,
        absolute_area_error=abs(area_error),
    )


def common_offset_mm(ours: Outline, reference: Outline) -> float | None:
    """How far both of our curves lie below the reference's alike: leading edges lie above it.

    It is the mean of LI's and MA's median differences. None when they share no stretch.
    """
    reference = reference.on_grid()
    ours = ours.at(reference.x_mm)
    shared = ours.traced & reference.traced
    if not shared.any():
        return None
    differences_mm = np.array([ours.li_mm - reference.li_mm, ours.ma_mm - reference.ma_mm])
    return float(np.median(differences_mm[:, shared], axis=1).mean())
