"""When each frame is taken, and where the tissue is then. All are pure functions of time."""

import math
from dataclasses import dataclass

from intima_adapters.simulator.scene import Purpose, Scene

DROP_BLOCK = 20
UPSTROKE_S = 0.14
MAX_BEAT_SHIFT = 0.3
FAR_WALL_SHARE = 0.45
BREATH_S = 4.3
HAND_S = 11.7
SWEEP_S = 7.9


@dataclass(frozen=True, slots=True)
class Pose:
    """How far the tissue is from its place of rest."""

    along_mm: float
    near_down_mm: float
    far_down_mm: float
    lifted: bool


class Motion:
    """`along_step_mm` is the scatterer grid's pitch: sideways motion comes in whole steps of it."""

    def __init__(self, scene: Scene, along_step_mm: float) -> None:
        self._scene = scene
        self._along_step_mm = along_step_mm
        self._phases = scene.random(Purpose.MOTION).random(4).tolist()
        self._period_s = 60 / scene.heart_rate_bpm

    @property
    def reach_along_mm(self) -> float:
        scene = self._scene
        return scene.slide_mm + scene.sweep_mm + sum(abs(jump.along_mm) for jump in scene.jumps)

    @property
    def reach_down_mm(self) -> float:
        scene = self._scene
        following_mm = (scene.slide_mm + scene.sweep_mm) * abs(math.tan(self._tilt))
        jumps_mm = sum(abs(jump.down_mm) for jump in scene.jumps)
        return scene.distension_mm + scene.drift_mm + following_mm + jumps_mm

    @property
    def _tilt(self) -> float:
        return math.radians(self._scene.tilt_deg)

    def seq(self, index: int) -> int:
        """The number of the `index`th frame that is not dropped."""
        kept = round(DROP_BLOCK * (1 - self._scene.dropped_fraction))
        if kept == DROP_BLOCK:
            return index
        block, place = divmod(index, kept)
        survivors = self._scene.random(Purpose.DROPS, block).permutation(DROP_BLOCK)[:kept]
        return block * DROP_BLOCK + int(sorted(survivors)[place])

    def time_s(self, seq: int) -> float:
        scene = self._scene
        late = 0.0
        if scene.timing_jitter and seq:
            late = scene.timing_jitter * scene.random(Purpose.TIMING, seq).uniform(-1, 1)
        # Whole microseconds survive being added to a Unix time, so live and file agree.
        return round((seq + late) / scene.frame_rate_hz, 6)

    def beat_times_s(self, start_s: float, end_s: float) -> list[float]:
        """The moments of smallest diameter from `start_s` to `end_s`."""
        if not self._scene.distension_mm:
            return []
        numbers = range(int(start_s / self._period_s), int(end_s / self._period_s) + 4)
        return [time_s for time_s in map(self._beat_s, numbers) if start_s <= time_s <= end_s]

    def pose(self, time_s: float) -> Pose:
        scene = self._scene
        pulse = self._pulse(time_s) if scene.distension_mm else 0.0
        breath, hand, sweep = (
            math.sin(2 * math.pi * (time_s / period_s + phase))
            for period_s, phase in zip((BREATH_S, HAND_S, SWEEP_S), self._phases[1:], strict=True)
        )
        along_mm = scene.slide_mm * pulse + scene.sweep_mm * sweep
        along_mm = round(along_mm / self._along_step_mm) * self._along_step_mm
        down_mm = along_mm * math.tan(self._tilt) + scene.drift_mm * (breath + hand) / 2
        for jump in scene.jumps:
            if time_s >= jump.at_s:
                along_mm += round(jump.along_mm / self._along_step_mm) * self._along_step_mm
                down_mm += jump.down_mm
        widening_mm = scene.distension_mm * pulse / math.cos(self._tilt)
        far_down_mm = down_mm + FAR_WALL_SHARE * widening_mm
        lifted = any(0 <= time_s - lift.at_s < lift.duration_s for lift in scene.lifts)
        return Pose(along_mm, far_down_mm - widening_mm, far_down_mm, lifted)

    def _beat_s(self, number: int) -> float:
        """Each beat strays from a regular grid on its own, so none depends on those before it."""
        stray = self._scene.random(Purpose.BEAT, number).uniform(-MAX_BEAT_SHIFT, MAX_BEAT_SHIFT)
        return float(
            (number - 1 - self._phases[0] + self._scene.irregularity * stray) * self._period_s
        )

    def _pulse(self, time_s: float) -> float:
        """The diameter's waveform, from 0 to 1: upstroke, systolic peak, dicrotic wave, run-off."""
        number = int(time_s / self._period_s + self._phases[0]) + 2
        while (start_s := self._beat_s(number)) > time_s:
            number -= 1
        duration_s = self._beat_s(number + 1) - start_s
        upstroke_s = min(UPSTROKE_S, duration_s / 3)
        if time_s - start_s < upstroke_s:
            return math.sin(math.pi / 2 * (time_s - start_s) / upstroke_s) ** 2
        fall = (time_s - start_s - upstroke_s) / (duration_s - upstroke_s)
        systole = 0.45 * math.exp(-((fall / 0.2) ** 2))
        dicrotic = 0.09 * math.exp(-(((fall - 0.38) / 0.08) ** 2))
        return systole + dicrotic + 0.55 * math.cos(math.pi / 2 * fall)
