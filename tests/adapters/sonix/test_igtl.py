import contextlib
import subprocess
from pathlib import Path

import numpy as np
import pytest
from fastcrc import crc64
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from intima_adapters.sonix import igtl
from intima_adapters.sonix.igtl import Damaged, FramingError, Message
from intima_engine import InputError
from tests import needs
from tests.adapters.sonix import vectors
from tests.adapters.sonix.parsing import parse

IMAGE = ("IMAGE", "Image_Reference", vectors.TIME_S, igtl.image_content(vectors.PIXELS))
KNOWN = {
    vectors.IMAGE: Message(*IMAGE),
    vectors.KEEP_ALIVE: Message("STATUS", content=igtl.STATUS_OK_CONTENT),
    vectors.DEPTH: Message("STRING", "DepthMm", content=igtl.string_content("40")),
    vectors.IMAGE_VERSION_2: Message(*IMAGE, {"Timestamp": "1700000000.5"}, version=2),
    vectors.GET_STATUS_VERSION_2: Message("GET_STATUS", version=2),
}


def fields(message):
    names = (message.version, message.type, message.device)
    return (*names, message.time_s, bytes(message.content), message.metadata)


def with_header(body, version=1, size=None):
    size = len(body) if size is None else size
    return igtl.HEADER.pack(version, b"IMAGE", b"", 0, size, crc64.ecma_182(body)) + body


@pytest.mark.parametrize("packed", KNOWN, ids=range(len(KNOWN)))
def test_the_codec_agrees_with_other_programs_byte_for_byte(packed):
    assert igtl.encode(KNOWN[packed]) == packed
    assert [fields(message) for message in parse(packed)] == [fields(KNOWN[packed])]


@pytest.mark.parametrize("piece_bytes", [1, 7, 57, 58, 59, 10_000])
def test_messages_survive_any_split_and_unknown_types(piece_bytes):
    empty = igtl.encode(Message("GET_STATUS"))
    stream = vectors.POLYDATA + empty + vectors.IMAGE_VERSION_2 + vectors.DEPTH
    polydata, request, image, depth = parse(stream, piece_bytes)
    assert (polydata.type, polydata.device, request.type) == ("POLYDATA", "Wall", "GET_STATUS")
    assert np.array_equal(igtl.read_image(image.content), vectors.PIXELS)
    assert igtl.read_string(depth.content) == "40"


def test_a_later_message_leaves_an_earlier_image_alone():
    other = igtl.encode(Message("IMAGE", content=igtl.image_content(vectors.PIXELS * 0)))
    first, _ = parse(vectors.IMAGE + other)
    assert np.array_equal(igtl.read_image(first.content), vectors.PIXELS)


def test_any_flipped_bit_in_a_body_costs_that_message_alone():
    for position in range(igtl.HEADER.size, len(vectors.IMAGE)):
        damaged = bytearray(vectors.IMAGE)
        damaged[position] ^= 4
        first, second = parse(damaged + vectors.DEPTH)
        assert first == Damaged("IMAGE", "its checksum is wrong")
        assert second.device == "DepthMm"


def test_an_empty_metadata_index_may_leave_out_its_count():
    (message,) = parse(with_header(igtl.EXTENDED_HEADER.pack(12, 0, 0, 0) + b"abc", version=2))
    assert (bytes(message.content), message.metadata) == (b"abc", {})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n" * 3, "not an OpenIGTLink header"),
        (with_header(b"", version=3), "version 1 or 2"),
        (with_header(b"", size=2**63), "the limit is 67108864"),
    ],
)
def test_what_is_no_header_is_refused_before_any_body_is_awaited(data, cause):
    with pytest.raises(FramingError, match=cause):
        parse(data)


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (2, 3, "3 colour components"),
        (3, 99, "scalar type 99"),
        (4, 0, "byte order 0"),
        (11, 2, "2 slices"),
        (61, 1, "only a part"),
        (3, 6, "2 x 4 int32 has 16 bytes"),
    ],
)
def test_an_image_that_is_not_one_whole_plane_is_refused(offset, value, cause):
    content = bytearray(igtl.image_content(vectors.PIXELS))
    content[offset] = value
    with pytest.raises(InputError, match=cause):
        igtl.read_image(content)


@given(
    arrays.arrays(
        st.sampled_from(["<i2", ">i2", "u1", ">u4", "<f4"]),
        arrays.array_shapes(min_dims=2, max_dims=2),
    ),
    st.dictionaries(st.text("abc", min_size=1), st.text("xyz 0.")),
)
def test_images_and_metadata_come_back_as_sent(pixels, metadata):
    sent = Message("IMAGE", "x" * 20, 1.25, igtl.image_content(pixels), metadata, version=2)
    (received,) = parse(igtl.encode(sent))
    assert fields(received) == fields(sent)
    np.testing.assert_array_equal(igtl.read_image(received.content), pixels, strict=True)


@given(st.lists(st.tuples(st.integers(0, 130), st.integers(0, 255))), st.integers(1, 131))
def test_a_body_with_a_right_checksum_and_wrong_sizes_is_only_bad_input(changes, length):
    body = bytearray(vectors.IMAGE_VERSION_2[igtl.HEADER.size :])
    for position, value in changes:
        body[position] = value
    (message,) = parse(with_header(bytes(body[:length]), version=2))
    assert message.type == "IMAGE"
    if isinstance(message, Message):
        assert len(igtl.read_string(message.content)) <= length
        with contextlib.suppress(InputError):
            assert igtl.read_image(message.content).nbytes < length


@pytest.fixture(scope="module")
def reference_library(tmp_path_factory):
    if not (headers := Path("/usr/include/openigtlink")).is_dir():
        needs.missing("the package libopenigtlink-dev")
    program, source = tmp_path_factory.mktemp("peer") / "peer", Path(__file__).with_name("peer.cxx")
    build = [needs.program("g++"), "-w", f"-I{headers}", source, "-lOpenIGTLink", "-o", program]
    subprocess.run(build, check=True)
    return lambda *words, data=b"": subprocess.check_output([program, *words], input=data)


RF = (np.arange(256 * 2080) % 60001 - 30000).astype("<i2").reshape(256, 2080)


def test_a_full_frame_from_the_reference_library_is_understood(reference_library):
    image, depth, status = parse(reference_library("pack", "256", "2080"), 1460)
    assert (image.device, image.time_s) == ("Image_Reference", 1700000000.25)
    assert np.array_equal(igtl.read_image(image.content), RF)
    assert (igtl.read_string(depth.content), status.type) == ("40", "STATUS")


def test_the_reference_library_understands_what_is_packed_here(reference_library):
    image = igtl.encode(Message("IMAGE", "Image_Reference", 5.0, igtl.image_content(RF)))
    others = [igtl.encode(KNOWN[packed]) for packed in (vectors.DEPTH, vectors.KEEP_ALIVE)]
    said = reference_library("unpack", data=b"".join([image, image[:-1] + b"?", *others]))
    assert said.decode().splitlines() == [
        f"IMAGE Image_Reference 2080 256 1 type 4 sum {np.arange(RF.size) @ RF.ravel()}",
        "bad CRC",
        "STRING DepthMm 40",
        "STATUS 1",
    ]
