"""What the operator enters. There is no field for a name, or for any other free text."""

from typing import Any, Literal, get_args

import msgspec

from intima_engine import InputError
from intima_engine.frame import require_within
from intima_engine.measurement.indices import require_pressure
from intima_engine.measurement.populations import AGE_RANGE_YEARS, SEXES

Side = Literal["right", "left"]
Angle = Literal["anterior", "lateral", "posterior"]
Site = Literal["common", "bulb", "internal"]
PLACE_CHOICES = {"side": get_args(Side), "angle": get_args(Angle), "site": get_args(Site)}


class Place(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where the probe is. A side or an angle that nobody chose is never made up."""

    side: Side | None = None
    angle: Angle | None = None
    site: Site = "common"

    @property
    def artery(self) -> str:
        return f"{self.side} {self.site}" if self.side else f"{self.site}, side not stated"

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.artery.capitalize(), self.angle)))


class Patient(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The pressures are brachial."""

    age_years: float | None = None
    sex: Literal["female", "male"] | None = None
    systolic_mmhg: float | None = None
    diastolic_mmhg: float | None = None

    def __post_init__(self) -> None:
        if self.age_years is not None:
            require_within("the age in years", self.age_years, AGE_RANGE_YEARS)
        if self.systolic_mmhg is not None and self.diastolic_mmhg is not None:
            require_pressure(self.systolic_mmhg, self.diastolic_mmhg)
        elif (self.systolic_mmhg, self.diastolic_mmhg) != (None, None):
            raise InputError("give both the systolic and the diastolic pressure, or neither")

    def __str__(self) -> str:
        parts = (
            self.sex and self.sex.capitalize(),
            self.age_years is not None and f"{self.age_years:g} years",
            self.systolic_mmhg and f"{self.systolic_mmhg:g}/{self.diastolic_mmhg:g}\xa0mmHg",
        )
        return ", ".join(part for part in parts if part)


def changed(details: Any, changes: dict[str, Any]) -> Any:
    """A `Place` or `Patient` with some of its fields replaced, and checked again."""
    for part, choices in PLACE_CHOICES.items():
        if part in changes and changes[part] not in choices:
            raise InputError(f"the {part} must be one of {', '.join(choices)}")
    if changes.get("sex") not in (None, *SEXES):
        raise InputError(f"the sex must be {' or '.join(SEXES)}")
    try:
        return msgspec.convert(msgspec.structs.asdict(details) | changes, type(details))
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error


def details_view(patient: Patient, place: Place) -> dict[str, Any]:
    return {"patient": patient, "patient_text": str(patient), "place": place}
