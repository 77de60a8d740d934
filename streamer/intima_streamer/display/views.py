"""One frame with its result, and the message that shows it on the page."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from PIL import Image

from intima_adapters.pictures import grey_picture
from intima_engine import Frame, Measurements
from intima_streamer.display.details import Patient, Place
from intima_streamer.display.figures import (
    ResultMap,
    figures_of,
    plaque_texts,
    reading_of,
    state_of,
)

TRACE_S = 8.0
TRACE_STEP_S = 0.019
PICTURE_ROWS = 2048
JPEG_QUALITY = 88

TracePoint = tuple[float, float | None, float | None]
"""`time_s`, `imt_mm` and `diameter_mm`."""


class Trace(msgspec.Struct, frozen=True):
    from_s: float
    to_s: float
    time_s: list[float]
    imt_mm: list[float | None]
    diameter_mm: list[float | None]

    @classmethod
    def of(cls, points: Iterable[TracePoint], from_s: float, to_s: float) -> "Trace":
        """Those of `points` that lie between the two times."""
        trace = cls(from_s, to_s, [], [], [])
        for time_s, imt_mm, diameter_mm in points:
            if from_s <= time_s <= to_s:
                trace.time_s.append(time_s)
                trace.imt_mm.append(imt_mm)
                trace.diameter_mm.append(diameter_mm)
        return trace


class Snapshot(msgspec.Struct, frozen=True):
    """A picture and the result of the very frame that it was made from."""

    jpeg: bytes
    edges_mm: dict[str, float]
    result: dict[str, Any]
    trace: Trace

    @classmethod
    def of(cls, frame: Frame, result: dict[str, Any], trace: Trace) -> "Snapshot":
        """Takes milliseconds: not for the event loop."""
        picture, jpeg = grey_picture(frame, PICTURE_ROWS), io.BytesIO()
        Image.fromarray(picture.pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY)
        edges_mm = dict(zip(("left", "right", "bottom", "top"), picture.extent_mm, strict=True))
        return cls(jpeg.getvalue(), edges_mm, result, trace)


def wall_of(result: ResultMap) -> dict[str, Any]:
    return {key: result[key] for key in ("x_mm", "li_mm", "ma_mm", "near_mm", "valid", "plaques")}


def view_of(
    snapshot: Snapshot, measured: Measurements, patient: Patient, place: Place
) -> dict[str, Any]:
    """All that the page draws for one frame, but for the picture's bytes."""
    result, trace = snapshot.result, snapshot.trace
    reading = reading_of(result, measured)
    beat_times_s = [beat.time_s for beat in measured.beats]
    return {
        "seq": result["seq"],
        "time_s": result["time_s"],
        "state": state_of(result),
        "reason": result["reason"],
        "edges_mm": snapshot.edges_mm,
        "wall": wall_of(result),
        "segment": measured.segment,
        "reading": reading,
        "figures": figures_of(reading, patient, place),
        "plaques": plaque_texts(result),
        "beats": measured.beats,
        "trace": msgspec.structs.asdict(trace)
        | {"beats_s": [time_s for time_s in beat_times_s if trace.from_s <= time_s <= trace.to_s]},
    }


def pack(message: Mapping[str, Any], jpeg: bytes = b"") -> bytes:
    """The length of the JSON in four bytes, the JSON, and the picture of its `view`."""
    text = msgspec.json.encode(message)
    return b"".join((len(text).to_bytes(4, "big"), text, jpeg))
