"""Local stiffness indices, from the diameter's pulse and a blood pressure."""

from dataclasses import dataclass
from math import log, pi, sqrt
from typing import Literal

from intima_engine.errors import InputError
from intima_engine.frame import require_within

KPA_PER_MMHG = 0.133322
BLOOD_DENSITY_KG_M3 = 1050.0
SYSTOLIC_RANGE_MMHG = (50.0, 300.0)
DIASTOLIC_RANGE_MMHG = (20.0, 200.0)


@dataclass(frozen=True, slots=True)
class Stiffness:
    """Each index as docs/measurements.md defines it. The last two need an IMT."""

    diameter_kind: str
    strain_percent: float
    distensibility_per_mpa: float
    """The same number as in 10^-3 / kPa."""
    compliance_mm2_per_kpa: float
    beta: float
    peterson_kpa: float
    wave_speed_m_s: float
    """Local, by Bramwell and Hill; not the carotid-femoral pulse wave velocity."""
    young_kpa: float | None
    incremental_kpa: float | None


def require_pressure(systolic_mmhg: float, diastolic_mmhg: float) -> None:
    """Refuse what cannot be a blood pressure."""
    require_within("the systolic pressure in mmHg", systolic_mmhg, SYSTOLIC_RANGE_MMHG)
    require_within("the diastolic pressure in mmHg", diastolic_mmhg, DIASTOLIC_RANGE_MMHG)
    if systolic_mmhg <= diastolic_mmhg:
        raise InputError(
            f"the pressure is {systolic_mmhg:g}/{diastolic_mmhg:g} mmHg; "
            "systolic must be above diastolic"
        )


def stiffness(
    diameter_mm: float,
    distension_mm: float,
    imt_mm: float | None,
    systolic_mmhg: float,
    diastolic_mmhg: float,
    diameter_kind: Literal["lumen", "adventitial"] = "lumen",
) -> Stiffness:
    """`diameter_mm` is the minimum diameter, which in `Measurements` is the lumen's."""
    require_pressure(systolic_mmhg, diastolic_mmhg)
    require_within("the diameter in mm", diameter_mm, (0.1, 100.0))
    require_within("the distension in mm", distension_mm, (0.001, 100.0))
    pulse_kpa = (systolic_mmhg - diastolic_mmhg) * KPA_PER_MMHG
    strain = distension_mm / diameter_mm
    area_mm2 = _disc_mm2(diameter_mm)
    compliance = (_disc_mm2(diameter_mm + distension_mm) - area_mm2) / pulse_kpa
    distensibility_per_kpa = compliance / area_mm2

    young_kpa = incremental_kpa = None
    if imt_mm is not None:
        require_within("the IMT in mm", imt_mm, (0.01, 10.0))
        lumen_mm = diameter_mm if diameter_kind == "lumen" else diameter_mm - 2 * imt_mm
        wall_mm2 = _disc_mm2(lumen_mm + 2 * imt_mm) - _disc_mm2(lumen_mm)
        young_kpa = diameter_mm / (imt_mm * distensibility_per_kpa)
        incremental_kpa = 3 * (1 + _disc_mm2(lumen_mm) / wall_mm2) / distensibility_per_kpa
    return Stiffness(
        diameter_kind,
        strain_percent=100 * strain,
        distensibility_per_mpa=1000 * distensibility_per_kpa,
        compliance_mm2_per_kpa=compliance,
        beta=log(systolic_mmhg / diastolic_mmhg) / strain,
        peterson_kpa=pulse_kpa / strain,
        wave_speed_m_s=1 / sqrt(BLOOD_DENSITY_KG_M3 * distensibility_per_kpa / 1000),
        young_kpa=young_kpa,
        incremental_kpa=incremental_kpa,
    )


def _disc_mm2(diameter_mm: float) -> float:
    return pi * diameter_mm**2 / 4
