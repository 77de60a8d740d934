"""A study's summary as Markdown, which reads well in a terminal too."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import Any

from intima_engine.evaluation import EIGHT_MEASURES

Figures = Mapping[str, Any]

_IMT_ROWS = {
    "by_frame": "shared stretch, by frame",
    "by_sequence": "shared stretch, by sequence",
    "reported_by_frame": "as reported, by frame",
}
_SHAPE_ROWS = {
    "li_mean_mm": "LI, mean distance (mm)",
    "li_hausdorff_mm": "LI, Hausdorff (mm)",
    "ma_mean_mm": "MA, mean distance (mm)",
    "ma_hausdorff_mm": "MA, Hausdorff (mm)",
    "sequence_mean_mm": "Eq. 25, mean distance (mm)",
    "sequence_hausdorff_mm": "Eq. 25, Hausdorff (mm)",
    **{
        field: f"{symbol}, {field.replace('_mm', ' (mm)').replace('_', ' ')}"
        for symbol, field in EIGHT_MEASURES.items()
    },
    "covered_fraction": "share of the reference's length",
}


def summary_text(summary: Figures) -> str:
    parts = [f"Model: {summary['model']}. Sequences: {summary['sequences']}. "]
    parts[0] += f"Frames: {summary['frames']}. Start: {summary['start']}. Over: {summary['over']}."
    for figures in summary["against"]:
        parts += _agreement(f"Intima against {figures['reader']}", figures)
    for figures in summary["between"]:
        parts += _agreement(" against ".join(figures["readers"]), figures)
    if summary["welch"]:
        parts += ["## Is Intima as near to a reader as the readers are to each other?"]
        parts += [_welch_table(summary["welch"])]
    if summary["fit"]:
        parts += ["## Fit of the mixtures", _fit_table(summary["fit"])]
    return "\n\n".join(parts)


def _agreement(title: str, figures: Figures) -> Iterator[str]:
    yield f"## {title}"
    counts = (
        f"Traced frames: {figures['frames_traced']}. With curves to compare: "
        f"{figures['frames_with_curves']}. With an IMT: {figures['frames_with_imt']}."
    )
    without = figures["frames_without_imt"].items()
    yield "\n".join([counts, *(f"- {count} without an IMT: {reason}" for reason, count in without)])
    yield _imt_table(figures["imt"])
    yield f"Common offset of both curves (mm, + is deeper): {_spread(figures['offset_mm'])}"
    yield _table(
        ("Mean (SD)", "n", "As traced", "Offset removed"),
        [
            (label, each["count"], _spread(each), _spread(figures["aligned"][field]))
            for field, label in _SHAPE_ROWS.items()
            for each in [figures["as_traced"][field]]
        ],
    )
    yield _sequence_table(figures["by_sequence"])


def _imt_table(imt: Figures) -> str:
    rows = []
    for key, label in _IMT_ROWS.items():
        each = imt[key]
        lower, upper = (_number(each[end], "+.3f") for end in ("lower_mm", "upper_mm"))
        limits = "-" if isnan(each["sd_mm"]) else f"{lower} to {upper}"
        sizes = (_number(each[size]) for size in ("mean_absolute_mm", "largest_absolute_mm"))
        rows.append((label, each["pairs"], _number(each["bias_mm"], "+.3f"), limits, *sizes))
    return _table(("IMT error (mm)", "n", "Bias", "95% limits", "Mean abs.", "Largest"), rows)


def _sequence_table(sequences: Sequence[Figures]) -> str:
    fields = ("imt_mm", "reference_imt_mm", "offset_mm", "sequence_mean_mm")
    return _table(
        ("Sequence (mm)", "With IMT", "IMT", "Reference", "Offset", "Eq. 25 mean", "Hausdorff"),
        [
            (
                each["name"],
                f"{each['frames_with_imt']} of {each['frames_traced']}",
                *(_number(each[field]) for field in (*fields, "sequence_hausdorff_mm")),
            )
            for each in sequences
        ],
    )


def _welch_table(tests: Sequence[Figures]) -> str:
    verdicts = {True: "succeeds", False: "fails", None: "needs two sequences that differ"}
    return _table(
        ("Eq. 25 (mm)", "Intima to", "Mean (SD)", "Between", "Mean (SD)", "Left out", "p", "Welch"),
        [
            (
                test["distance"],
                test["reader"],
                _spread(test["to_reader_mm"]),
                " and ".join(test["readers"]),
                _spread(test["between_readers_mm"]),
                test["sequences_without_curves"],
                _number(test["p_value"]),
                verdicts[test["succeeds"]],
            )
            for test in tests
        ],
    )


def _fit_table(fits: Figures) -> str:
    return _table(
        ("Mixture", "Strips", "Accepted", "Median log Bayes factor"),
        [
            (
                mixture,
                fit["strips"],
                f"{fit['accepted'] / fit['strips']:.1%}",
                f"{fit['median_log_bayes_factor']:.1f}",
            )
            for mixture, fit in fits.items()
        ],
    )


def _number(value: float, style: str = ".3f") -> str:
    return "-" if isnan(value) else format(value, style)


def _spread(spread: Figures) -> str:
    return _number(spread["mean"]) + ("" if isnan(spread["sd"]) else f" ({spread['sd']:.3f})")


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell).replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
