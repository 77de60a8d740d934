"""Where an IMT of the common carotid lies among healthy people of the same age and sex."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

from intima_engine.errors import InputError
from intima_engine.frame import require_within

SEXES = ("male", "female")
AGE_RANGE_YEARS = (0.0, 120.0)


@dataclass(frozen=True, slots=True)
class Population:
    """Mean and SD in mm are each `a + b * age ** age_power`, with `(a, b)` by sex."""

    name: str
    description: str
    caveat: str | None
    ages_years: tuple[float, float]
    age_power: int
    mean_mm: Mapping[str, tuple[float, float]]
    sd_mm: Mapping[str, tuple[float, float]]

    def distribution(self, age_years: float, sex: str) -> NormalDist:
        mean_mm, sd_mm = (
            a + b * age_years**self.age_power for a, b in (self.mean_mm[sex], self.sd_mm[sex])
        )
        return NormalDist(mean_mm, sd_mm)


POPULATIONS = (
    Population(
        "Diaz 2018",
        "1,012 healthy people in Argentina, aged 11-81",
        caveat=None,
        ages_years=(11, 81),
        age_power=2,
        mean_mm={"male": (0.42, 8.14e-5), "female": (0.40, 8.20e-5)},
        sd_mm={"male": (0.059, 1.09e-5), "female": (0.0467, 1.63e-5)},
    ),
    Population(
        "Engelen 2013",
        "4,234 healthy people from 24 centres, by echo-tracking",
        caveat="coefficients not checked against the paper",
        ages_years=(15, 85),
        age_power=1,
        mean_mm={"male": (0.3235, 5.201e-3), "female": (0.3217, 4.971e-3)},
        sd_mm={"male": (0.05724, 0.9027e-3), "female": (0.05450, 0.8256e-3)},
    ),
)


@dataclass(frozen=True, slots=True)
class Percentile:
    """Show `population` with the number, and `caveat` when there is one."""

    percentile: float
    z: float
    population: str
    description: str
    caveat: str | None


def percentiles(
    imt_mm: float, age_years: float, sex: str, site: str = "common"
) -> tuple[Percentile, ...]:
    """One for each population that covers the age; none for the bulb or the internal carotid."""
    require_within("the age in years", age_years, AGE_RANGE_YEARS)
    require_within("the IMT in mm", imt_mm, (0.01, 10.0))
    if sex not in SEXES:
        raise InputError(f"the sex is {sex!r}; the reference values are for {' and '.join(SEXES)}")
    found = []
    for population in POPULATIONS:
        youngest, oldest = population.ages_years
        if site == "common" and youngest <= age_years <= oldest:
            healthy = population.distribution(age_years, sex)
            named = (population.name, population.description, population.caveat)
            found.append(Percentile(100 * healthy.cdf(imt_mm), healthy.zscore(imt_mm), *named))
    return tuple(found)
