"""Charts of agreement with a reference. They need the `plots` extra."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from intima_engine.evaluation import EIGHT_MEASURES, Agreement, limits_of_agreement
from intima_engine.evaluation.summary import imt_pairs_mm, pooled
from intima_engine.result import Curve

_SERIES = ((False, "as traced", "#0072b2"), (True, "common offset removed", "#e69f00"))


def bland_altman(agreements: Sequence[Agreement], title: str) -> Figure:
    """IMT error against mean IMT, by frame and, when there are several, by sequence."""
    units = ("frames", "sequences")[: 1 + (len(agreements) > 1)]
    figure = _figure(title, (6.5 * len(units), 4.5))
    for axes, unit in zip(figure.subplots(1, len(units), squeeze=False)[0], units, strict=True):
        _draw_differences(axes, *imt_pairs_mm(agreements, by_sequence=unit == "sequences"), unit)
    return figure


def measures_by_frame(agreement: Agreement, title: str) -> Figure:
    """The eight measures along one sequence. A cross marks each frame that has none."""
    indices = np.array([frame.index for frame in agreement.frames])
    figure, panels = _eight_panels(title)
    for axes, field in panels:
        for aligned, label, colour in _SERIES:
            axes.plot(indices, agreement.measure(field, aligned), ".-", color=colour, label=label)
        missing = indices[np.isnan(agreement.measure(field))]
        along_bottom = axes.get_xaxis_transform()
        label = f"nothing to compare ({len(missing)})"
        axes.plot(missing, np.full(len(missing), 0.03), "kx", transform=along_bottom, label=label)
        axes.set_xlabel("frame")
        axes.set_xlim(indices[0] - 1, indices[-1] + 1)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _with_legend(figure)


def measure_histograms(agreements: Sequence[Agreement], title: str) -> Figure:
    """The eight measures over all frames of all sequences."""
    frames = [frame for agreement in agreements for frame in agreement.frames]
    compared = sum(frame.as_traced is not None for frame in frames)
    figure, panels = _eight_panels(f"{title}: {compared} of {len(frames)} traced frames")
    for axes, field in panels:
        series = [
            pooled(agreement.measure(field, aligned) for agreement in agreements)
            for aligned, _, _ in _SERIES
        ]
        # Rounded, since values that differ only in their last bits cannot be divided into bins.
        series = [values[np.isfinite(values)].round(6) for values in series]
        edges = np.histogram_bin_edges(pooled(series), 30).tolist()
        for values, (_, label, colour) in zip(series, _SERIES, strict=True):
            axes.hist(values, edges, color=colour, alpha=0.65, label=label)
        axes.set_ylabel("frames")
        axes.xaxis.set_major_locator(MaxNLocator(4))
    return _with_legend(figure)


def _draw_differences(axes: Axes, ours_mm: Curve, reference_mm: Curve, unit: str) -> None:
    limits = limits_of_agreement(ours_mm, reference_mm)
    axes.plot((ours_mm + reference_mm) / 2, ours_mm - reference_mm, "o", markersize=4, alpha=0.6)
    axes.axhline(0.0, color="0.75", linewidth=0.8)
    for label, level_mm, style in (
        ("+1.96 SD", limits.upper_mm, "--"),
        ("bias", limits.bias_mm, "-"),
        ("-1.96 SD", limits.lower_mm, "--"),
    ):
        if np.isfinite(level_mm):
            axes.axhline(level_mm, color="k", linestyle=style, linewidth=1)
            at_right = axes.get_yaxis_transform()
            axes.text(1.01, level_mm, f"{label}\n{level_mm:+.3f}", transform=at_right, va="center")
    axes.set_title(f"{limits.pairs} of {len(ours_mm)} {unit} have an IMT")
    axes.set_xlabel("mean of Intima and the reference (mm)")
    axes.set_ylabel("Intima minus the reference (mm)")


def _figure(title: str, size_inches: tuple[float, float]) -> Figure:
    figure = Figure(size_inches, dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def _eight_panels(title: str) -> tuple[Figure, list[tuple[Axes, str]]]:
    figure = _figure(title, (13, 6.5))
    panels = []
    for axes, (symbol, field) in zip(
        figure.subplots(2, 4).flat, EIGHT_MEASURES.items(), strict=True
    ):
        axes.set_title(f"{symbol}: {field.replace('_mm', ' (mm)').replace('_', ' ')}", fontsize=11)
        panels.append((axes, field))
    return figure, panels


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
