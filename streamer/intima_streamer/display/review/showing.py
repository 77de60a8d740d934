"""What the page and the report show of a file under review."""

from bisect import bisect_left, bisect_right
from dataclasses import asdict
from typing import Any

from intima_adapters.readers import printable
from intima_adapters.wire import result_map
from intima_engine import Measurements, Result
from intima_streamer.display.details import details_view
from intima_streamer.display.figures import reading_of
from intima_streamer.display.review.passes import FoundBeat
from intima_streamer.display.review.session import Review
from intima_streamer.display.views import (
    TRACE_S,
    TRACE_STEP_S,
    Snapshot,
    Trace,
    pack,
    view_of,
    wall_of,
)

BEATS_SHOWN = 6


def file_view(review: Review) -> dict[str, Any]:
    sequence = review.sequence
    return details_view(review.edits.patient, review.edits.place) | {
        "name": file_name(review),
        "frames": len(sequence),
        "frame_rate_hz": sequence.frame_rate_hz,
        "analysed": len(review.edited.entries),
        "corrections": len(review.edits.corrections),
        "rejected_beats": len(review.edits.rejected_s),
        "failure": review.failure,
        "revision": review.revision,
    }


def file_name(review: Review) -> str:
    path = review.sequence.path
    return printable(path.relative_to(path.parent))


def frame_message(review: Review, index: int) -> bytes:
    snapshot, edits = snapshot_at(review, index), review.edits
    analysed = index < len(review.edited.entries)
    measured = review.measured(index) if analysed else Measurements()
    view = view_of(snapshot, measured, edits.patient, edits.place)
    view |= {"index": index, "elapsed_s": elapsed_s(review, snapshot.result["time_s"])}
    if analysed:
        view |= _beats_view(review, index) | {"automatic": automatic_view(review, index)}
    else:
        view["state"] = "unreadable" if review.edited.failure else "analysing"
    return pack({"view": view}, snapshot.jpeg)


def snapshot_at(review: Review, index: int) -> Snapshot:
    review.require_frame(index)
    frame, entries = review.sequence.read(index), review.edited.entries
    if index >= len(entries):
        blank = result_map(Result(frame.seq, frame.time_s, "searching"), "", "", 0, {})
        return Snapshot.of(frame, blank, Trace.of((), 0, TRACE_S))
    rate_hz = review.sequence.frame_rate_hz
    span, stride = int(TRACE_S * rate_hz) + 1, max(int(TRACE_STEP_S * rate_hz), 1)
    first = max(min(index - span // 2, len(entries) - span), 0) // stride * stride
    points = [entry[:3] for entry in entries[first : first + span + stride : stride]]
    # A recording's clock may jump, or pause: the trace keeps to this frame's side of that.
    near_s = [time_s for time_s, _, _ in points if abs(time_s - frame.time_s) <= 2 * TRACE_S]
    from_s = min([frame.time_s, *near_s])
    trace = Trace.of(points, from_s, max([frame.time_s, from_s + 1, *near_s]))
    return Snapshot.of(frame, review.edited.result(index), trace)


def elapsed_s(review: Review, time_s: float) -> float:
    entries = review.automatic.entries
    return time_s - entries[0].time_s if entries else 0.0


def automatic_view(review: Review, index: int) -> dict[str, Any] | None:
    """What the frame was before any edit; None if there has been none."""
    edited = review.edits.corrections or review.edits.rejected_s
    if not edited or index >= len(review.automatic.entries):
        return None
    result = review.automatic.result(index)
    imt_mm = reading_of(result, review.measured(index, automatic=True)).imt_mm
    corrected = any(correction.frame <= index for correction in review.edits.corrections)
    return {"imt_mm": imt_mm, "wall": wall_of(result) if corrected else None}


def beats_around(review: Review, index: int, count: int) -> list[dict[str, Any]]:
    """Up to `count` beats of the frame's stretch, with the frame's own marked `current`."""
    beats = review.beats_at(index)
    current = max(bisect_right(beats, index, key=_frame_of) - 1, 0)
    first = max(min(current - count // 2, len(beats) - count), 0)
    return [
        asdict(found.beat)
        | {"rejected": review.edits.rejects(found.beat), "current": found is beats[current]}
        for found in beats[first : first + count]
    ]


def _beats_view(review: Review, index: int) -> dict[str, Any]:
    beats = review.edited.beats
    before = bisect_left(beats, index, key=_frame_of)
    after = bisect_right(beats, index, key=_frame_of)
    return {
        "beats": beats_around(review, index, BEATS_SHOWN),
        "previous_beat": beats[before - 1].index if before else None,
        "next_beat": beats[after].index if after < len(beats) else None,
    }


def _frame_of(found: FoundBeat) -> int:
    return found.index
