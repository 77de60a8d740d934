"""The .npz export: curves on the frame's own lines, and the wall as a mask of its samples."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from intima_adapters.analysis import Analysed
from intima_engine import Geometry, InputError, Result

VERSION = 1
_ROUNDING_MM = 1e-6


def write_npz(output: IO[bytes], results: Iterable[Analysed], frames: int) -> None:
    """A zip takes one member at a time: the masks go straight in, and the rest wait on disk."""
    results = iter(results)
    first = next(results)
    geometry = first.frame.geometry
    with ExitStack() as stack:
        archive = stack.enter_context(
            zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        )
        waiting: dict[str, IO[bytes]] = {}
        with archive.open("mask.npy", "w", force_zip64=True) as masks:
            for item in chain([first], results):
                if item.frame.geometry != geometry:
                    raise InputError("the frames' geometry changes; use --format jsonl or csv")
                for name, array in _frame_arrays(item.result, geometry).items():
                    if item is first:
                        if name != "mask":
                            waiting[name] = stack.enter_context(tempfile.TemporaryFile())
                        _write_header(waiting.get(name, masks), array, frames)
                    waiting.get(name, masks).write(array.tobytes())
        for name, values in waiting.items():
            values.seek(0)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                shutil.copyfileobj(values, member)
        for name, value in {"v": VERSION, "x_mm": _line_x_mm(geometry), **asdict(geometry)}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)


def _write_header(stream: IO[bytes], one_frame: NDArray[Any], frames: int) -> None:
    header = npy.header_data_from_array_1_0(one_frame) | {"shape": (frames, *one_frame.shape)}
    npy.write_array_header_1_0(stream, header)


def _line_x_mm(geometry: Geometry) -> NDArray[np.float64]:
    return np.arange(geometry.lines, dtype=float) * geometry.lateral_step_mm


def _frame_arrays(result: Result, geometry: Geometry) -> dict[str, NDArray[Any]]:
    x_mm = _line_x_mm(geometry)
    li_mm, ma_mm, near_mm, seen = (
        _on_lines(x_mm, result.x_mm, curve)
        for curve in (result.li_mm, result.ma_mm, result.near_mm, result.valid)
    )
    valid = seen > 1 - 1e-4  # Between two points, only if both are.
    return {
        "seq": np.array(result.seq, np.int64),
        "time_s": np.array(result.time_s, float),
        "status": np.array(result.status, "U9"),
        "imt_mm": np.array(result.imt_mm, float),
        "diameter_mm": np.array(result.diameter_mm, float),
        "li_mm": li_mm,
        "ma_mm": ma_mm,
        "near_mm": near_mm,
        "valid": valid,
        "mask": _wall_mask(geometry, li_mm, ma_mm, valid),
    }


def _on_lines(
    x_mm: NDArray[np.float64], points_x_mm: NDArray[np.float64], curve: NDArray[Any]
) -> NDArray[np.float64]:
    """The curve at each line, NaN beyond its ends."""
    if not len(curve):
        return np.full(len(x_mm), np.nan)
    spanned = (x_mm > points_x_mm[0] - _ROUNDING_MM) & (x_mm < points_x_mm[-1] + _ROUNDING_MM)
    return np.where(spanned, np.interp(x_mm, points_x_mm, curve), np.nan)


def _wall_mask(
    geometry: Geometry,
    li_mm: NDArray[np.float64],
    ma_mm: NDArray[np.float64],
    valid: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """True from LI down to just above MA, on the valid lines."""
    mask = np.zeros((geometry.lines, geometry.samples), np.bool_)
    if valid.any():
        depth_mm = geometry.depth_origin_mm + np.arange(geometry.samples) * geometry.axial_step_mm
        band = slice(*np.searchsorted(depth_mm, (li_mm[valid].min(), ma_mm[valid].max())))
        inside = (depth_mm[band] >= li_mm[:, None]) & (depth_mm[band] < ma_mm[:, None])
        mask[:, band] = inside & valid[:, None]
    return mask
