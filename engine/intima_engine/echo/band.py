"""Reading a band of a frame that follows a curve."""

import math

import numpy as np

from intima_engine.arrays import Floats, Indices, Singles
from intima_engine.echo import envelope
from intima_engine.echo.grid import LINES_PER_COLUMN, ROW_MM, column_lines
from intima_engine.echo.receiver import BadSamplesError, Receiver, tune
from intima_engine.frame import Frame

_MODES = {
    "rf": envelope.RF,
    "iq": envelope.IQ,
    "envelope": envelope.AMPLITUDE,
    "bmode": envelope.GREY,
}
_COMPILED_DTYPES = (np.dtype(np.int16), np.dtype(np.uint8), np.dtype(np.float32))

_DB_PER_NEPER = 10 / math.log(10)


class Echoes:
    """One frame, ready to be read in bands."""

    def __init__(self, frame: Frame, receiver: Receiver) -> None:
        self.geometry = frame.geometry
        self.receiver = receiver
        self.compressed = frame.geometry.kind == "bmode"
        data = frame.data
        if frame.geometry.kind == "iq":
            data = np.ascontiguousarray(data, np.complex64).view(np.float32)
        dtype = data.dtype if data.dtype in _COMPILED_DTYPES else np.float32
        self._data = np.ascontiguousarray(data, dtype).view()
        self._data.flags.writeable = False  # numba would compile again for a writable array

    def levels_db(
        self,
        top_mm: Floats,
        rows: int,
        row_mm: float = ROW_MM,
        lines_per_column: int = LINES_PER_COLUMN,
    ) -> Singles:
        """`(columns, rows)` on the grid under each curve in `top_mm`. The zero is arbitrary."""
        lines, offsets = column_lines(self.geometry, lines_per_column)
        return self._levels_db(lines, offsets, top_mm, rows, row_mm)

    def native_levels_db(self, top_mm: Floats, rows: int) -> Singles:
        """`(lines, rows)` at the scanner's own sampling, with nothing averaged."""
        lines = np.arange(self.geometry.lines).reshape(-1, 1)
        offsets = np.zeros(lines.shape)
        return self._levels_db(lines, offsets, top_mm, rows, self.geometry.axial_step_mm)

    def _levels_db(
        self, lines: Indices, offsets: Floats, top_mm: Floats, rows: int, row_mm: float
    ) -> Singles:
        geometry, receiver = self.geometry, self.receiver
        levels = np.empty((*top_mm.shape, rows), np.float32)
        finite = envelope.pooled_intensity(
            self._data,
            _MODES[geometry.kind],
            receiver.merge,
            receiver.scale,
            receiver.taps,
            lines,
            offsets,
            top_mm.ravel(),
            geometry.depth_origin_mm,
            geometry.axial_step_mm,
            row_mm,
            levels.reshape(-1, rows),
        )
        if not finite:
            raise BadSamplesError
        if not self.compressed:
            np.log(levels, out=levels)
            levels *= _DB_PER_NEPER
        return levels


def intensity_of(frame: Frame) -> Singles:
    """The squared envelope of a whole frame, `(lines, samples)`, with 1 as its largest value."""
    geometry = frame.geometry
    top_mm = np.full(geometry.lines, float(geometry.depth_origin_mm))
    levels = Echoes(frame, tune(frame)).native_levels_db(top_mm, geometry.samples)
    intensity: Singles = 10 ** ((levels - levels.max()) / 10)
    return intensity
