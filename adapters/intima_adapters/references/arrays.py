"""Reference curves stored as arrays, one row a frame."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from intima_adapters.readers import FrameSequence
from intima_adapters.readers.npz import read_npy_header
from intima_adapters.readers.storage import refusing_damage
from intima_engine import Geometry, InputError
from intima_engine.evaluation import Outline, Tracings
from intima_engine.result import Curve


def outlines_of(li_mm: Curve, ma_mm: Curve, geometry: Geometry) -> Tracings:
    """The frames of `(frames, lines)` depths that have a stretch of both curves."""
    x_mm = np.arange(geometry.lines, dtype=float) * geometry.lateral_step_mm
    outlines = (Outline(x_mm, *curves) for curves in zip(li_mm, ma_mm, strict=True))
    return {index: outline for index, outline in enumerate(outlines) if outline.has_stretch}


def read_arrays(path: Path, sequence: FrameSequence) -> Tracings:
    """`li_mm` and `ma_mm`, less what a `valid` array rules out, as `intima segment` saves it."""
    shape = (len(sequence), sequence.geometry.lines)
    with (
        path.open("rb") as file,
        refusing_damage(".npz", "save it again with numpy.savez"),
        zipfile.ZipFile(file) as archive,
    ):
        li_mm, ma_mm = (_array(archive, name, shape) for name in ("li_mm", "ma_mm"))
        if "valid.npy" in archive.namelist():
            unseen = _array(archive, "valid", shape) == 0
            li_mm[unseen] = ma_mm[unseen] = np.nan
    return outlines_of(li_mm, ma_mm, sequence.geometry)


def _array(archive: zipfile.ZipFile, name: str, shape: tuple[int, int]) -> NDArray[Any]:
    wanted = f"save 'li_mm' and 'ma_mm' as numbers of the sequence's (frames, lines), {shape}"
    if f"{name}.npy" not in archive.namelist():
        raise InputError(f"it has no array '{name}'; {wanted}")
    with archive.open(f"{name}.npy") as member:
        # The header comes first, so that nothing is allocated for an array of another size.
        found, _, dtype = read_npy_header(member)
        if (1, *found)[-2:] != shape or len(found) > 2 or dtype.kind not in "biuf":
            raise InputError(f"'{name}' is {dtype} of shape {found}; {wanted}")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False).astype(np.float64).reshape(shape)
