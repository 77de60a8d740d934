"""The files that an evaluation leaves: overlays, charts and tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from intima_adapters.analysis import Analysed
from intima_adapters.exports import atomic_path, csv_line
from intima_adapters.extras import require_extra
from intima_adapters.plots import OverlayWriter
from intima_adapters.readers import printable, stream_name
from intima_engine import InputError
from intima_engine.evaluation import Case, Comparison, Tracings
from intima_engine.evaluation.agreement import Thicknesses

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 1
FRAME_COLUMNS = (
    *("v", "file", "reader", "frame", "reason", *Thicknesses._fields, "offset_mm"),
    *Comparison._fields,
    *(f"aligned_{field}" for field in Comparison._fields),
)


def summary_json(summary: Mapping[str, Any]) -> bytes:
    """NaN becomes null."""
    return msgspec.json.format(msgspec.json.encode({"v": VERSION, **summary})) + b"\n"


class OutputFolder:
    """Checked at once, and made when the first file is written."""

    def __init__(self, path: Path, inputs: Iterable[Path], overwrite: bool, animate: bool) -> None:
        require_extra("plots", "matplotlib", "drawing charts")
        folders = {each.resolve() if each.is_dir() else each.resolve().parent for each in inputs}
        if path.resolve() in folders:
            raise InputError(f"{printable(path)} holds inputs; give the output a folder of its own")
        if path.exists() and not path.is_dir():
            raise InputError(f"{printable(path)} is a file; the output is a folder")
        if path.exists() and any(path.iterdir()) and not overwrite:
            raise InputError(f"{printable(path)} is not empty; name another, or add --overwrite")
        self._path = path
        self._overlay_suffix = ".gif" if animate else ".png"
        self._stems: dict[str, str] = {}
        self._taken: set[str] = set()

    def drawing(
        self, name: str, results: Iterable[Analysed], readers: Sequence[Tracings]
    ) -> Iterator[Analysed]:
        """Pass the results on, drawing the overlay. A picture shows a frame that was traced."""
        path = self._file(f"{self._stem(name)}-overlay{self._overlay_suffix}")
        with (
            atomic_path(path) as part,
            part.open("wb") as file,
            OverlayWriter(file, path.suffix) as writer,
        ):
            for item in results:
                references = [each[item.index] for each in readers if item.index in each]
                if references or path.suffix == ".gif":
                    writer.add(item.frame, item.result, references)
                yield item

    def save(self, cases: Sequence[Case], summary: Mapping[str, Any]) -> None:
        with atomic_path(self._file("summary.json")) as part:
            part.write_bytes(summary_json(summary))
        with atomic_path(self._file("frames.csv")) as part, part.open("wb") as file:
            file.writelines(map(csv_line, (FRAME_COLUMNS, *_frame_rows(cases))))
        readers = [entry["reader"] for entry in summary["against"]]
        for reader in readers:
            ending = f"-{self._stem(reader)}.png" if len(readers) > 1 else ".png"
            self._save_charts(cases, reader, ending)

    def _save_charts(self, cases: Sequence[Case], reader: str, ending: str) -> None:
        from intima_adapters.plots import charts

        agreements = {case.name: case.against[reader] for case in cases if reader in case.against}
        every, title = list(agreements.values()), f"Intima against {reader}"
        self._save_figure(f"bland-altman{ending}", charts.bland_altman(every, title))
        self._save_figure(f"histograms{ending}", charts.measure_histograms(every, title))
        for name, agreement in agreements.items():
            if len(agreement.frames) > 1:
                figure = charts.measures_by_frame(agreement, f"{name}: {title}")
                self._save_figure(f"{self._stem(name)}-by-frame{ending}", figure)

    def _save_figure(self, name: str, figure: "Figure") -> None:
        with atomic_path(self._file(name)) as part:
            figure.savefig(part)

    def _file(self, name: str) -> Path:
        self._path.mkdir(parents=True, exist_ok=True)
        return self._path / name

    def _stem(self, name: str) -> str:
        """A plain word for a file's or reader's name, numbered if another name has the same."""
        if name not in self._stems:
            stem = stream_name(Path(name))
            while stem.lower() in self._taken:
                stem = f"{stem}-{len(self._stems) + 1}"
            self._stems[name] = stem
            self._taken.add(stem.lower())
        return self._stems[name]


def _frame_rows(cases: Sequence[Case]) -> Iterator[list[Any]]:
    nothing = (None,) * len(Comparison._fields)
    for case in cases:
        for reader, agreement in case.against.items():
            for frame in agreement.frames:
                shapes = (*(frame.as_traced or nothing), *(frame.aligned or nothing))
                values = (*frame.thicknesses, agreement.offset_mm, *shapes)
                cells = [None if each is None or isnan(each) else round(each, 5) for each in values]
                yield [VERSION, case.name, reader, frame.index, frame.reason, *cells]
