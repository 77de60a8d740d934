"""Recording one stream without ever making its caller wait for the disk."""

import contextlib
import logging
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import cast

from intima_adapters.recording.arranger import Arranger, Entry
from intima_adapters.recording.layout import VERSION, Start
from intima_adapters.recording.writer import FileWriter
from intima_adapters.wire.messages import SampleType
from intima_engine import Action, Frame, InputError, Settings

log = logging.getLogger(__name__)

SOFTWARE = f"intima {version('intima')}"
DEFAULT_ROTATE_BYTES = 2 * 10**9
WRITE_INTERVAL_S = 0.1
MAX_BACKLOG_BYTES = 256 * 2**20
MAX_BACKLOG_S = 5.0
# When the whole process has been paused, a few frames are old without the disk being slow.
MIN_SLOW_BACKLOG_FRAMES = 20


def prepare_folder(folder: Path) -> None:
    """Make `folder` if need be, for the owner alone, and refuse one that cannot be written."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"cannot record into {folder}: {error.strerror}; name a folder that you can write to"
        ) from error


class Recorder:
    """Records one stream into `folder` until it is stopped, or fails.

    Call it from one thread. Only `close` waits. Frames are kept by reference until they are
    written, so their samples must not be changed afterwards. A recorder that has failed says why
    in `failure`, and ignores further frames; to record again, make a new one.
    """

    def __init__(
        self,
        folder: Path,
        stream: str,
        settings: Settings,
        rotate_bytes: int = DEFAULT_ROTATE_BYTES,
    ) -> None:
        self.failure: str | None = None
        self.path: Path | None = None
        """The newest file."""
        self._folder, self._stream, self._settings = folder, stream, settings
        self._queue: deque[tuple[float, Entry]] = deque()
        """With the time at which each was queued."""
        self._arranger = Arranger(
            rotate_bytes, lambda entry: self._queue.append((time.monotonic(), entry))
        )
        self._bytes_accepted = self._bytes_written = 0
        self._stopping = threading.Event()
        self._file: FileWriter | None = None
        self._files_begun = 0
        self._thread = threading.Thread(target=self._run, name="recording", daemon=True)
        self._thread.start()

    def write(
        self,
        frame: Frame,
        run: str,
        result: bytes,
        state_before: Callable[[], bytes],
        actions: Sequence[Action] = (),
    ) -> None:
        """Record an analysed frame with its packed result map and the actions applied to it.

        `state_before` gives the dumped state that this frame's step began from. It is called
        before this returns, and only when a file begins.
        """
        if self._accept(entry := Entry(frame, run, tuple(actions), result)):
            self._arranger.add_analysed(entry, state_before)

    def skip(self, frame: Frame, run: str) -> None:
        """Record a frame that will not be analysed. It may be ahead of the one that is."""
        if self._accept(entry := Entry(frame, run)):
            self._arranger.add_dropped(entry)

    def split(self) -> None:
        """Begin a new file with the next frame: the state has been changed other than by a step."""
        self._arranger.split()

    def stop(self) -> None:
        """Take no more frames. Those already taken are still written."""
        if not self._stopping.is_set():
            self._arranger.flush()
            self._stopping.set()

    def close(self, timeout_s: float = MAX_BACKLOG_S) -> None:
        """Stop, and wait for the file to be complete."""
        self.stop()
        self._thread.join(timeout_s)
        if self._thread.is_alive():
            self._fail(f"the disk did not take the last frames within {timeout_s:g} s")

    def _accept(self, entry: Entry) -> bool:
        if self._stopping.is_set():
            return False
        if self._is_disk_too_slow():
            self.stop()
            self._fail("the disk is too slow for the frames; record to a faster one")
            return False
        self._bytes_accepted += entry.size
        return True

    def _is_disk_too_slow(self) -> bool:
        if self._bytes_accepted - self._bytes_written > MAX_BACKLOG_BYTES:
            return True
        with contextlib.suppress(IndexError):  # the other thread empties the queue at any time
            return time.monotonic() - self._queue[MIN_SLOW_BACKLOG_FRAMES][0] > MAX_BACKLOG_S
        return False

    def _run(self) -> None:
        try:
            # On a timer, not on arrival: that is just when the result needs the processor.
            last = False
            while not last:
                last = self._stopping.wait(WRITE_INTERVAL_S)
                while self._queue:
                    self._store(self._queue.popleft()[1])
            if self._file:
                self._file.finish()
                self._file.wait_until_stored()
        except Exception as error:  # whatever it is, this thread must not end unnoticed
            cause = getattr(error, "strerror", None)
            self._fail(f"cannot write to the disk: {cause}" if cause else str(error) or repr(error))
            self._queue.clear()
            if self._file:
                with contextlib.suppress(OSError):
                    self._file.close()

    def _store(self, entry: Entry) -> None:
        if entry.start_state is not None:
            self._begin_file(entry, entry.start_state)
        assert self._file
        self._file.add(entry.frame, entry.actions, entry.result, entry.at_ns)
        self._bytes_written += entry.size

    def _begin_file(self, entry: Entry, state: bytes) -> None:
        if self._file:
            self._file.finish()
        prepare_folder(self._folder)
        frame = entry.frame
        dtype = cast(SampleType, frame.data.dtype.str)
        start = Start(
            VERSION, SOFTWARE, self._stream, entry.run, frame.geometry, dtype, self._settings
        )
        self._files_begun += 1
        self._file = FileWriter(self._folder, start, state, self._files_begun)
        self.path = self._file.path
        log.info("Recording %s into %s", self._stream, self.path)

    def _fail(self, reason: str) -> None:
        self._stopping.set()
        if self.failure is None:
            self.failure = reason
            log.error("RECORDING STOPPED for %s: %s", self._stream, reason)
