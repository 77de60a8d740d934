"""Whether a 4-byte frame number, the tag, stands before each frame. The header does not say.

A wrong answer would slide each frame against the last, like wall motion. The size of a whole file
decides. For any other, the would-be tags and the frames are asked, and doubt is a refusal.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from intima_adapters.readers.storage import Plain
from intima_engine import InputError

TAG_BYTES = 4
_TAGS_READ = 16
_FRAMES_COMPARED = 5
_MIN_COMPARED_BYTES = 512
# Real frames differ from their neighbours 0.3 to 0.7 times as much as when read out of step.
_CLEARLY_LESS = 0.8
# Two neighbouring samples, read as one number, vary by far more.
_MAX_TAG_SPREAD = 2**15


def tag_bytes(storage: Plain, frames: int, frame_bytes: int, dtype: str) -> int:
    """`TAG_BYTES` or 0, for data that should hold `frames` frames."""
    size, tagged_bytes = storage.size, frame_bytes + TAG_BYTES
    tags = _numbers(storage, frames, tagged_bytes)
    # Samples can count up by chance, but not for long. So many tags outweigh the size, which a
    # cut may have left at any value, and the size outweighs a few.
    if size == frames * tagged_bytes or (len(tags) > 3 and _counts_up(tags, 64)):
        return TAG_BYTES
    if size == frames * frame_bytes or size < tagged_bytes:
        return 0
    _refuse_double_tags(storage, frames, tagged_bytes + TAG_BYTES)
    if _counts_up(tags, 4):
        return TAG_BYTES
    could_be_tags = np.ptp(tags) < _MAX_TAG_SPREAD
    match _lines_up(storage, frames, frame_bytes, dtype):
        case "untagged":
            return 0
        case "tagged" if could_be_tags:
            return TAG_BYTES
        case None if could_be_tags and size % tagged_bytes == 0:
            return TAG_BYTES
        case None if not could_be_tags:
            return 0
    raise InputError(
        "it is cut off or its frame count is wrong, and what is there does not show whether each "
        "frame begins with a 4-byte tag; a guess could shift the samples, so copy it again whole"
    )


def _refuse_double_tags(storage: Plain, frames: int, stride: int) -> None:
    counters = _numbers(storage, frames, stride)
    if storage.size == frames * stride or (len(counters) > 2 and _counts_up(counters, 64)):
        raise InputError(
            "it has 8 extra bytes a frame, as spatial compounding may write; "
            "save it again with compounding off"
        )


def _numbers(storage: Plain, frames: int, stride: int) -> NDArray[np.int64]:
    starts = range(0, storage.size - TAG_BYTES + 1, stride)[: min(frames, _TAGS_READ)]
    return np.array([storage.array(start, (1,), "<i4").item() for start in starts], np.int64)


def _counts_up(numbers: NDArray[np.int64], largest_step: int) -> bool:
    steps = np.diff(numbers)
    return len(steps) > 0 and bool(((steps > 0) & (steps <= largest_step)).all())


def _lines_up(
    storage: Plain, frames: int, frame_bytes: int, dtype: str
) -> Literal["tagged", "untagged"] | None:
    """The reading in which each of the first frames is clearly more like the next, if any."""
    tagged_bytes = frame_bytes + TAG_BYTES
    count = max(min(storage.size // tagged_bytes, frames, _FRAMES_COMPARED), 2)
    compared_bytes = min(frame_bytes, storage.size - (count - 1) * tagged_bytes - TAG_BYTES)
    if compared_bytes < _MIN_COMPARED_BYTES:
        return None
    shape = (compared_bytes // np.dtype(dtype).itemsize,)

    def change(tag: int) -> float:
        starts = (tag + index * (tag + frame_bytes) for index in range(count))
        samples = np.array([storage.array(start, shape, dtype) for start in starts], np.float32)
        return float(np.abs(np.diff(samples, axis=0)).mean())

    untagged, tagged = change(0), change(TAG_BYTES)
    if untagged < _CLEARLY_LESS * tagged:
        return "untagged"
    return "tagged" if tagged < _CLEARLY_LESS * untagged else None
