"""What `intima segment` was asked to do: checked as a whole before any work, then run."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from intima_adapters.analysis import Method
from intima_adapters.exports import FORMATS, Format, atomic_path
from intima_adapters.readers import RECORDING_SUFFIX, Calibration, printable
from intima_engine import InputError
from intima_engine.frame import require_within
from intima_streamer.batch.executors import LocalExecutor, cluster_executor, local_cores
from intima_streamer.batch.inputs import find_inputs, output_path, output_stems, require_not_inputs
from intima_streamer.batch.job import Job
from intima_streamer.batch.runs import run_into_folder, run_joined, run_one
from intima_streamer.batch.summary import Outcome, text_table

WORKERS_RANGE = (1, 1024)
OVERLAY_FORMATS = ("png", "gif")


@dataclass(frozen=True, kw_only=True)
class Request:
    arguments: Sequence[Path]
    calibration: Calibration
    method: Method
    format: str | None = None
    output: str | None = None
    overlay: Path | None = None
    overwrite: bool = False
    workers: int | None = None
    cluster: str | None = None

    def run(self) -> None:
        """Raises an `InputError` at the end if any file failed."""
        inputs = find_inputs(self.arguments)
        recordings = any(path.suffix.lower() == RECORDING_SUFFIX for path in inputs)
        if self.method.model == "paper" and not recordings:
            self.method.require_start()
        if self.workers is not None:
            require_within("--workers", self.workers, WORKERS_RANGE)
        output = None if self.output in (None, "-") else Path(self.output or ".")
        if output and (output.is_dir() or not output.suffix or str(self.output).endswith(os.sep)):
            self._into_folder(inputs, output)
        elif len(self.arguments) == 1 and inputs == list(self.arguments) and not self.cluster:
            self._one(inputs[0], output)
        else:
            self._joined(inputs, output)

    def _one(self, source: Path, output: Path | None) -> None:
        if self.overlay:
            from intima_adapters.plots import check_overlay_path

            check_overlay_path(self.overlay)
        self._require_free([output, self.overlay], [source])
        job = Job(source, self.calibration, self.method, self._format(output), None, self.overlay)
        if job.format == "npz" and not output:
            raise InputError("--format npz needs a file to write; add --output FILE.npz")
        with _opened(output) as stream:
            summary = run_one(job, stream)
        print(f"{printable(source)}: {summary}", file=sys.stderr)

    def _joined(self, inputs: Sequence[Path], output: Path | None) -> None:
        format_ = self._format(output)
        if format_ == "npz" or self.overlay:
            raise InputError("each file has its own .npz or overlay; add --output FOLDER")
        self._require_free([output], inputs)
        jobs = [Job(path.absolute(), self.calibration, self.method, format_) for path in inputs]
        with _opened(output) as stream:
            outcomes = run_joined(jobs, self._workers(len(jobs)), stream, not self.cluster)
        _conclude([printable(path) for path in inputs], outcomes, sys.stderr)

    def _into_folder(self, inputs: Sequence[Path], folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{printable(folder)} is no folder; a file needs a suffix, as in .csv")
        format_, overlay = self._format(None), str(self.overlay or "").lower()
        if overlay and overlay not in OVERLAY_FORMATS:
            raise InputError(f"with an output folder, --overlay is {' or '.join(OVERLAY_FORMATS)}")
        sources = dict(zip(output_stems(self.arguments, inputs, folder), inputs, strict=True))
        jobs = [
            Job(
                source.absolute(),
                self.calibration,
                self.method,
                format_,
                output_path(stem, format_, source),
                output_path(stem, overlay, source) if overlay else None,
                self.overwrite,
            )
            for stem, source in sources.items()
        ]
        require_not_inputs((slot.path for job in jobs for slot in job.slots), inputs)
        names = [printable(path) for path in sources.values()]
        _conclude(names, run_into_folder(jobs, self._workers(len(jobs)), folder, names), sys.stdout)

    def _format(self, output: Path | None) -> Format:
        suffix = output.suffix.lower().removeprefix(".") if output else None
        name = (self.format or suffix or "jsonl").lower()
        if name not in FORMATS:
            raise InputError(f"the format {name!r} is unknown; give --format {'|'.join(FORMATS)}")
        if suffix in FORMATS and suffix != name:
            raise InputError(f"--format {name} does not match the output's name, .{suffix}")
        return name

    def _require_free(self, outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
        paths = [path for path in outputs if path]
        require_not_inputs(paths, inputs)
        for path in paths:
            if path.exists() and not self.overwrite:
                raise InputError(f"{printable(path)} exists; choose another name, or --overwrite")

    def _workers(self, jobs: int) -> AbstractContextManager[Executor]:
        if self.cluster:
            return cluster_executor(self.cluster)
        return LocalExecutor(min(jobs, self.workers or local_cores()))


@contextmanager
def _opened(output: Path | None) -> Iterator[IO[bytes]]:
    if output:
        with atomic_path(output) as part, part.open("wb") as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _conclude(names: Sequence[str], outcomes: Sequence[Outcome], stream: IO[str]) -> None:
    if len(outcomes) == 1 and outcomes[0].status == "failed":
        raise InputError(f"{names[0]}: {outcomes[0].notes}")
    print(text_table(names, outcomes), file=stream, flush=True)
    if failed := sum(outcome.status == "failed" for outcome in outcomes):
        raise InputError(f"{failed} of {len(outcomes)} files failed; the table gives the causes")
