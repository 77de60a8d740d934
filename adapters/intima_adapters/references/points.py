"""Reference curves from a CSV of traced points."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from math import isnan
from pathlib import Path

import numpy as np

from intima_adapters.readers import FrameSequence
from intima_adapters.references.table import ROLES, Table, letters_of, parse_number, read_table
from intima_engine import Geometry, InputError
from intima_engine.evaluation import Outline, Tracings
from intima_engine.result import Curve

CURVES = ("li", "ma")
# Clicks at one x that differ by less are averaged; more means two tracings in one.
SAME_POINT_MM = 0.25

Points = list[tuple[float, float]]


class PointsFile:
    """A CSV of points, which may hold several readers' tracings of several sequences."""

    def __init__(self, path: Path) -> None:
        self._table = read_table(path)
        self._rows: dict[str, list[tuple[int, dict[str, str]]]] = defaultdict(list)
        for line, row in self._table.rows():
            if row.get("file") == "":
                raise InputError(f"line {line}: the file is empty; fill it in on every row")
            self._rows[re.split(r"[/\\]", row.get("file", ""))[-1].lower()].append((line, row))

    def tracings(self, sequence: FrameSequence, shared: bool) -> dict[str, Tracings]:
        """Each reader's outlines; the name is empty when no column gives it."""
        if shared and "file" not in self._table.columns:
            raise InputError(
                "it does not say which sequence its points belong to; add a column 'file', or "
                "name a folder with a CSV for each sequence"
            )
        if len(sequence) > 1 and "frame" not in self._table.columns:
            raise InputError(
                f"the sequence has {len(sequence)} frames; add a column 'frame', counting from 0"
            )
        readers: dict[str, dict[int, Outline]] = defaultdict(dict)
        for (reader, index), curves in sorted(self._points_of(sequence).items()):
            if any(not isnan(depth_mm) for points in curves.values() for _, depth_mm in points):
                readers[reader][index] = _outline(index, curves)
        if not readers:
            raise InputError(f"it has no points for {sequence.path.name!r}")
        return dict(readers)

    def _points_of(self, sequence: FrameSequence) -> dict[tuple[str, int], dict[str, Points]]:
        """By reader and frame index, then by curve."""
        traced: dict[tuple[str, int], dict[str, Points]] = defaultdict(lambda: defaultdict(list))
        names = sorted({"", sequence.path.name.lower(), sequence.path.stem.lower()})
        for line, row in chain.from_iterable(self._rows[name] for name in names):
            try:
                curves = traced[_reader(row), _frame_index(row.get("frame", "0"), len(sequence))]
                for curve, x_mm, depth_mm in _points_mm(row, self._table, sequence.geometry):
                    curves[curve].append((x_mm, depth_mm))
            except InputError as error:
                raise InputError(f"line {line}: {error}") from error
        return traced


def _reader(row: dict[str, str]) -> str:
    if row.get("reader") == "":
        raise InputError("the reader is empty; fill it in on every row")
    return " ".join(row.get("reader", "").lower().split())


def _frame_index(cell: str, frames: int) -> int:
    index = parse_number(cell)
    if not (index.is_integer() and 0 <= index < frames):
        raise InputError(
            f"the frame is {cell[:40]!r}; it must be a whole number from 0 to {frames - 1}"
        )
    if re.fullmatch("[0-9]+[.,]000", cell) and 0 < 1000 * index < frames:
        raise InputError(
            f"the frame {cell!r} could be {index:g} or {1000 * index:g}; drop the mark"
        )
    return int(index)


def _points_mm(
    row: dict[str, str], table: Table, geometry: Geometry
) -> Iterator[tuple[str, float, float]]:
    """A row's points as (curve, x, depth). A NaN depth breaks the curve there."""
    x_mm = parse_number(row["x"]) * (geometry.lateral_step_mm if table.units["x"] == "px" else 1)
    if isnan(x_mm):
        raise InputError("it has no x")

    def depth_mm(role: str) -> float:
        value = parse_number(row[role])
        in_pixels = table.units[role] == "px"
        return geometry.depth_origin_mm + value * geometry.axial_step_mm if in_pixels else value

    if "curve" in row and "depth" in row:
        curve = ROLES.get(letters_of(row["curve"]))
        if curve not in CURVES:
            raise InputError(f"the curve is {row['curve'][:40]!r}; it must be LI or MA")
        yield curve, x_mm, depth_mm("depth")
        return
    depths_mm = [depth_mm(curve) for curve in CURVES]
    for curve, value_mm in zip(CURVES, depths_mm, strict=True):
        # One empty cell only means that the other curve was clicked here.
        if not isnan(value_mm) or all(map(isnan, depths_mm)):
            yield curve, x_mm, value_mm


def _outline(index: int, curves: dict[str, Points]) -> Outline:
    li, ma = (_curve(index, name, curves[name]) for name in CURVES)
    x_mm = np.union1d(li[0], ma[0])
    outline = Outline(x_mm, *(np.interp(x_mm, *curve, np.nan, np.nan) for curve in (li, ma)))
    if not outline.has_stretch:
        raise InputError(f"frame {index} has no stretch along which both LI and MA are traced")
    return outline


def _curve(index: int, name: str, points: Points) -> tuple[Curve, Curve]:
    """The points from left to right, one for each x."""
    if len(points) < 2:
        raise InputError(f"frame {index} needs at least two points on {name.upper()}")
    all_x_mm, all_depths_mm = np.array(points).T
    x_mm, places, counts = np.unique(all_x_mm, return_inverse=True, return_counts=True)
    depths_mm = np.bincount(places, all_depths_mm / counts[places]).astype(float)
    apart = np.abs(all_depths_mm - depths_mm[places]) > SAME_POINT_MM / 2
    if apart.any():
        raise InputError(
            f"frame {index} has two depths for {name.upper()} at x {all_x_mm[apart][0]:g} mm; "
            "tell tracings apart by a column 'reader', 'frame' or 'file'"
        )
    return x_mm, depths_mm
