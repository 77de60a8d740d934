"""Small frames whose samples follow from their `seq`, and recordings of them."""

import msgpack
import numpy as np

from intima_adapters.recording import Recorder
from intima_engine import Frame, Settings


def frame_at(seq, lines=8, samples=32, dtype="<i2"):
    data = ((np.arange(lines * samples) * (seq + 3)) % 251).astype(dtype).reshape(lines, samples)
    kind = "iq" if data.dtype.kind == "c" else "rf"
    time_s = 1_700_000_000 + seq / 19
    return Frame.of(data, kind, 0.01925, 0.15, depth_origin_mm=1.5, seq=seq, time_s=time_s)


def write(recorder, frame, run="run", actions=(), state=b"", dropped=0):
    result = msgpack.packb({"seq": frame.seq, "dropped": dropped})
    recorder.write(frame, run, result, lambda: state, actions)


def record(folder, frames, **options):
    """The files that `frames` make, in order."""
    recorder = Recorder(folder, "bed", Settings(), **options)
    for frame in frames:
        write(recorder, frame)
    recorder.close()
    assert recorder.failure is None
    return sorted(folder.glob("*.mcap"))


def assert_same_frames(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert (one.geometry, one.seq, one.time_s) == (other.geometry, other.seq, other.time_s)
        np.testing.assert_array_equal(one.data, other.data, strict=True)
