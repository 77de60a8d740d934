"""Any frame of a scene, and its truth, in any order."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

import numpy as np

from intima_adapters.simulator.anatomy import build_anatomy
from intima_adapters.simulator.beam import Beam, Spectrum, column_step_mm
from intima_adapters.simulator.motion import Motion, Pose
from intima_adapters.simulator.scene import Purpose, Scene, amplitude
from intima_adapters.simulator.tissue import scatter_lens, scatter_neck
from intima_adapters.simulator.truth import Truth, find_truth
from intima_engine import Frame
from intima_engine.frame import require_within

MAX_INDEX = 2**40


class Simulator:
    """Frame `index` depends on the scene alone. Dropped frames leave gaps in `seq`, not `index`."""

    def __init__(self, scene: Scene | None = None) -> None:
        self.scene = scene = scene or Scene()
        self.geometry = scene.geometry
        self._motion = Motion(scene, column_step_mm(scene))
        self._beam = Beam(scene, self._motion.reach_along_mm, self._motion.reach_down_mm)
        self._anatomy = build_anatomy(scene, self._beam.x_mm)

    def frame(self, index: int) -> Frame:
        """`time_s` counts from the scene's start."""
        scene = self.scene
        seq, time_s, pose = self._moment(index)
        if pose.lifted or scene.subject == "air":
            spectrum = self._afresh(self._noise, seq)
            spectrum += self._lens
        else:
            spectrum = self._afresh(self._blood_and_noise, seq)
            self._add_tissue(spectrum, pose)
        gain_step_db = scene.gain_step_db if time_s >= scene.gain_step_s else 0.0
        return Frame(self._beam.receive(spectrum, gain_step_db), self.geometry, seq, time_s)

    def frames(self, length: int | None = None) -> Iterator[Frame]:
        """The first `length` frames, or all without end."""
        return map(self.frame, count() if length is None else range(length))

    def truth(self, index: int) -> Truth:
        seq, time_s, pose = self._moment(index)
        columns = self._beam.lines_at(pose.along_mm)
        return find_truth(self.scene, self._anatomy, columns, pose, seq, time_s)

    def beat_times_s(self, start_s: float, end_s: float) -> list[float]:
        """The moments of smallest diameter; none when the pulse is absent."""
        return self._motion.beat_times_s(start_s, end_s)

    def _moment(self, index: int) -> tuple[int, float, Pose]:
        require_within("the frame's index", index, (0, MAX_INDEX))
        seq = self._motion.seq(index)
        time_s = self._motion.time_s(seq)
        return seq, time_s, self._motion.pose(time_s)

    def _add_tissue(self, spectrum: Spectrum, pose: Pose) -> None:
        scene, beam = self.scene, self._beam
        skin, near, far = (slab[beam.lines_at(pose.along_mm)] for slab in self._slabs)
        near_delay = beam.delay(pose.near_down_mm)
        if scene.reverberation_db is not None:
            ghost = beam.delay(scene.reverberation_delay_mm + pose.near_down_mm)
            near_delay += np.float32(amplitude(scene.reverberation_db)) * ghost
        spectrum += skin
        spectrum += near * near_delay
        spectrum += far * beam.delay(pose.far_down_mm)

    def _afresh(self, pool: Spectrum, seq: int) -> Spectrum:
        """Other lines of the pool, with a new phase in each bin: a new field for one multiply."""
        random = self.scene.random(Purpose.FRAME, seq)
        first = random.integers(len(pool) - self.scene.lines + 1)
        phases = np.exp(2j * np.pi * random.random(pool.shape[1])).astype(np.complex64)
        return np.asarray(pool[first : first + self.scene.lines] * phases)

    @cached_property
    def _slabs(self) -> list[Spectrum]:
        slabs = scatter_neck(self.scene, self._anatomy, self._beam)
        return [self._beam.echo(slab) for slab in slabs]

    @cached_property
    def _lens(self) -> Spectrum:
        return self._beam.echo(scatter_lens(self._beam))[self._beam.lines_at(0)].copy()

    @cached_property
    def _noise(self) -> Spectrum:
        noise = self._beam.noise(self.scene.random(Purpose.NOISE), 2 * self.scene.lines)
        return noise * np.float32(amplitude(self.scene.noise_db))

    @cached_property
    def _blood_and_noise(self) -> Spectrum:
        """Blood is new in every frame. Outside the vessels it stands for the clutter."""
        beam = self._beam
        random = self.scene.random(Purpose.NOISE, 1)
        blood = beam.echo(random.standard_normal((len(beam.x_mm), len(beam.depth_mm)), np.float32))
        blood = blood[beam.lines_at(0)] * np.float32(amplitude(-self.scene.contrast_db))
        return np.asarray(self._noise + np.vstack([blood, blood[::-1].conj()]))
