"""A result as one line of JSON or of CSV."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from intima_adapters.analysis import Analysed
from intima_adapters.wire.results import result_map

FRAME_COLUMNS = (
    *("v", "stream", "run", "seq", "time_s", "status", "imt_mm", "diameter_mm"),
    *("segment_imt_mm", "segment_max_imt_mm", "beat_imt_mm", "distension_mm", "heart_rate_bpm"),
    *("plaques", "plaque_max_thickness_mm", "dropped", "reason"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_json = msgspec.json.Encoder()


def analysed_map(item: Analysed) -> dict[str, Any]:
    """The map that the service would have published."""
    latency_ms = {"engine": item.engine_s * 1e3, "total": item.total_s * 1e3}
    return result_map(item.result, item.cue.stream, item.cue.run, item.cue.dropped, latency_ms)


def json_line(result: Mapping[str, Any]) -> bytes:
    return _json.encode(result) + b"\n"


def frame_row(result: Mapping[str, Any]) -> list[Any]:
    """The `FRAME_COLUMNS` of a result map."""
    measured, plaques = result["measurements"], result["plaques"]
    segment = measured["segment"] or {}
    thicknesses_mm = [plaque["max_thickness_mm"] for plaque in plaques]
    values = {
        **result,
        "segment_imt_mm": segment.get("imt_mm"),
        "segment_max_imt_mm": segment.get("max_imt_mm"),
        "beat_imt_mm": measured["imt_mm"],
        "distension_mm": measured["distension_mm"],
        "heart_rate_bpm": measured["heart_rate_bpm"],
        "plaques": len(plaques) if result["status"] == "tracking" else None,
        # The thickest plaque may be the one that a shadow hides.
        "plaque_max_thickness_mm": None
        if None in thicknesses_mm
        else max(thicknesses_mm, default=None),
    }
    return [values[column] for column in FRAME_COLUMNS]


def csv_line(cells: Iterable[Any]) -> bytes:
    """One row in UTF-8. None is empty, and no text can become a spreadsheet's formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
        for cell in cells
    )
    return line.getvalue().encode(errors="replace")
