import contextlib
import math

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intima_adapters.wire import decode_frame, decode_status, encode_frame, encode_status
from intima_engine import Frame, InputError

HEADER = {
    "v": 1,
    "stream": "bed1",
    "run": "r",
    "seq": 3,
    "time_s": 1.5,
    "kind": "rf",
    "dtype": "<i2",
    "lines": 8,
    "samples": 32,
    "axial_step_mm": 0.02,
    "lateral_step_mm": 0.15,
}
SAMPLES = np.arange(8 * 32, dtype="<i2").tobytes()

plain_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=8)
    | st.binary(max_size=8),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=3,
)


def message(payload=SAMPLES, topic=b"frame/bed1/", **changes):
    return [topic, msgpack.packb(HEADER | changes), payload]


def test_a_message_made_with_msgpack_alone_is_read():
    decoded = decode_frame(message(time_s=2, vendor={"any": ["thing"]}))
    assert (decoded.stream, decoded.run) == ("bed1", "r")
    assert (decoded.frame.seq, decoded.frame.time_s) == (3, 2.0)
    assert decoded.frame.geometry.depth_origin_mm == 0
    assert decoded.frame.data[1, 2] == 34


def test_an_encoded_message_is_read_with_msgpack_alone():
    topic, header, samples = encode_frame("bed1", "r", decode_frame(message()).frame)
    assert topic == b"frame/bed1/"
    assert msgpack.unpackb(header) == HEADER | {"depth_origin_mm": 0.0}
    assert bytes(samples) == SAMPLES


@pytest.mark.parametrize(
    ("kind", "given_type", "wire_type"),
    [
        ("rf", ">i2", "<i2"),
        ("rf", "i1", "<i2"),
        ("rf", "f8", "<f4"),
        ("envelope", "u2", "<f4"),
        ("bmode", "u1", "|u1"),
        ("iq", "c16", "<c8"),
    ],
)
def test_any_sample_type_and_order_survives(kind, given_type, wire_type):
    data = np.random.default_rng(0).integers(0, 100, (32, 8)).astype(given_type).T
    frame = Frame.of(data, kind, np.float32(0.25), 0.1, depth_origin_mm=2, seq=np.int64(7))
    decoded = decode_frame(encode_frame("a", "", frame)).frame
    assert decoded.data.dtype.str == wire_type
    assert np.array_equal(decoded.data, data)
    assert (decoded.geometry, decoded.seq) == (frame.geometry, 7)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (message()[:2], "3 parts"),
        ([*message(), b""], "3 parts"),
        (message(SAMPLES[:-1]), "511 bytes"),
        (message(topic=b"frame/bed1"), "topic"),
        (message(topic=b"frame/bed10/"), "topic"),
        (message(v=2), r"\$\.v"),
        (message(stream="../x"), "name"),
        (message(stream="bed1\n"), "name"),
        (message(run="r" * 2000), "run"),
        (message(seq=-1), "seq"),
        (message(seq=1.5), "seq"),
        (message(time_s=math.nan), "time_s"),
        (message(kind="doppler"), "kind"),
        (message(kind="iq"), "complex"),
        (message(dtype="|O"), "dtype"),
        (message(lines=2**40), "lines"),
        (message(lines=-8, samples=-32), "lines"),
        (message(axial_step_mm=0), "axial_step_mm"),
        (message(lateral_step_mm=math.inf), "lateral_step_mm"),
        (message(note="x" * 70000), "limit"),
        ([b"frame/bed1/", msgpack.packb({"v": 1}), SAMPLES], "missing"),
        ([b"frame/bed1/", b"\x81\xa1x" + b"\x91" * 60000, SAMPLES], "cannot be used"),
        ([b"frame/bed1/", b"\x81\xa3run\xa1\xff", SAMPLES], "cannot be used"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(parts, cause):
    with pytest.raises(InputError, match=cause):
        decode_frame(parts)


@given(st.dictionaries(st.sampled_from([*HEADER, "depth_origin_mm"]), plain_values, max_size=2))
def test_any_header_gives_a_frame_that_fits_its_samples_or_one_line(changes):
    try:
        outcome = decode_frame(message(**changes)).frame.data.nbytes == len(SAMPLES)
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome


@given(st.integers(0, 140), st.binary(min_size=1, max_size=6))
def test_damaged_bytes_raise_only_input_errors(position, damage):
    topic, header, samples = message()
    damaged = header[:position] + damage + header[position + len(damage) :]
    with contextlib.suppress(InputError):
        assert decode_frame([topic, damaged, samples]).stream == "bed1"
    with pytest.raises(InputError):
        decode_status([b"status/bed1/", damaged])


def test_status_both_ways():
    parts = encode_status("bed1", "frozen", "The scanner is frozen.")
    expected = {"v": 1, "stream": "bed1", "state": "frozen", "reason": "The scanner is frozen."}
    assert (parts[0], msgpack.unpackb(parts[1])) == (b"status/bed1/", expected)
    assert decode_status(parts).state == "frozen"
    with pytest.raises(InputError, match="state"):
        decode_status([parts[0], msgpack.packb(expected | {"state": "asleep"})])
