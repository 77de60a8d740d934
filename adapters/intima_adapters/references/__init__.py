"""Reference curves for a sequence: from its own .npz, another .npz, or a CSV of points."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from intima_adapters.failures import reading
from intima_adapters.readers import FrameSequence, printable
from intima_adapters.references.arrays import outlines_of, read_arrays
from intima_adapters.references.checks import check_tracings
from intima_adapters.references.points import PointsFile
from intima_engine import InputError
from intima_engine.evaluation import Tracings

__all__ = ["References"]

POINTS_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*POINTS_SUFFIXES, ".npz")
OWN_READER = "reference"
MAX_READERS = 8


class References:
    """Finds each sequence's tracings, reading a folder or a file that serves many only once.

    A source is one reader's file, or a folder of files named like the sequences. Without sources
    the curves are a sequence's own, or else those in a CSV of the same name beside it. With
    `several` sequences, a file has to name the sequence in each row.
    """

    def __init__(self, sources: Sequence[Path] = (), several: bool = False) -> None:
        if len({source.resolve() for source in sources}) < len(sources):
            raise InputError("the same --reference is given twice; give each reader's once")
        stems = [Path(source.resolve().stem) for source in sources]
        names = stems if len(set(stems)) == len(stems) else sources
        self._sources = dict(zip(map(printable, names), sources, strict=True))
        self._several = several
        self._files_by_stem = cache(_files_by_stem)
        self._points_file = lru_cache(MAX_READERS)(PointsFile)

    def of(self, sequence: FrameSequence) -> dict[str, Tracings]:
        """Each reader's outlines by frame index."""
        if not self._sources:
            return self._unnamed(sequence)
        readers: dict[str, Tracings] = {}
        for name, source in self._sources.items():
            path = self._namesake(source, sequence.path, SUFFIXES) if source.is_dir() else source
            if path is None:
                raise InputError(
                    f"{printable(source)} has no .csv or .npz named like {printable(sequence.path)}"
                )
            found = self._read(path, sequence, shared=self._several and path == source)
            for reader, tracings in found.items():
                label = f"{name}: {reader}" if reader and len(self._sources) > 1 else reader
                readers[label or name] = tracings
        return readers

    def _unnamed(self, sequence: FrameSequence) -> dict[str, Tracings]:
        with reading(sequence.path):
            if own := sequence.reference():
                tracings = outlines_of(own.li_mm, own.ma_mm, sequence.geometry)
                check_tracings(tracings, sequence.geometry)
                return {OWN_READER: tracings}
            beside = self._namesake(sequence.path.parent, sequence.path, POINTS_SUFFIXES)
            if beside is None:
                raise InputError(
                    "it has no reference curves; give --reference with a CSV of points or an "
                    ".npz with 'li_mm' and 'ma_mm'"
                )
        found = self._read(beside, sequence, shared=False)
        return {reader or OWN_READER: tracings for reader, tracings in found.items()}

    def _namesake(self, folder: Path, sequence: Path, suffixes: Sequence[str]) -> Path | None:
        by_stem = self._files_by_stem(folder)
        stems = {sequence.stem.lower(), sequence.name.lower()}
        found = sorted(
            path for stem in stems for path in by_stem[stem] if path.suffix.lower() in suffixes
        )
        if len(found) > 1:
            raise InputError(
                f"both {printable(found[0])} and {printable(found[1])} could be the reference; "
                "name one with --reference"
            )
        return found[0] if found else None

    def _read(self, path: Path, sequence: FrameSequence, shared: bool) -> dict[str, Tracings]:
        with reading(path):
            if path.suffix.lower() != ".npz":
                readers = self._points_file(path).tracings(sequence, shared)
            elif shared:
                raise InputError("it describes one sequence; name a folder with one for each")
            else:
                readers = {"": read_arrays(path, sequence)}
            if len(readers) > MAX_READERS:
                raise InputError(f"it has {len(readers)} readers; the limit is {MAX_READERS}")
            for tracings in readers.values():
                check_tracings(tracings, sequence.geometry)
        return readers


def _files_by_stem(folder: Path) -> defaultdict[str, list[Path]]:
    by_stem = defaultdict(list)
    for path in folder.iterdir():
        by_stem[path.stem.lower()].append(path)
    return by_stem
