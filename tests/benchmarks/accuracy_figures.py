"""The figures of the accuracy table, their targets, and how scores become rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.benchmarks.table import Row


@dataclass(frozen=True)
class Figure:
    what: str
    sample: str
    """The name of the samples in a score."""
    over: Callable = np.mean
    """Turns the samples into the figure."""
    form: str = "{:.3f} mm"
    at_most: float | None = None
    at_least: float | None = None
    each: Callable | None = None
    """If given, each sequence counts as one sample: this function of its own."""

    def value(self, scores):
        lists = [samples for score in scores if len(samples := score.get(self.sample, ()))]
        if not lists:
            return None
        pooled = [self.each(samples) for samples in lists] if self.each else np.concatenate(lists)
        with np.errstate(invalid="ignore"):
            return float(self.over(pooled))

    def text(self, scores):
        if not scores:
            return ""
        value = self.value(scores)
        return "nothing to score" if value is None else self.form.format(value)

    def met(self, scores):
        """Having nothing to score meets no target."""
        if self.at_most is None and self.at_least is None:
            return None
        value = self.value(scores)
        if value is None:
            return False
        return value <= self.at_most if self.at_least is None else value >= self.at_least

    def row(self, title, scores, paper_scores=()):
        target = ""
        if self.at_least is not None:
            target = f"at least {self.form.format(self.at_least)}"
        elif self.at_most is not None:
            target = f"at most {self.form.format(self.at_most)}" if self.at_most else "none"
        what = f"{title}: {self.what}"
        return Row(what, self.text(scores), self.text(paper_scores), target, self.met(scores))

    def worst(self, scores_by_name, count):
        """The sequences that do worst by a missed target, an extreme or a count, with values."""
        met = self.met(scores_by_name.values())
        if met or (met is None and self.over not in (np.min, np.max, np.sum)):
            return []
        values = {name: self.value([score]) for name, score in scores_by_name.items()}
        values = {name: value for name, value in values.items() if value is not None}
        more_is_better = self.at_least is not None or self.over is np.min
        order = sorted(values, key=values.get, reverse=not more_is_better)
        flawless = 1 if more_is_better else 0
        return [(name, values[name]) for name in order[:count] if values[name] != flawless]


def _none(what, sample):
    return Figure(what, sample, np.sum, "{:.0f}", at_most=0)


def _share(what, sample, at_least=None):
    return Figure(what, sample, form="{:.1%}", at_least=at_least)


def _worst_sequence(what, sample, over=np.max, **rest):
    return Figure(what, sample, over, each=np.mean, **rest)


def sd(samples):
    return np.std(samples, ddof=1) if len(samples) > 1 else math.nan


WRONG = _none("IMTs off by over 0.1 mm, or off the wall", "wrong")
FALSE_PLAQUE = _none("frames with a plaque that is not there", "false_plaque")
NO_IMT = _none("frames with an IMT", "has_imt")
HAS_IMT = _share("frames with an IMT", "has_imt")
IMT_ERROR = Figure("mean absolute IMT error", "imt_error_mm")
OFFSET = Figure("common offset of both curves", "offset_mm", form="{:+.3f} mm")
VALID_WHERE_HIDDEN = Figure(
    "frames valid inside a shadow or beyond the wall", "valid_where_hidden", np.sum, "{:.0f}"
)
INVENTED_BEATS = _none("invented beats", "invented_beat")

HEALTHY = (
    Figure("mean absolute IMT error", "imt_error_mm", at_most=0.015),
    Figure("IMT bias", "imt_bias_mm", form="{:+.3f} mm"),
    Figure("largest IMT error", "imt_error_mm", np.max, at_most=0.1),
    WRONG,
    _share("frames measured over 80% of the visible wall", "measured", at_least=0.99),
    HAS_IMT,
    VALID_WHERE_HIDDEN,
    OFFSET,
    FALSE_PLAQUE,
)
RECOVERY = (
    Figure("most frames until measuring again", "frames_to_recover", np.max, "{:.0f}", at_most=5),
    Figure("median frames until measuring again", "frames_to_recover", np.median, "{:.0f}"),
    WRONG,
)
BEATS = (
    _share("frames with a diameter", "has_diameter"),
    Figure("mean diameter error", "diameter_error_mm"),
    _worst_sequence("diameter error, worst sequence", "diameter_error_mm", at_most=0.2),
    _share("sequences with beats", "has_beats"),
    # With a target, so that withholding a distension is no way to meet the next one.
    _share("sequences with beats that get a distension", "has_distension", at_least=1),
    Figure(
        "largest distension error, in allowances of 3% or 0.02 mm",
        *("distension_misfit", np.max, "{:.2f}"),
        at_most=1,
    ),
    Figure("largest heart rate error", "heart_rate_error_bpm", np.max, "{:.1f} a minute", 2),
    Figure("largest beat-to-beat SD of IMT", "beat_imt_sd_mm", np.max, at_most=0.01),
    INVENTED_BEATS,
)
PLAQUE_SHAPE = (
    Figure("mean Dice", "dice", form="{:.3f}", at_least=0.93),
    Figure("mean distance", "distance_mm", at_most=0.12),
    Figure("mean Hausdorff distance", "hausdorff_mm", at_most=0.6),
    Figure("mean error of maximum thickness", "thickness_error_mm", at_most=0.12),
)
FOUND = _share("plaques found within 5 frames", "found", at_least=0.98)
PLAQUE = (
    FOUND,
    *PLAQUE_SHAPE,
    _worst_sequence("Dice, worst sequence", "dice", np.min, form="{:.3f}"),
    _worst_sequence("Hausdorff distance, worst sequence", "hausdorff_mm"),
    _worst_sequence("error of maximum thickness, worst sequence", "thickness_error_mm"),
    _share("unshadowed plaques given a size", "sized"),
    Figure("shadowed plaques given a size", "sized_in_shadow", np.sum, "{:.0f}"),
    VALID_WHERE_HIDDEN,
    IMT_ERROR,
    WRONG,
)
DRIFT = (
    Figure("largest growth of the mean distance", "drift_mm", np.max, "{:+.3f} mm", at_most=0.02),
    *PLAQUE_SHAPE[:2],
)
STEP_RATIO = Figure("step against the same wall without it", "ratio", np.median, "{:.2f} x", 2)
