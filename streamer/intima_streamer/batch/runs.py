"""The three ways to run: one file, many files joined into one output, or many into a folder."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Executor, as_completed
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from intima_adapters.exports import FRAME_COLUMNS, atomic_path, csv_line
from intima_adapters.failures import describe
from intima_adapters.readers import open_sequence
from intima_streamer.batch.job import Job, run_job, segment_sequence
from intima_streamer.batch.receipts import Receipt, Slot
from intima_streamer.batch.summary import Outcome, Summary, csv_table
from intima_streamer.terminal import with_progress

SUMMARY_NAME = "summary.csv"


def run_one(job: Job, output: IO[bytes]) -> Summary:
    """In this process, so that results come out frame by frame."""
    with ExitStack() as stack:
        sequence = stack.enter_context(open_sequence(job.source, job.calibration))
        overlay = job.overlay and stack.enter_context(atomic_path(job.overlay))
        return segment_sequence(
            job,
            sequence,
            output,
            overlay,
            lambda results: with_progress(
                results, len(sequence), "frames", bar=not output.isatty()
            ),
        )


def run_joined(
    jobs: Sequence[Job], workers: AbstractContextManager[Executor], output: IO[bytes], local: bool
) -> list[Outcome]:
    """Write the files' results one after another, in order, whichever finishes first.

    They wait in a temporary folder, which only `local` workers can write to themselves.
    """
    outcomes: dict[int, Outcome] = {}
    header = csv_line(FRAME_COLUMNS) if jobs[0].format == "csv" else b""
    with tempfile.TemporaryDirectory(prefix="intima-") as folder, workers as executor:
        output.write(header)
        paths = [Path(folder, str(index)) for index in range(len(jobs))]
        if local:
            jobs = [replace(job, output=path) for job, path in zip(jobs, paths, strict=True)]
        written = 0
        for index, outcome in _finished(jobs, range(len(jobs)), executor, not output.isatty()):
            if not local:
                paths[index].write_bytes(outcome.results)
            outcomes[index] = replace(outcome, results=b"")
            while written in outcomes:
                if outcomes[written].status != "failed":
                    _move(paths[written], len(header), output)
                written += 1
    return [outcomes[index] for index in range(len(jobs))]


def run_into_folder(
    jobs: Sequence[Job],
    workers: AbstractContextManager[Executor],
    folder: Path,
    names: Sequence[str],
) -> list[Outcome]:
    """The largest files go first, so that no worker is left alone with one at the end."""
    slot = Slot(folder / SUMMARY_NAME)
    slot.claim(jobs[0].overwrite)
    order = sorted(range(len(jobs)), key=lambda index: -_size(jobs[index].source))
    with _sweeping_after(jobs), workers as executor, slot.filling() as part:
        finished = dict(_finished(jobs, order, executor, True))
        outcomes = [finished[index] for index in range(len(jobs))]
        part.write_bytes(csv_table(names, outcomes))
        slot.sign(part, Receipt())
    return outcomes


@contextmanager
def _sweeping_after(jobs: Sequence[Job]) -> Iterator[None]:
    """A worker that is stopped, or dies, cannot remove its own unfinished files."""
    try:
        yield
    finally:
        for job in jobs:
            for slot in job.slots:
                slot.sweep()


def _finished(
    jobs: Sequence[Job], order: Sequence[int], executor: Executor, bar: bool
) -> Iterator[tuple[int, Outcome]]:
    indices = {executor.submit(run_job, jobs[index]): index for index in order}
    for future in with_progress(as_completed(indices), len(jobs), "files", bar=bar):
        try:
            outcome = future.result()
        except CancelledError:
            outcome = Outcome.failure("the cluster gave it up; run the command again to resume")
        except Exception as error:
            outcome = Outcome.failure(f"{type(error).__name__}: {describe(error)}")
        yield indices.pop(future), outcome


def _move(path: Path, skip_bytes: int, output: IO[bytes]) -> None:
    with path.open("rb") as file:
        file.seek(skip_bytes)
        shutil.copyfileobj(file, output)
    output.flush()
    path.unlink()


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
