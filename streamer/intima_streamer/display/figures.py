"""Which numbers are shown, and in what words: the same on the page, the report and the CSV."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from intima_engine import Measurements
from intima_engine.measurement import Percentile, percentiles, stiffness
from intima_streamer.display.details import Patient, Place

ResultMap = Mapping[str, Any]

NO_VALUE = "\N{EN DASH}"
SPARSE_FRAMES = "The frame rate is too low for distension or stiffness."
# Label, unit and decimals, by the name of the value.
WALL_FIGURES = {
    "max_imt_mm": ("Maximum IMT", "mm", 2),
    "diameter_mm": ("Lumen diameter", "mm", 2),
    "distension_mm": ("Distension", "mm", 2),
    "heart_rate_bpm": ("Heart rate", "/min", 0),
}
STIFFNESS_FIGURES = {
    "strain_percent": ("Strain", "%", 1),
    "distensibility_per_mpa": ("Distensibility", "10⁻³/kPa", 1),
    "compliance_mm2_per_kpa": ("Compliance", "mm²/kPa", 2),
    "beta": ("Stiffness index β", "", 1),
    "wave_speed_m_s": ("Local wave speed", "m/s", 1),
    "peterson_kpa": ("Peterson modulus", "kPa", 0),
    "young_kpa": ("Young's modulus", "kPa", 0),
    "incremental_kpa": ("Incremental modulus", "kPa", 0),
}


@dataclass(frozen=True, slots=True)
class Reading:
    """What a clinician writes down: the beats' mean or, while there are none, one frame's value."""

    imt_mm: float | None = None
    basis: str = ""
    beats: int = 0
    stable: bool = False
    imt_sd_mm: float | None = None
    max_imt_mm: float | None = None
    diameter_mm: float | None = None
    distension_mm: float | None = None
    heart_rate_bpm: float | None = None
    withheld: str = ""
    """Why there is no distension, though there are beats."""

    @property
    def quality(self) -> str:
        return "stable" if self.stable else "not stable" if self.beats else "one frame"


@dataclass(frozen=True, slots=True)
class Figure:
    key: str
    label: str
    value: str
    unit: str = ""
    note: str = ""
    derived: bool = False
    """Whether it needs something that the operator entered."""


def measurements_of(result: ResultMap) -> Measurements:
    return msgspec.convert(result["measurements"], Measurements)


def reading_of(result: ResultMap, measured: Measurements) -> Reading:
    """A frame without an IMT shows none, however good the beats before it were."""
    if result["imt_mm"] is None:
        return Reading(diameter_mm=result["diameter_mm"])
    # Beats give the pulse even when plaque or shadow leaves the segment without an IMT.
    return replace(
        _thickness_of(result, measured),
        diameter_mm=measured.min_diameter_mm if measured.beats else result["diameter_mm"],
        distension_mm=measured.distension_mm,
        heart_rate_bpm=measured.heart_rate_bpm,
        withheld=SPARSE_FRAMES if measured.beats and measured.distension_mm is None else "",
    )


def _thickness_of(result: ResultMap, measured: Measurements) -> Reading:
    """The beats' if they have one, else the segment's in this frame, else the whole wall's."""
    if measured.imt_mm is not None:
        count = sum(beat.imt_mm is not None for beat in measured.beats)
        spread = "" if measured.imt_sd_mm is None else f", SD {measured.imt_sd_mm:.3f} mm"
        basis = f"Mean of {count} beats" if count > 1 else "One beat"
        return Reading(
            imt_mm=measured.imt_mm,
            basis=f"{basis} at minimum diameter{spread}",
            beats=count,
            stable=measured.stable,
            imt_sd_mm=measured.imt_sd_mm,
            max_imt_mm=measured.max_imt_mm,
        )
    segment = measured.segment
    if segment is None or segment.imt_mm is None:
        return Reading(result["imt_mm"], "One frame, whole wall: the segment is unclear")
    basis = "One frame, not timed to the heartbeat"
    return Reading(segment.imt_mm, basis, max_imt_mm=segment.max_imt_mm)


def percentiles_of(reading: Reading, patient: Patient, place: Place) -> tuple[Percentile, ...]:
    if reading.imt_mm is None or patient.age_years is None or patient.sex is None:
        return ()
    return percentiles(reading.imt_mm, patient.age_years, patient.sex, place.site)


def stiffness_of(reading: Reading, patient: Patient) -> dict[str, float | None]:
    """The `STIFFNESS_FIGURES`, or nothing without both a pulse and a pressure."""
    pulse = (reading.diameter_mm, reading.distension_mm)
    pressure = (patient.systolic_mmhg, patient.diastolic_mmhg)
    if None in pulse or None in pressure:
        return {}
    indices = stiffness(*pulse, reading.imt_mm, *pressure)  # type: ignore[arg-type]
    return {key: getattr(indices, key) for key in STIFFNESS_FIGURES}


def figures_of(reading: Reading, patient: Patient, place: Place) -> list[Figure]:
    figures = [
        Figure(key, label, fixed(getattr(reading, key), decimals), unit)
        for key, (label, unit, decimals) in WALL_FIGURES.items()
    ]
    figures += map(_percentile_figure, percentiles_of(reading, patient, place))
    for key, value in stiffness_of(reading, patient).items():
        label, unit, decimals = STIFFNESS_FIGURES[key]
        figures.append(Figure(key, label, fixed(value, decimals), unit, derived=True))
    return figures


def _percentile_figure(found: Percentile) -> Figure:
    rank = found.percentile
    value = "< 1" if rank < 1 else "> 99" if rank > 99 else f"{rank:.0f}"
    note = "; ".join(filter(None, (found.description, found.caveat)))
    return Figure("percentile", f"Percentile, {found.population}", value, note=note, derived=True)


def plaque_texts(result: ResultMap) -> list[str]:
    return [
        f"Plaque at {plaque['start_mm']:.0f}\N{EN DASH}{plaque['end_mm']:.0f} mm: "
        + (
            f"{plaque['length_mm']:.1f} mm long, thickness not measurable"
            if plaque["max_thickness_mm"] is None
            else f"{plaque['max_thickness_mm']:.1f} mm thick, {plaque['length_mm']:.1f} mm long, "
            f"{fixed(plaque['area_mm2'], 0)} mm²"
        )
        for plaque in result["plaques"]
    ]


def state_of(result: ResultMap) -> str:
    """The result's status, with a wall that is followed but gives no IMT told apart."""
    unmeasured = result["status"] == "tracking" and result["imt_mm"] is None
    return "unmeasured" if unmeasured else str(result["status"])


def fixed(value: float | None, decimals: int = 2) -> str:
    return NO_VALUE if value is None else f"{value:.{decimals}f}"
