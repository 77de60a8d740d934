"""Analysing each file of a study and comparing it with its references."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from intima_adapters.analysis import Analysed, Method, analyse
from intima_adapters.readers import Calibration, FrameSequence, open_sequence, printable
from intima_adapters.references import References
from intima_engine import Action, InputError, Settings
from intima_engine.evaluation import (
    Case,
    Outline,
    Reading,
    Tracings,
    agree,
    between_readers,
    summarise_study,
)
from intima_engine.evaluation.fit import MIXTURES, fit_test
from intima_engine.result import Curve
from intima_engine.settings import Mixture
from intima_streamer.evaluating.folder import OutputFolder
from intima_streamer.terminal import warm_up_aloud, with_progress

STARTS = ("points", "outline")
START_POINTS = 5


@dataclass(frozen=True)
class Study:
    files: Sequence[Path]
    references: Sequence[Path]
    calibration: Calibration
    method: Method
    start: str | None
    """What the engine is given from the reference, of `STARTS`."""
    plaque_only: bool
    fit_frames: int
    fit_bins: int

    def __post_init__(self) -> None:
        if self.start not in (None, *STARTS):
            raise InputError(f"--start is {self.start!r}; it must be {' or '.join(STARTS)}")
        if self.start and self.method.start:
            raise InputError("--start takes its points from the reference; leave out --points")
        if len({path.resolve() for path in self.files}) < len(self.files):
            raise InputError("a file is named twice, and would count twice; name each once")

    def run(self, folder: OutputFolder | None) -> dict[str, Any]:
        """The study's summary, with the choices that it was made under."""
        cases = self._cases(folder)
        settings = self.method.settings()
        start = self._start(settings)
        unguided = "the points given" if self.method.start else "automatic"
        summary = {
            "version": version("intima"),
            **asdict(settings),
            "start": f"the reference's {start}" if start else unguided,
            "over": "plaque" if self.plaque_only else "the traced wall",
            **summarise_study(cases),
        }
        if folder:
            folder.save(cases, summary)
        return summary

    def _cases(self, folder: OutputFolder | None) -> list[Case]:
        """Every file and reference is checked before the first is analysed."""
        references = References(self.references, several=len(self.files) > 1)
        readers = []
        for path in self.files:
            with open_sequence(path, self.calibration) as sequence:
                readers.append(references.of(sequence))
        warm_up_aloud(self.method.settings())
        cases = []
        jobs: Iterable[tuple[Path, str, dict[str, Tracings]]]
        jobs = zip(self.files, _names(self.files), readers, strict=True)
        if len(self.files) > 1:
            jobs = with_progress(jobs, len(self.files), "files")
        for path, name, tracings in jobs:
            with open_sequence(path, self.calibration) as sequence:
                cases.append(self._case(name, sequence, tracings, folder))
        return cases

    def _case(
        self,
        name: str,
        sequence: FrameSequence,
        readers: Mapping[str, Tracings],
        folder: OutputFolder | None,
    ) -> Case:
        first_reader = next(iter(readers.values()))
        results: Iterator[Analysed] = analyse(sequence, self._method(first_reader))
        if len(self.files) == 1:
            results = with_progress(results, len(sequence), "frames")
        if folder:
            results = folder.drawing(name, results, list(readers.values()))
        traced = set().union(*readers.values())
        readings = {item.index: Reading.of(item.result) for item in results if item.index in traced}
        return Case(
            name,
            len(sequence),
            {reader: agree(readings, each, self.plaque_only) for reader, each in readers.items()},
            between_readers(readers, self.plaque_only),
            self._fit(sequence, first_reader),
        )

    def _start(self, settings: Settings) -> str | None:
        needs_points = settings.model == "paper" and not self.method.start
        return self.start or ("points" if needs_points else None)

    def _method(self, tracings: Tracings) -> Method:
        """One method for the whole study, whatever settings a recording was made with."""
        settings = self.method.settings()
        method = replace(self.method, **asdict(settings))
        if start := self._start(settings):
            return replace(method, start=(start_from(tracings[min(tracings)], start),))
        return method

    def _fit(self, sequence: FrameSequence, tracings: Tracings) -> dict[Mixture, list[float]]:
        """Along the reference, so that the test does not depend on the segmentation."""
        factors: dict[Mixture, list[float]] = {mixture: [] for mixture in MIXTURES}
        if sequence.geometry.kind == "bmode":
            return factors
        indices = sorted(tracings)
        for place in np.linspace(0, len(indices) - 1, min(self.fit_frames, len(indices))):
            index = indices[round(place)]
            found = fit_test(sequence[index], tracings[index], self.method.seed or 0, self.fit_bins)
            for mixture, values in found.items():
                factors[mixture] += values
        return factors


def start_from(reference: Outline, start: str) -> Action:
    """What an operator would give: five points midway between the curves, or both curves."""
    fine = reference.on_grid()
    traced = np.flatnonzero(fine.traced)
    count = START_POINTS if start == "points" else max(len(traced) // 10, 2)
    chosen = traced[np.linspace(0, len(traced) - 1, min(count, 256)).astype(int)]

    def points(depths_mm: Curve) -> tuple[tuple[float, float], ...]:
        return tuple(zip(fine.x_mm[chosen].tolist(), depths_mm[chosen].tolist(), strict=True))

    if start == "points":
        return Action("points", points((fine.li_mm + fine.ma_mm) / 2))
    return Action("outline", points(fine.li_mm), points(fine.ma_mm))


def _names(files: Sequence[Path]) -> list[str]:
    """Bare names, unless two files share one."""
    bare = [Path(path.name) for path in files]
    return list(map(printable, bare if len(set(bare)) == len(bare) else files))
