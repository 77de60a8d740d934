"""Files of each format, written from the formats' descriptions and not with the readers' code."""

import struct
import zlib

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from intima_adapters.readers import Calibration, open_sequence

STEPS = Calibration(0.05, 0.1, 20.0)
NPZ_FIELDS = {"kind": "rf", "axial_step_mm": 0.02, "lateral_step_mm": 0.15, "frame_rate_hz": 19.0}
MET_TYPES = {"i2": "MET_SHORT", "u1": "MET_UCHAR", "f4": "MET_FLOAT"}


def noise(dtype=np.int16, frames=5, lines=12, samples=40, seed=0):
    limits = np.iinfo(dtype)
    shape = (frames, lines, samples)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, True)


def read_all(path, calibration=None):
    """The frames' samples as one array, their geometry and their times."""
    with open_sequence(path, calibration) as sequence:
        frames = list(sequence)
    return np.stack([f.data for f in frames]), frames[0].geometry, [f.time_s for f in frames]


def write_npz(path, frames, save=np.savez, **changes):
    """A change to None leaves the field out."""
    fields = {name: value for name, value in (NPZ_FIELDS | changes).items() if value is not None}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        save(file, frames=frames, **fields)
    return path


def ultrasonix_header(shape, data_type=16, corners=(0,) * 8, **changes):
    fields = {"probe": 2, "txf": 10_000_000, "sf": 40_000_000, "dr": 19, "ld": 256} | changes
    bits = 16 if data_type == 16 else 8
    return struct.pack("<19i", data_type, *shape, bits, *corners, *fields.values(), 0)


def write_ultrasonix(path, frames, tagged=False, **header):
    data_type = {".rf": 16, ".bpr": 2, ".b8": 4}[path.suffix.lower()]
    with path.open("wb") as file:
        file.write(ultrasonix_header(frames.shape, data_type, **header))
        for index, frame in enumerate(frames):
            file.write(struct.pack("<i", 700 + index) if tagged else b"")
            file.write((frame.T if data_type == 4 else frame).tobytes())
    return path


def mha_header(shape, dtype, **changes):
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": dtype.byteorder == ">",
        "DimSize": f"{shape[2]} {shape[1]} {shape[0]}   ",
        "ElementSpacing": "1 1 1",
        "ElementType": MET_TYPES[dtype.str[1:]],
        "UltrasoundImageOrientation": "FM",
        "UltrasoundImageType": "RF_REAL",
        **{f"Seq_Frame{i:04}_Timestamp": 116 + i * i / 100 + i / 20 for i in range(shape[0])},
        **changes,
    }
    fields["ElementDataFile"] = fields.pop("ElementDataFile", "LOCAL")
    return "".join(f"{key} = {value}\n" for key, value in fields.items()).encode()


def write_mha(path, stored, compressed=False, **fields):
    data = stored.tobytes()
    if compressed:
        data = zlib.compress(data, 1)
        fields |= {"CompressedData": True, "CompressedDataSize": len(data)}
    path.write_bytes(mha_header(stored.shape, stored.dtype, **fields) + data)
    return path


CLARIUS_YML = """# raw data parameters
frames: 5
frame rate: 18 Hz
tgc: { 0.00mm, 23.00dB }{ 30.00mm, 26.00dB }
sampling rate: 30 MHz
delay samples: 62
lines:
  - {rx element: 0, tx element: 0.7, angle: 0 °}
  - {rx element: 0.5, tx element: 0.7, angle: 0 °}
"""


def write_clarius(path, frames, yml=CLARIUS_YML):
    with path.open("wb") as file:
        file.write(struct.pack("<5I", 1, *frames.shape[:3], frames[0, 0, 0].nbytes))
        for index, frame in enumerate(frames):
            file.write(struct.pack("<Q", 272_547_324_170 + 50_000_000 * index) + frame.tobytes())
    if yml:
        path.with_suffix(".yml").write_text(yml, "utf-8")
    return path


def write_pictures(path, frames, **options):
    first, *others = (Image.fromarray(np.ascontiguousarray(f.swapaxes(0, 1))) for f in frames)
    first.save(path, **options, **({"save_all": True, "append_images": others} if others else {}))
    return path


def dicom_region(left, top, right, bottom, data_type=1, units=3, delta_cm=(0.01, 0.005)):
    region = Dataset()
    region.RegionSpatialFormat, region.RegionDataType = 1, data_type
    region.RegionLocationMinX0, region.RegionLocationMinY0 = left, top
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = right, bottom
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = units
    region.PhysicalDeltaX, region.PhysicalDeltaY = delta_cm
    return region


def write_dicom(path, frames, regions=None, colour="MONOCHROME2", syntax=None, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    dataset.set_pixel_data(np.ascontiguousarray(frames.swapaxes(1, 2)), colour, 8)
    whole = [dicom_region(0, 0, frames.shape[1] - 1, frames.shape[2] - 1)]
    dataset.SequenceOfUltrasoundRegions = whole if regions is None else regions
    dataset.update({"Modality": "US", "PatientName": "Secret^Name", "FrameTime": 40} | elements)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
    return path
