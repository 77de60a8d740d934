"""Ultrasound DICOM, stills and cine, scaled by the region that holds the tissue picture."""

import logging
from bisect import bisect
from contextlib import ExitStack, suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from intima_adapters.extras import require_extra
from intima_adapters.readers.contents import Contents, require_frame_shape
from intima_adapters.readers.raster import Region, grey
from intima_adapters.readers.storage import Plain, refusing_damage, whole_frames
from intima_engine import InputError

if TYPE_CHECKING:
    from pydicom import Dataset

_TWO_DIMENSIONAL = 1
_TISSUE, _COLOUR_FLOW = 1, 2
_CENTIMETRES = 3
_END_OF_FRAGMENTS = bytes.fromhex("feffdde000000000")
_RESIZED = "its region is larger than the picture, which must have been resized"
_REMEDY = "export it again, uncompressed or as JPEG baseline"

# pydicom logs tracebacks and the values of odd elements, which may name the patient.
logging.getLogger("pydicom").propagate = False


def read_dicom(path: Path, resources: ExitStack) -> Contents:
    require_extra("dicom", "pydicom", "reading DICOM")
    from pydicom import dcmread

    file = resources.enter_context(path.open("rb"))
    with refusing_damage("readable DICOM", _REMEDY):
        dataset = dcmread(file, stop_before_pixels=True)
        _require_ultrasound_picture(dataset)
        return _describe(dataset, Plain(file, file.tell()))


def _describe(dataset: "Dataset", pixels: Plain) -> Contents:
    frames, warnings = _whole_frames(dataset, pixels)
    scaled = _scaled_regions(dataset)
    if len(scaled) > 1:
        warnings.append(f"it shows {len(scaled)} pictures; the largest is read")
    trusted = scaled[0] if scaled and _fits(scaled[0], dataset) else None
    bounds = _bounds(trusted) if trusted else (0, 0, 0, 0)
    region = Region.within(dataset.Columns, dataset.Rows, *bounds)
    grey_levels = _grey_levels(dataset)
    return Contents(
        format="ultrasound DICOM",
        kind="bmode",
        frames=frames,
        lines=region.lines,
        samples=region.samples,
        read=lambda index: region.frame(_screen(pixels, index, grey_levels)),
        axial_step_mm=10 * abs(trusted.PhysicalDeltaY) if trusted else None,
        lateral_step_mm=10 * abs(trusted.PhysicalDeltaX) if trusted else None,
        frame_rate_hz=_frame_rate_hz(dataset),
        times_s=_times_s(dataset)[:frames],
        details={"encoding": dataset.file_meta.TransferSyntaxUID.name} | region.details,
        calibration_hint=_RESIZED if scaled else "it has no ultrasound region with a scale in cm",
        warnings=warnings,
    )


def _require_ultrasound_picture(dataset: "Dataset") -> None:
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise InputError("it is DICOM without a picture, or cut off; export the image or the cine")
    # Screen captures are often marked "other".
    if (modality := dataset.get("Modality") or "US") not in ("US", "OT"):
        raise InputError(f"its modality is {modality[:16]!r}; give an ultrasound (US) file")
    require_frame_shape(dataset.Columns, dataset.Rows)


def _whole_frames(dataset: "Dataset", pixels: Plain) -> tuple[int, list[str]]:
    from pydicom.pixels.utils import get_expected_length

    promised = int(dataset.get("NumberOfFrames") or 1)
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.is_deflated:
        raise InputError(f"its encoding is {syntax.name}; {_REMEDY}")
    if syntax.is_encapsulated:
        return whole_frames(promised, _compressed_frames(promised, pixels), 1)
    element_header_bytes = 8 if syntax.is_implicit_VR else 12
    frame_bytes = get_expected_length(dataset) // promised
    return whole_frames(promised, pixels.size - element_header_bytes, frame_bytes)


def _compressed_frames(promised: int, pixels: Plain) -> int:
    """How many are whole. They differ in size, so in a cut-off file only decoding tells."""
    marker_bytes = len(_END_OF_FRAGMENTS)
    ending = pixels.array(pixels.size - marker_bytes, (marker_bytes,), np.uint8)
    if ending.tobytes() == _END_OF_FRAGMENTS:
        return promised

    def is_lost(index: int) -> bool:
        with suppress(InputError):
            _screen(pixels, index, None)
            return False
        return True

    # If even the first is lost, reading it will name the cause.
    return max(1, bisect(range(promised), False, key=is_lost))


def _scaled_regions(dataset: "Dataset") -> list["Dataset"]:
    """The 2-D regions in cm, largest first. With colour on, some scanners mark none as tissue."""
    for data_type in (_TISSUE, _COLOUR_FLOW):
        regions = [
            region
            for region in dataset.get("SequenceOfUltrasoundRegions") or ()
            if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
            and region.get("RegionDataType") == data_type
            and region.get("PhysicalUnitsXDirection") == _CENTIMETRES
            and region.get("PhysicalUnitsYDirection") == _CENTIMETRES
            and region.get("PhysicalDeltaX")
            and region.get("PhysicalDeltaY")
        ]
        if regions:
            return sorted(regions, key=_area, reverse=True)
    return []


def _bounds(region: "Dataset") -> tuple[int, int, int, int]:
    left, top = region.RegionLocationMinX0, region.RegionLocationMinY0
    return left, top, region.RegionLocationMaxX1 + 1, region.RegionLocationMaxY1 + 1


def _area(region: "Dataset") -> int:
    left, top, right, bottom = _bounds(region)
    return (right - left) * (bottom - top)


def _fits(region: "Dataset", dataset: "Dataset") -> bool:
    """Whether the picture still has the size for which the scale was written.

    Scanners count the far edge in or out. A region that ends at the right edge shows that the
    width is unchanged, so missing rows were cut away and not scaled away.
    """
    _, _, right, bottom = _bounds(region)
    ends_at_right_edge = right - dataset.Columns in (0, 1)
    return ends_at_right_edge or bool(right < dataset.Columns and bottom <= dataset.Rows + 1)


def _frame_rate_hz(dataset: "Dataset") -> float | None:
    if frame_time_ms := float(dataset.get("FrameTime") or 0):
        return 1000 / frame_time_ms
    return float(dataset.get("CineRate") or 0) or None


def _times_s(dataset: "Dataset") -> list[float]:
    intervals_ms = np.atleast_1d(np.asarray(dataset.get("FrameTimeVector") or (), float))
    return list(accumulate(intervals_ms / 1000))


def _screen(pixels: Plain, index: int, grey_levels: NDArray[Any] | None) -> NDArray[Any]:
    """One frame as it was shown: grey, or red, green and blue."""
    from pydicom.pixels.utils import pixel_array

    with refusing_damage("readable DICOM", _REMEDY):
        pixels.file.seek(0)
        stored = pixel_array(pixels.file, index=index)
        return stored if grey_levels is None else grey_levels.take(stored, mode="clip")


def _grey_levels(dataset: "Dataset") -> NDArray[Any] | None:
    """The brightness of each stored value, where that is not the value itself."""
    from pydicom.pixels.processing import apply_color_lut

    bits = min(dataset.BitsStored, 16)
    values = np.arange(2**bits, dtype=np.uint8 if bits <= 8 else np.uint16)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return values[::-1]
    if dataset.PhotometricInterpretation != "PALETTE COLOR":
        return None
    colours = apply_color_lut(values[None], dataset)
    return grey((colours >> (8 if colours.max() > 255 else 0)).astype(np.uint8)).ravel()
