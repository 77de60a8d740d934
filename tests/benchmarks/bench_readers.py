"""Reading each format, per frame and with opening, against `numpy.fromfile` of the same samples."""

import logging
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np

from intima_adapters.readers import open_sequence
from tests.adapters.readers import writers
from tests.benchmarks.table import median_seconds, print_table, ratio_row

SHAPES = ((1000, 64, 500), (10, 512, 8000))
FORMATS = {
    ".rf": (np.int16, partial(writers.write_ultrasonix, ld=512)),
    ".b8": (np.uint8, writers.write_ultrasonix),
    ".npz": (np.int16, writers.write_npz),
    "compressed .npz": (np.int16, partial(writers.write_npz, save=np.savez_compressed)),
    "NM .mha": (np.int16, partial(writers.write_mha, UltrasoundImageOrientation="NM")),
    "compressed .mha": (np.int16, partial(writers.write_mha, compressed=True)),
    "Clarius .raw": (np.int16, writers.write_clarius),
    ".tiff": (np.uint8, writers.write_pictures),
    ".dcm": (np.uint8, writers.write_dicom),
}


def read_through(path):
    with open_sequence(path, writers.STEPS) as sequence:
        deque(sequence, maxlen=0)


def reading_row(folder, name, shape, at_most=None):
    dtype, write = FORMATS[name]
    frames = writers.noise(dtype, *shape) // 64
    path, plain = write(folder / f"frames{name.split()[-1]}", frames), folder / "plain"
    frames.tofile(plain)
    return ratio_row(
        f"Reading {name}, {shape[0]} frames of {shape[1]} x {shape[2]}, per frame",
        median_seconds(lambda: read_through(path), 3) / shape[0],
        "numpy.fromfile",
        median_seconds(lambda: np.fromfile(plain, dtype), 5) / shape[0],
        at_most,
    )


def run():
    logging.getLogger("intima_adapters.readers").setLevel(logging.ERROR)  # The steps are replaced.
    with tempfile.TemporaryDirectory() as folder:
        rows = [reading_row(Path(folder), ".rf", (200, 256, 1560), at_most=1.5)]
        rows += [reading_row(Path(folder), name, size) for name in FORMATS for size in SHAPES]
    return rows


if __name__ == "__main__":
    print_table(run())
