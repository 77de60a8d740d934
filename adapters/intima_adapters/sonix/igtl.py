"""The part of OpenIGTLink that PlusServer speaks: bytes in, messages out, and the reverse.

Numbers are big-endian, except an image's pixels, which name their own byte order.
"""

import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from fastcrc import crc64
from numpy.typing import NDArray

from intima_engine import InputError

DEFAULT_PORT = 18944
MAX_BODY_BYTES = 64 * 2**20

HEADER = struct.Struct(">H12s20sQQQ")
"""Version, type, device, time in units of 2**-32 s, the body's size and its CRC."""
EXTENDED_HEADER = struct.Struct(">HHII")
"""Its own size, the metadata index's size, the metadata's size, a message id."""
METADATA_ENTRY = struct.Struct(">HHI")
"""The key's size, the value's encoding and its size."""
IMAGE_HEADER = struct.Struct(">HBBBB3H12f6H")
STRING_HEADER = struct.Struct(">HH")
STATUS_HEADER = struct.Struct(">Hq20s")

SCALAR_TYPES = {2: "i1", 3: "u1", 4: "i2", 5: "u2", 6: "i4", 7: "u4", 10: "f4", 11: "f8"}
BYTE_ORDERS = {1: ">", 2: "<"}
ASCII = 3


class FramingError(InputError):
    """The bytes are not a header. There is no marker to find the next one by: reconnect."""


@dataclass(frozen=True, slots=True, eq=False)
class Message:
    type: str
    device: str = ""
    time_s: float = 0.0
    """Unix time; 0 when the sender gave none."""
    content: bytes | memoryview = b""
    metadata: dict[str, str] = field(default_factory=dict)
    """Travels with header version 2 only."""
    version: int = 1


@dataclass(frozen=True, slots=True)
class Damaged:
    """A message whose header was sound and whose body was not."""

    type: str
    cause: str


class Parser:
    """Receive into `space()`, then tell `advance` how much came. No body is copied or reused."""

    _target: memoryview
    _filled: int
    _in_body: bool

    def __init__(self) -> None:
        self._header = bytearray(HEADER.size)
        self._expect_header()

    def space(self) -> memoryview:
        return self._target[self._filled :]

    def advance(self, count: int) -> Message | Damaged | None:
        """The message that these `count` bytes complete, if they do."""
        self._filled += count
        if self._filled == HEADER.size and not self._in_body:
            self._target = np.empty(_body_size(self._header), np.uint8).data
            self._filled, self._in_body = 0, True
        if self._filled < len(self._target):
            return None
        body = self._target
        self._expect_header()
        return _decode(self._header, body)

    def _expect_header(self) -> None:
        self._target, self._filled, self._in_body = memoryview(self._header), 0, False


def _body_size(header: bytearray) -> int:
    version, kind, _, _, size, _ = HEADER.unpack(header)
    if version not in (1, 2) or not _text(kind).replace("_", "").isalnum():
        raise FramingError("the bytes are not an OpenIGTLink header of version 1 or 2")
    if size > MAX_BODY_BYTES:
        raise FramingError(f"a message claims {size} bytes; the limit is {MAX_BODY_BYTES}")
    return int(size)


def _decode(header: bytearray, body: memoryview) -> Message | Damaged:
    version, kind, device, ticks, _, crc = HEADER.unpack(header)
    if crc64.ecma_182(body) != crc:
        return Damaged(_text(kind), "its checksum is wrong")
    try:
        content, metadata = _split_version_2(body) if version == 2 and body else (body, {})
    except (struct.error, InputError):
        return Damaged(_text(kind), "the sizes in its extended header do not add up")
    return Message(_text(kind), _text(device), ticks / 2**32, content, metadata, version)


def _split_version_2(body: memoryview) -> tuple[memoryview, dict[str, str]]:
    content_start, index_size, metadata_size, _ = EXTENDED_HEADER.unpack_from(body)
    position = len(body) - metadata_size
    content_end = position - index_size
    if not EXTENDED_HEADER.size <= content_start <= content_end:
        raise InputError("the parts overlap")
    metadata = {}
    for key_size, _, value_size in METADATA_ENTRY.iter_unpack(body[content_end:position][2:]):
        value_start = position + key_size
        if (end := value_start + value_size) > len(body):
            raise InputError("a value runs past the end")
        metadata[_text(body[position:value_start])] = _text(body[value_start:end])
        position = end
    return body[content_start:content_end], metadata


def _text(raw: bytes | memoryview) -> str:
    return bytes(raw).partition(b"\0")[0].decode(errors="replace")


def read_image(content: bytes | memoryview) -> NDArray[Any]:
    """An IMAGE's pixels as `(rows, columns)`, sharing its memory. For RF a row is a line.

    The spacing is left out on purpose: Plus fills it from its configuration, not from the scanner.
    """
    if len(content) < IMAGE_HEADER.size:
        raise InputError(f"an IMAGE of {len(content)} bytes is shorter than its own header")
    fields = IMAGE_HEADER.unpack_from(content)
    _, components, scalar_type, byte_order, _, columns, rows, slices = fields[:8]
    if scalar_type not in SCALAR_TYPES or byte_order not in BYTE_ORDERS:
        raise InputError(f"an IMAGE has scalar type {scalar_type} and byte order {byte_order}")
    if components != 1 or slices != 1:
        raise InputError(f"an IMAGE has {components} colour components and {slices} slices")
    if fields[-6:] != (0, 0, 0, columns, rows, 1):
        raise InputError("an IMAGE holds only a part of its frame")
    dtype = np.dtype(BYTE_ORDERS[byte_order] + SCALAR_TYPES[scalar_type])
    pixels = content[IMAGE_HEADER.size :]
    if len(pixels) != rows * columns * dtype.itemsize:
        raise InputError(f"an IMAGE of {rows} x {columns} {dtype.name} has {len(pixels)} bytes")
    return np.frombuffer(pixels, dtype).reshape(rows, columns)


def read_string(content: bytes | memoryview) -> str:
    size = int.from_bytes(content[2 : STRING_HEADER.size], "big")
    return _text(content[STRING_HEADER.size :][:size])


def image_content(pixels: NDArray[Any]) -> bytes:
    """As Plus sends it with an identity transform: unit spacing, placed by its centre."""
    rows, columns = pixels.shape
    order, name = pixels.dtype.str[0], pixels.dtype.str[1:]
    scalar_type = next(code for code, known in SCALAR_TYPES.items() if known == name)
    axes, centre = (1, 0, 0, 0, 1, 0, 0, 0, 1), ((columns - 1) / 2, (rows - 1) / 2, 0)
    size = (columns, rows, 1)
    kind = (1, 1, scalar_type, 1 if order == ">" else 2, 1)
    return IMAGE_HEADER.pack(*kind, *size, *axes, *centre, 0, 0, 0, *size) + pixels.tobytes()


def string_content(text: str) -> bytes:
    return STRING_HEADER.pack(ASCII, len(text)) + text.encode("ascii")


STATUS_OK_CONTENT = STATUS_HEADER.pack(1, 0, b"\n") + b"\0"
"""The line feed is what the reference library leaves in the name."""


def encode(message: Message) -> bytes:
    body = _join_version_2(message) if message.version == 2 else message.content
    names = (message.type.encode(), message.device.encode())
    ticks = round(message.time_s * 2**32)
    return HEADER.pack(message.version, *names, ticks, len(body), crc64.ecma_182(body)) + body


def _join_version_2(message: Message) -> bytes:
    pairs = [(key.encode("ascii"), text.encode("ascii")) for key, text in message.metadata.items()]
    index = len(pairs).to_bytes(2, "big")
    index += b"".join(METADATA_ENTRY.pack(len(key), ASCII, len(value)) for key, value in pairs)
    metadata = b"".join(key + value for key, value in pairs)
    extended = EXTENDED_HEADER.pack(EXTENDED_HEADER.size, len(index), len(metadata), 0)
    return b"".join((extended, message.content, index, metadata))
