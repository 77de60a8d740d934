"""Writing one recording file. Every call here may wait for the disk."""

import itertools
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from fastcrc import crc32
from mcap.writer import CompressionType, Writer

from intima_adapters.recording.layout import PROFILE, Channel, FrameHeader, Start
from intima_engine import Action, Frame

SYNC_INTERVAL_S = 1.0


class FileWriter:
    """A new file in `folder`, for the owner alone. Each frame reaches the system as it is added."""

    def __init__(self, folder: Path, start: Start, state: bytes, part: int = 1) -> None:
        self.path, self._file = _create(folder, start.stream, part)
        self._syncer = _Syncer(self._file)
        # A chunk would hold frames back from the disk, and zstd saves only a fifth of RF.
        self._mcap = Writer(self._file, use_chunking=False, compression=CompressionType.NONE)
        self._mcap.start(PROFILE)
        for channel in Channel:
            self._mcap.register_channel(channel.name.lower(), channel.encoding, schema_id=0)
        self._opening = [(Channel.START, msgspec.msgpack.encode(start)), (Channel.STATE, state)]

    def add(
        self, frame: Frame, actions: Sequence[Action], result: bytes | None, at_ns: int
    ) -> None:
        self._syncer.raise_failure()
        samples = np.ascontiguousarray(frame.data).data.cast("B")
        header = FrameHeader(frame.seq, frame.time_s, crc32.iso_hdlc(samples), tuple(actions))
        messages: list[tuple[Channel, bytes | memoryview]] = [
            *self._opening,
            (Channel.FRAME, msgspec.msgpack.encode(header)),
            (Channel.SAMPLES, samples),
        ]
        if result is not None:
            messages.append((Channel.RESULT, result))
        for channel, data in messages:
            self._mcap.add_message(channel, at_ns, data, at_ns)  # type: ignore[arg-type]
        self._opening = []
        self._file.flush()

    def finish(self) -> None:
        """Mark the file as complete."""
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self.close()

    def close(self) -> None:
        """Close the file as it stands."""
        try:
            self._file.close()
        finally:
            self._syncer.stop()

    def wait_until_stored(self) -> None:
        self._syncer.join()
        self._syncer.raise_failure()


def _create(folder: Path, stream: str, first_part: int) -> tuple[Path, BinaryIO]:
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    parts = itertools.count(first_part)
    while True:
        path = folder / f"{stream}_{stamp}_{next(parts):04d}.mcap"
        try:
            return path, open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))
        except FileExistsError:
            continue


class _Syncer(threading.Thread):
    """Guards against power loss, on its own thread: one fsync can take seconds on a busy disk."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(name="recording-sync", daemon=True)
        self._descriptor = os.dup(file.fileno())
        self._stopping = threading.Event()
        self._failure: OSError | None = None
        self.start()

    def run(self) -> None:
        try:
            last = False
            while not last:
                last = self._stopping.wait(SYNC_INTERVAL_S)
                os.fsync(self._descriptor)
        except OSError as error:
            self._failure = error
        finally:
            os.close(self._descriptor)

    def stop(self) -> None:
        self._stopping.set()

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure
