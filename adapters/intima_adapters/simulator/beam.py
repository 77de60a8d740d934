"""The scanner: how scatterers on a fine grid become echoes, and echoes samples.

The model is linear and shift-invariant: a zero-phase Gaussian pulse in depth and a Gaussian beam
across. Echoes are kept as spectra along depth, where moving by any fraction of a sample is exact.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from intima_adapters.simulator.scene import Scene, amplitude
from intima_engine import InputError

Field = NDArray[np.float32]
"""`(columns, rows)` on the grid."""
Spectrum = NDArray[np.complex64]
"""`(columns or lines, bins)`; the bins are those in the receiver's band."""

COLUMN_STEP_MM = 0.05
MAX_GRID_POINTS = 2**26
WIDTH_PER_SIGMA = math.sqrt(8 * math.log(2))
SIDE_LOBE_PULSES = 2.0
ADVENTITIA_COUNTS = 1500.0
WHITE_DB = 10.0


def column_step_mm(scene: Scene) -> float:
    """Fine enough for a tilted mirror not to alias, and a whole fraction of the line spacing."""
    return scene.lateral_step_mm / math.ceil(scene.lateral_step_mm / COLUMN_STEP_MM)


class Beam:
    """The grid reaches beyond the picture by as much as the tissue can move."""

    def __init__(self, scene: Scene, reach_along_mm: float, reach_down_mm: float) -> None:
        self._scene = scene
        geometry = scene.geometry
        self.column_step_mm = column_step_mm(scene)
        self._columns_per_line = round(scene.lateral_step_mm / self.column_step_mm)
        self._margin = math.ceil((reach_along_mm + 2 * scene.beam_mm) / self.column_step_mm)
        self._margin += len(scene.jumps) + 1
        columns = fft.next_fast_len(scene.lines * self._columns_per_line + 2 * self._margin)
        top_mhz = scene.frequency_mhz * (1 + 1.4 * scene.bandwidth)
        self._rows_per_sample = math.ceil(2 * top_mhz / scene.sampling_mhz)
        self.row_step_mm = geometry.axial_step_mm / self._rows_per_sample
        # The transform is circular: empty rows below the tissue keep it from wrapping to the top.
        self.bottom_mm = geometry.bottom_mm + reach_down_mm + 2 * scene.pulse_mm
        empty_mm = reach_down_mm + 4 * scene.pulse_mm
        if scene.reverberation_db is not None:
            empty_mm += scene.reverberation_delay_mm
        rows = fft.next_fast_len(math.ceil((self.bottom_mm + empty_mm) / self.row_step_mm), True)
        if columns * rows > MAX_GRID_POINTS:
            raise InputError(
                f"the scene needs {columns * rows:,} scatterers and the limit is "
                f"{MAX_GRID_POINTS:,}; make the picture or its motion smaller"
            )
        self.x_mm = (np.arange(columns) - self._margin) * self.column_step_mm
        self.depth_mm = (np.arange(rows) * self.row_step_mm).astype(np.float32)
        self._carrier = 4 * np.pi / scene.wavelength_mm
        wavenumbers = 2 * np.pi * fft.rfftfreq(rows, self.row_step_mm)
        self._wavenumbers = wavenumbers[wavenumbers < self._carrier * top_mhz / scene.frequency_mhz]
        self._shape_responses()

    def _shape_responses(self) -> None:
        """Scale so that scatterers of unit variance give an envelope of unit mean square."""
        scene, rows = self._scene, len(self.depth_mm)
        detuning = self._wavenumbers - self._carrier
        pulse = np.exp(-0.5 * (detuning * scene.pulse_mm / WIDTH_PER_SIGMA) ** 2)
        if scene.side_lobe_db is not None:
            ripple = np.cos(detuning * SIDE_LOBE_PULSES * scene.pulse_mm)
            pulse *= 1 + 2 * amplitude(scene.side_lobe_db) * ripple
        pulse[0] = 0
        pulse /= math.sqrt(4 * np.sum(pulse**2) / rows)
        across = 2 * np.pi * fft.fftfreq(len(self.x_mm), self.column_step_mm)
        beam = np.exp(-0.5 * (across * scene.beam_mm / WIDTH_PER_SIGMA) ** 2)
        beam /= math.sqrt(np.mean(beam**2))
        self._pulse, self._beam = pulse.astype(np.float32), beam.astype(np.float32)[:, None]
        self.rough_sheet_strength = float(rows / (2 * pulse.sum()))
        """The deviation of a row of scatterers whose echo peaks at 1."""
        self.mirror_strength = self.rough_sheet_strength / float(beam[0])
        """The strength of a level row of equal scatterers whose echo peaks at 1."""

    def echo(self, scatterers: Field) -> Spectrum:
        spectrum = fft.rfft(scatterers)[:, : len(self._pulse)] * self._pulse
        spectrum = fft.fft(spectrum, axis=0, overwrite_x=True)
        spectrum *= self._beam
        return np.asarray(fft.ifft(spectrum, axis=0, overwrite_x=True), np.complex64)

    def noise(self, random: np.random.Generator, lines: int) -> Spectrum:
        """Receiver noise of unit envelope: white in the band and independent between lines."""
        bins = len(self._pulse)
        noise = random.standard_normal((lines, 2 * bins), np.float32).view(np.complex64)
        noise[:, 0] = 0
        return noise * np.float32(len(self.depth_mm) / math.sqrt(8 * bins))

    def lines_at(self, along_mm: float) -> slice:
        """The columns under the probe's lines when the tissue has moved right by `along_mm`."""
        first = self._margin - round(along_mm / self.column_step_mm)
        step = self._columns_per_line
        return slice(first, first + self._scene.lines * step, step)

    def delay(self, down_mm: float) -> Spectrum:
        """The factor that moves an echo deeper."""
        return np.asarray(np.exp(-1j * down_mm * self._wavenumbers), np.complex64)

    def receive(self, spectrum: Spectrum, gain_step_db: float) -> NDArray[Any]:
        """The frame's samples, of the scene's kind."""
        scene, rows = self._scene, len(self.depth_mm)
        kept = slice(0, scene.samples * self._rows_per_sample, self._rows_per_sample)
        counts = ADVENTITIA_COUNTS * amplitude(scene.gain_db)
        ceiling = math.inf if scene.clip_db is None else counts * amplitude(scene.clip_db)
        counts *= amplitude(gain_step_db)
        if scene.kind == "rf":
            return self._digitise(fft.irfft(spectrum, rows)[:, kept] * np.float32(counts), ceiling)
        analytic = fft.ifft(spectrum, rows)[:, kept] * np.float32(2 * counts)
        if scene.clip_db is not None:
            analytic *= ceiling / np.maximum(np.abs(analytic), ceiling)
        if scene.kind == "iq":
            demodulation = np.exp(-1j * self._carrier * self.depth_mm[kept])
            return np.asarray(analytic * demodulation, np.complex64)
        envelope = np.asarray(np.abs(analytic), np.float32)
        return envelope if scene.kind == "envelope" else self._compress(envelope)

    def _digitise(self, rf: Field, ceiling: float) -> NDArray[np.int16]:
        offset, full_scale = self._scene.dc_offset, np.iinfo(np.int16)
        rf += np.float32(offset)
        low, high = max(offset - ceiling, full_scale.min), min(offset + ceiling, full_scale.max)
        np.rint(np.clip(rf, low, high, out=rf), out=rf)
        return rf.astype(np.int16)

    def _compress(self, envelope: Field) -> NDArray[np.uint8]:
        over_white_db = 20 * np.log10(envelope / ADVENTITIA_COUNTS + 1e-9) - WHITE_DB
        grey = np.clip(255 * (1 + over_white_db / self._scene.dynamic_range_db), 0, 255)
        return np.asarray(np.rint(grey), np.uint8)
