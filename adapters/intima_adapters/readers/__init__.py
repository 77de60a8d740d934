"""Every supported file, read lazily through `open_sequence`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from pkgutil import resolve_name

from intima_adapters.failures import printable, reading
from intima_adapters.readers.contents import CalibratedSequence, UncalibratedError
from intima_adapters.readers.sequence import (
    Calibration,
    Cue,
    FrameSequence,
    Reference,
    stream_name,
)
from intima_engine import InputError

__all__ = [
    "RECORDING_SUFFIX",
    "Calibration",
    "Cue",
    "FrameSequence",
    "Reference",
    "UncalibratedError",
    "is_supported",
    "open_sequence",
    "printable",
    "stream_name",
]

# Named rather than imported, so that opening one format does not load the others' libraries.
_DICOM_READER = "dicom:read_dicom"
_READERS = {
    ".npz": "npz:read_npz",
    **dict.fromkeys((".rf", ".bpr", ".b8"), "ultrasonix:read_ultrasonix"),
    **dict.fromkeys((".mha", ".mhd"), "plus:read_plus"),
    **dict.fromkeys((".dcm", ".dicom"), _DICOM_READER),
    ".raw": "clarius:read_clarius",
    **dict.fromkeys((".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp"), "picture:read_picture"),
}
RECORDING_SUFFIX = ".mcap"
_RECORDING_READER = "intima_adapters.recording.reader:open_recording"


def open_sequence(path: Path | str, calibration: Calibration | None = None) -> FrameSequence:
    """Open a file of any supported format, or raise an `InputError` that names it and the cause."""
    path, calibration = Path(path), calibration or Calibration()
    with reading(path):
        return _open(path, calibration)


def is_supported(path: Path) -> bool:
    """Whether a file that was found in a folder looks like one to open."""
    if path.suffix.lower() == ".raw" and path.with_suffix(".mhd").exists():
        return False
    if path.suffix.lower() in (*_READERS, RECORDING_SUFFIX):
        return True
    with suppress(OSError):
        return path.is_file() and _is_dicom(path)
    return False


def _open(path: Path, calibration: Calibration) -> FrameSequence:
    if path.is_dir():
        raise InputError("it is a folder; name a file in it")
    if path.exists() and not path.is_file():
        raise InputError("it is a pipe or a device; save it to a file first")
    if path.stat().st_size == 0:
        raise InputError("it is empty; save or copy it again")
    if path.suffix.lower() == RECORDING_SUFFIX:
        if calibration != Calibration():
            raise InputError("a recording carries its own calibration; leave those options out")
        recording: FrameSequence = resolve_name(_RECORDING_READER)(path)
        return recording
    with ExitStack() as resources:
        contents = resolve_name(f"{__name__}.{_reader_name(path)}")(path, resources)
        return CalibratedSequence(path, contents, calibration, resources)


def _reader_name(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in _READERS:
        return _READERS[suffix]
    if _is_dicom(path):
        return _DICOM_READER
    if suffix in (".tar", ".lzo"):
        raise InputError(
            "it is packed; unpack a Clarius download with tar -xf and lzop -d, and name its .raw"
        )
    supported = " ".join((*_READERS, RECORDING_SUFFIX))
    raise InputError(f"its format is not supported; Intima reads {supported}")


def _is_dicom(path: Path) -> bool:
    """Scanners name DICOM files with no extension, or by a dotted number."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM" and path.name.upper() != "DICOMDIR"
