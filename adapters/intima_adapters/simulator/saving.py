"""A simulated sequence as `.npz`, with its truth as the reference curves."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.lib import format as npy

from intima_adapters.exports.atomic import atomic_path
from intima_adapters.readers import printable
from intima_adapters.simulator.simulator import Simulator
from intima_adapters.simulator.truth import Truth
from intima_engine import InputError

VERSION = 1


def save_npz(
    simulator: Simulator,
    frames: int,
    path: Path,
    watch: Callable[[Iterable[int]], Iterable[int]] = iter,
) -> None:
    """Holds one frame at a time. LI and MA are NaN where they cannot be seen, as in a tracing.

    The frames' indices pass through `watch` as they are simulated.
    """
    if path.exists() and not _is_replaceable(path):
        raise InputError(f"{printable(path)} exists and is no simulation; choose another name")
    scene, geometry = simulator.scene, simulator.geometry

    def from_truth(pick: Callable[[Truth], Any]) -> Iterator[Any]:
        return map(pick, map(simulator.truth, range(frames)))

    by_frame = {
        "frames": (simulator.frame(index).data for index in watch(range(frames))),
        "li_mm": from_truth(lambda truth: np.where(truth.visible, truth.li_mm, np.nan)),
        "ma_mm": from_truth(lambda truth: np.where(truth.visible, truth.ma_mm, np.nan)),
        "near_mm": from_truth(lambda truth: truth.near_mm),
        "in_plaque": from_truth(lambda truth: truth.in_plaque),
        "imt_mm": from_truth(lambda truth: np.array(truth.imt_mm, float)),
        "diameter_mm": from_truth(lambda truth: np.array(truth.diameter_mm, float)),
    }
    if scene.timing_jitter or scene.dropped_fraction:
        by_frame["time_s"] = from_truth(lambda truth: truth.time_s)
    whole: dict[str, Any] = {
        "v": VERSION,
        "kind": geometry.kind,
        "axial_step_mm": geometry.axial_step_mm,
        "lateral_step_mm": geometry.lateral_step_mm,
        "frame_rate_hz": float(scene.frame_rate_hz),
        "beat_times_s": simulator.beat_times_s(0, simulator.truth(frames - 1).time_s),
        "scene": msgspec.json.encode(scene).decode(),
    }
    with atomic_path(path) as part, zipfile.ZipFile(part, "w") as archive:
        for name, rows in by_frame.items():
            _write_rows(archive, name, rows, frames)
        for name, value in whole.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)


def _is_replaceable(path: Path) -> bool:
    """An earlier simulation can be made again; an exam of the same name cannot."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"scene.npy", "beat_times_s.npy"} <= set(archive.namelist())
    return path.stat().st_size == 0


def _write_rows(archive: zipfile.ZipFile, name: str, rows: Iterable[Any], count: int) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        for index, values in enumerate(map(np.asarray, rows)):
            if index == 0:
                layout = npy.header_data_from_array_1_0(values) | {"shape": (count, *values.shape)}
                npy.write_array_header_1_0(member, layout)
            member.write(values.tobytes())
