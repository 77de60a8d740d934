"""Which streams are being recorded, and handing their frames to the recorders."""

import asyncio
from pathlib import Path
from typing import Any

from intima_adapters.recording import Recorder, prepare_folder
from intima_engine import Settings
from intima_streamer.service.stream import Arrival


class Recordings:
    """With `automatic`, every stream is recorded from its first frame."""

    def __init__(
        self, folder: Path, automatic: bool, settings: Settings, rotate_bytes: int
    ) -> None:
        if automatic:
            prepare_folder(folder)
        self._folder, self._automatic = folder, automatic
        self._settings, self._rotate_bytes = settings, rotate_bytes
        self._recorders: dict[str, Recorder] = {}
        self._switched_off: set[str] = set()
        self._closing: set[asyncio.Task[None]] = set()

    def switch(self, name: str, on: bool) -> None:
        """Switching on a recording that has failed starts it again."""
        if on and self.status(name)["recording"]:
            return
        if on:
            prepare_folder(self._folder)
        self.forget(name)
        if on:
            self._start(name)
        else:
            self._switched_off.add(name)

    def forget(self, name: str) -> None:
        self._switched_off.discard(name)
        if recorder := self._recorders.pop(name, None):
            recorder.stop()
            task = asyncio.create_task(asyncio.to_thread(recorder.close))
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    def status(self, name: str) -> dict[str, Any]:
        recorder = self._recorders.get(name)
        return {
            "recording": recorder is not None and recorder.failure is None,
            "recording_path": str(recorder.path) if recorder and recorder.path else None,
            "recording_failure": recorder.failure if recorder else None,
        }

    def write(self, arrival: Arrival, result: bytes, state_before: bytes) -> None:
        if recorder := self._recorder(arrival.stream.name):
            if not state_before:  # The track begins anew, and a replay must too.
                recorder.split()
            message = arrival.message
            recorder.write(
                message.frame, message.run, result, lambda: state_before, arrival.actions
            )

    def skip(self, arrival: Arrival) -> None:
        if recorder := self._recorder(arrival.stream.name):
            recorder.skip(arrival.message.frame, arrival.message.run)

    async def close(self) -> None:
        """Wait until every file is complete."""
        for name in list(self._recorders):
            self.forget(name)
        await asyncio.gather(*self._closing)

    def _recorder(self, name: str) -> Recorder | None:
        if self._automatic and name not in self._recorders and name not in self._switched_off:
            self._start(name)
        return self._recorders.get(name)

    def _start(self, name: str) -> None:
        self._recorders[name] = Recorder(self._folder, name, self._settings, self._rotate_bytes)
