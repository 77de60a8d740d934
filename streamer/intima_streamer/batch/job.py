"""One file's analysis, as every worker runs it: in a local process or on a Dask cluster."""

import hashlib
import io
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO

from intima_adapters.analysis import Analysed, Method, analyse
from intima_adapters.exports import Format, write_results
from intima_adapters.failures import describe, writing
from intima_adapters.readers import Calibration, FrameSequence, open_sequence, printable
from intima_engine import InputError
from intima_streamer.batch.inputs import source_name
from intima_streamer.batch.receipts import Receipt, Slot
from intima_streamer.batch.summary import Outcome, Summary, Tally
from intima_streamer.terminal import warm_up_aloud


@dataclass(frozen=True)
class Job:
    source: Path
    calibration: Calibration
    method: Method
    format: Format
    output: Path | None = None
    """Without one, the results come back in the `Outcome`."""
    overlay: Path | None = None
    overwrite: bool = False

    @property
    def slots(self) -> list[Slot]:
        return [Slot(path) for path in (self.output, self.overlay) if path]


def segment_sequence(
    job: Job,
    sequence: FrameSequence,
    output: IO[bytes],
    overlay: Path | None,
    watch: Callable[[Iterator[Analysed]], Iterator[Analysed]] = iter,
) -> Summary:
    """Analyse every frame and write the results, which pass through `watch` on the way."""
    results = analyse(sequence, job.method)
    warm_up_aloud(job.method.settings(sequence.settings))
    tally = Tally()
    results = watch(tally.count(results))
    if overlay:
        results = _drawn(results, overlay)
    with writing(getattr(output, "name", None)):
        write_results(output, job.format, results, len(sequence))
    return tally.summary()


def _drawn(results: Iterator[Analysed], path: Path) -> Iterator[Analysed]:
    from intima_adapters.plots import OverlayWriter

    with writing(str(path)), path.open("wb") as file, OverlayWriter(file, path.suffix) as writer:
        for item in results:
            writer.add(item.frame, item.result)
            yield item


def run_job(job: Job) -> Outcome:
    """A file that cannot be used is an outcome like any other."""
    prefix = f"{printable(job.source)}: "
    with _logged_warnings() as warnings:
        try:
            with open_sequence(job.source, job.calibration) as sequence:
                outcome = _to_files(job, sequence) if job.output else _to_memory(job, sequence)
        except (InputError, OSError) as error:
            outcome = Outcome.failure(describe(error).removeprefix(prefix))
    return replace(outcome, warnings=tuple(text.removeprefix(prefix) for text in warnings))


def _to_memory(job: Job, sequence: FrameSequence) -> Outcome:
    output = io.BytesIO()
    return Outcome("done", segment_sequence(job, sequence, output, None), (), output.getvalue())


def _to_files(job: Job, sequence: FrameSequence) -> Outcome:
    recipe = _recipe(job, sequence)
    slots = job.slots
    receipts = [slot.claim(job.overwrite) for slot in slots]
    current = [receipt for receipt in receipts if receipt and receipt.recipe == recipe]
    if len(current) == len(slots) and not job.overwrite:
        return Outcome("kept", current[0].summary)
    with ExitStack() as stack:
        parts = [stack.enter_context(slot.filling()) for slot in slots]
        with parts[0].open("wb") as output:
            summary = segment_sequence(job, sequence, output, parts[1] if job.overlay else None)
        for slot, part in zip(slots, parts, strict=True):
            slot.sign(part, Receipt(source_name(job.source), recipe, summary))
    return Outcome("done", summary)


def _recipe(job: Job, sequence: FrameSequence) -> str:
    """The change time catches an edit that keeps the size and puts the modification time back.

    The geometry and the rate stand for whatever side file they came from.
    """
    files = [path.stat() for path in (job.source, sequence.data_path) if path]
    ingredients = (
        [(file.st_size, file.st_mtime_ns, file.st_ctime_ns) for file in files],
        (source_name(job.source), sequence.geometry, sequence.frame_rate_hz),
        (job.calibration, job.method, _version()),
    )
    return hashlib.sha256(ascii(ingredients).encode()).hexdigest()


@cache
def _version() -> str:
    return version("intima")


@contextmanager
def _logged_warnings() -> Iterator[list[str]]:
    """What the readers log in this thread. Nobody would see it in a worker's log."""
    warnings: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                warnings.append(record.getMessage())

    logger, collector = logging.getLogger("intima_adapters"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield warnings
    finally:
        logger.removeHandler(collector)
