"""The calibration that Plus does not send, and the checks that it fits what arrives."""

from dataclasses import dataclass
from pathlib import Path

from intima_adapters.readers import Calibration, open_sequence, printable
from intima_engine import Geometry, InputError

DEPTH_RATIO_RANGE = (0.85, 1.45)
"""RF reaches up to some 5 mm below the depth shown; a wrong sampling rate is off by twice."""

NO_PRESET = (
    "Plus sends no calibration: give --profile an .rf file saved with the scanner's present "
    "preset, or give both --axial-step-mm and --lateral-step-mm"
)


@dataclass(slots=True)
class Preset:
    """The scanner's settings, as the user gave them."""

    axial_step_mm: float
    lateral_step_mm: float
    profile_shape: tuple[int, int] | None = None
    """`(lines, samples)` of the profile, if the steps came from one."""
    _lines_seen: int | None = None

    def __post_init__(self) -> None:
        Geometry("rf", 128, 1024, self.axial_step_mm, self.lateral_step_mm)  # checks the steps

    @classmethod
    def given(
        cls, profile: Path | None, axial_step_mm: float | None, lateral_step_mm: float | None
    ) -> "Preset":
        """From a file saved with the same preset, or from steps, which replace the file's."""
        if profile is None:
            if axial_step_mm is None or lateral_step_mm is None:
                raise InputError(NO_PRESET)
            return cls(axial_step_mm, lateral_step_mm)
        with open_sequence(profile, Calibration(axial_step_mm, lateral_step_mm)) as sequence:
            saved = sequence.geometry
        if saved.kind != "rf":
            raise InputError(
                f"{printable(profile)} holds no RF, and its steps are not those of the RF: "
                "save an .rf file with the same preset"
            )
        return cls(saved.axial_step_mm, saved.lateral_step_mm, (saved.lines, saved.samples))

    def geometry(self, shape: tuple[int, int], depth_mm: float | None) -> Geometry:
        """The geometry of a frame, or an `InputError` if these steps may not be its own."""
        lines, samples = shape
        self._check_shape(lines, samples)
        if depth_mm is not None:
            self._check_depth(samples, depth_mm)
        geometry = Geometry("rf", lines, samples, self.axial_step_mm, self.lateral_step_mm)
        self._lines_seen = lines
        return geometry

    def _check_shape(self, lines: int, samples: int) -> None:
        if self.profile_shape and self.profile_shape != (lines, samples):
            raise InputError(
                f"the scanner sends {lines} lines of {samples} samples, but the profile has "
                f"{self.profile_shape[0]} of {self.profile_shape[1]}: return to the profile's "
                "preset, or save an .rf file with this one and give that to --profile"
            )
        if self._lines_seen not in (None, lines):
            raise InputError(
                f"the frames went from {self._lines_seen} lines to {lines}, so their spacing may "
                "have changed: restart intima sonix with the steps of the new preset"
            )

    def _check_depth(self, samples: int, depth_mm: float) -> None:
        reach_mm = samples * self.axial_step_mm
        if not DEPTH_RATIO_RANGE[0] <= reach_mm / depth_mm <= DEPTH_RATIO_RANGE[1]:
            raise InputError(
                f"{samples} samples of {self.axial_step_mm:g} mm reach {reach_mm:.1f} mm, but the "
                f"scanner's depth (DepthMm) is {depth_mm:g} mm: the axial step is for another "
                "sampling rate; give --profile an .rf file saved with this preset"
            )
