"""The rows of a CSV of points, whatever its separator, title lines and column names."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import nan
from pathlib import Path

from intima_engine import InputError

MAX_BYTES = 2**26
MAX_TITLE_LINES = 50
MAX_COORDINATE = 1e6
SEPARATORS = ",;\t| "
_NAMES = {
    "frame": ("frame", "frameindex", "framenumber", "frameno"),
    "curve": ("curve", "interface", "boundary", "label"),
    "reader": ("reader", "observer", "expert", "rater", "analyst"),
    "file": ("file", "filename", "image", "sequence"),
    "x": ("x", "lateral"),
    "depth": ("depth", "z", "y", "axial"),
    "li": ("li", "lumenintima"),
    "ma": ("ma", "mediaadventitia"),
}
ROLES = {name: role for role, names in _NAMES.items() for name in names}
_UNITS = {"": "mm", "mm": "mm", "px": "px", "pixel": "px", "pixels": "px"}
_EMPTY = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_EXPECTED = "frame,curve,x_mm,depth_mm or frame,x_mm,li_mm,ma_mm"


@dataclass(frozen=True, slots=True)
class Table:
    """Where each role's column is, its unit, and the lines below the header."""

    columns: dict[str, int]
    units: dict[str, str]
    header: list[str]
    header_line: int
    separator: str
    lines: list[str]

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line number and cells by role, without empty rows, notes or headers."""
        reader = csv.reader(self.lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for row in reader:
                number, cells = self.header_line + reader.line_num, list(map(str.strip, row))
                if not any(cells) or _is_note(cells) or cells == self.header:
                    continue
                if any(cells[len(self.header) :]):
                    raise InputError(
                        f"line {number} has more cells than the header; with decimal commas, "
                        "separate the cells by semicolons"
                    )
                cells += [""] * (len(self.header) - len(cells))
                yield number, {role: cells[column] for role, column in self.columns.items()}
        except csv.Error as error:
            raise InputError(f"line {self.header_line + reader.line_num}: {error}") from error


def read_table(path: Path) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES >> 20} MiB; save the curves as an .npz")
    lines = path.read_text("utf-8-sig", errors="replace").splitlines(keepends=True)
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        for separator in SEPARATORS:
            cells = next(
                csv.reader([line[:4096].lstrip("# ")], delimiter=separator, skipinitialspace=True)
            )
            header = list(map(str.strip, cells))
            named = [(column, *found) for column, found in enumerate(map(_role, header)) if found]
            columns = {role: column for column, role, _ in named}
            if columns.keys() >= {"x", "curve", "depth"} or columns.keys() >= {"x", "li", "ma"}:
                _require_distinct(named, columns, header)
                units = {role: unit for _, role, unit in named}
                return Table(columns, units, header, number, separator, lines[number:])
    raise InputError(f"it has no header such as {_EXPECTED}; save it as CSV in UTF-8 with one")


def letters_of(text: str) -> str:
    return re.sub(r"[ _()\[\]/.-]", "", text.lower())


def parse_number(cell: str) -> float:
    """NaN for an empty cell. No coordinate needs a thousands mark, so a comma is decimal."""
    if cell.lower() in _EMPTY:
        return nan
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        raise InputError(f"{cell[:40]!r} is not a number") from None
    if abs(value) > MAX_COORDINATE:
        raise InputError(f"{cell[:40]!r} is too large for a coordinate")
    return value


def _is_note(cells: list[str]) -> bool:
    """A spreadsheet's error, such as #REF!, is no note: it stands for a lost value."""
    return cells[0].startswith("#") and not re.fullmatch(r"#[A-Z0-9/]+[!?]|#N/A", cells[0])


def _role(cell: str) -> tuple[str, str] | None:
    name = letters_of(cell)
    for suffix, unit in _UNITS.items():
        if name.endswith(suffix) and (role := ROLES.get(name.removesuffix(suffix))):
            return role, unit
    return None


def _require_distinct(
    named: list[tuple[int, str, str]], columns: dict[str, int], header: list[str]
) -> None:
    for column, role, _ in named:
        if columns[role] != column:
            first, second = header[column], header[columns[role]]
            raise InputError(f"the columns {first!r} and {second!r} both give the {role}; keep one")
