"""Finding a recording's messages without reading them, up to wherever the file was cut.

The mcap library's readers either need the footer, which a killed writer never wrote, or load
every message on the way.
"""

import os
import struct
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from intima_adapters.recording.layout import PROFILE
from intima_engine import InputError

RECORD_START = struct.Struct("<BQ")
"""The opcode, and the size of what follows."""
MESSAGE_START = struct.Struct("<HIQQ")
"""The channel, a counter and two times."""

_OUR_PROFILE = struct.pack("<I", len(PROFILE)) + PROFILE.encode()
_NOT_OURS = "it is not a recording made by intima serve --record"
_REWRITTEN = "another program has rewritten it in chunks; use the file that intima wrote"


class Span(NamedTuple):
    """Where one message's data lies."""

    offset: int
    size: int


class Records:
    """Iterating gives `(channel, span)`. Afterwards `finished` says if the end mark was reached."""

    def __init__(self, file: BufferedReader) -> None:
        self.finished = False
        self.unread_bytes = 0
        self._file = file
        opening = file.read(len(MCAP0_MAGIC) + RECORD_START.size + len(_OUR_PROFILE))
        if not (opening.startswith(MCAP0_MAGIC) and opening.endswith(_OUR_PROFILE)):
            raise InputError(_NOT_OURS)

    def __iter__(self) -> Iterator[tuple[int, Span]]:
        position, file_size = len(MCAP0_MAGIC), os.fstat(self._file.fileno()).st_size
        while (body := position + RECORD_START.size) <= file_size:
            self.unread_bytes = file_size - position
            self._file.seek(position)
            opcode, size = RECORD_START.unpack(self._file.read(RECORD_START.size))
            position = body + size
            # A power cut can leave zeros, which are no opcode, where data was still to come.
            if opcode == 0 or position > file_size:
                return
            if opcode == Opcode.DATA_END:
                self.finished = True
                return
            if opcode == Opcode.CHUNK:
                raise InputError(_REWRITTEN)
            if opcode == Opcode.MESSAGE and size >= MESSAGE_START.size:
                channel, *_ = MESSAGE_START.unpack(self._file.read(MESSAGE_START.size))
                yield channel, Span(body + MESSAGE_START.size, size - MESSAGE_START.size)
        self.unread_bytes = file_size - position
