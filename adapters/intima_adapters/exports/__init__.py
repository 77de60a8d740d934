"""Results written to files: JSON Lines, CSV, and .npz with curves and wall masks."""

from collections.abc import Iterable
from typing import IO, Literal, get_args

from intima_adapters.analysis import Analysed
from intima_adapters.exports.atomic import atomic_path
from intima_adapters.exports.masks import write_npz
from intima_adapters.exports.tables import (
    FRAME_COLUMNS,
    analysed_map,
    csv_line,
    frame_row,
    json_line,
)

__all__ = [
    "FORMATS",
    "FRAME_COLUMNS",
    "Format",
    "analysed_map",
    "atomic_path",
    "csv_line",
    "frame_row",
    "write_results",
]

Format = Literal["jsonl", "csv", "npz"]
FORMATS: tuple[Format, ...] = get_args(Format)


def write_results(
    output: IO[bytes], format_: Format, results: Iterable[Analysed], frames: int
) -> None:
    """Write a file's `frames` results as they come, holding none of them."""
    if format_ == "npz":
        write_npz(output, results, frames)
    elif format_ == "csv":
        output.write(csv_line(FRAME_COLUMNS))
        output.writelines(csv_line(frame_row(analysed_map(item))) for item in results)
    else:
        output.writelines(json_line(analysed_map(item)) for item in results)
