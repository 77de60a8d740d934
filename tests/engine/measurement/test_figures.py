from dataclasses import replace

import pytest

from intima_engine import Beat, InputError, Measurements
from intima_engine.measurement import percentiles, stiffness, summarise


def beat(imt_mm, duration_s=1.0):
    return Beat(1, 0, 0.0, duration_s, imt_mm, imt_mm and imt_mm + 0.1, 6.0, 0.5)


def test_a_summary_skips_beats_without_an_imt():
    found = summarise([beat(0.5, 0.5), beat(None), beat(0.7, 0.9)])
    assert (found.imt_mm, found.max_imt_mm) == pytest.approx((0.6, 0.7))
    assert found.imt_sd_mm == pytest.approx(0.1414, abs=1e-4)
    assert found.heart_rate_bpm == pytest.approx(75)


def test_too_few_beats_give_no_figure():
    assert summarise([]) == Measurements()
    assert summarise([beat(0.6)]).imt_sd_mm is None
    assert summarise([beat(None)]).imt_mm is None


def test_stable_needs_four_beats_that_agree():
    assert summarise([beat(0.6)] * 4).stable
    assert not summarise([beat(0.6)] * 3 + [beat(None)]).stable
    assert not summarise([beat(0.6)] * 3 + [beat(0.7)]).stable
    assert not summarise([beat(0.6)] * 3 + [replace(beat(0.6), min_diameter_mm=6.6)]).stable


@pytest.mark.parametrize(
    ("dense", "sparse", "distension_mm", "rate_bpm"),
    [(1, 1, 0.5, 60), (3, 3, 0.5, 60), (2, 3, None, 60), (0, 4, None, 60), (1, 2, None, None)],
)
def test_distension_needs_half_of_the_beats_to_have_one(dense, sparse, distension_mm, rate_bpm):
    whole = beat(0.6, 1.0)
    found = summarise([whole] * dense + [replace(whole, distension_mm=None)] * sparse)
    assert (found.distension_mm, found.heart_rate_bpm) == (distension_mm, rate_bpm)


def test_stiffness_gives_the_worked_values():
    found = stiffness(7.0, 0.5, 0.6, 120, 80, "adventitial")
    expected = {
        "strain_percent": 7.143,
        "distensibility_per_mpa": 27.74,
        "compliance_mm2_per_kpa": 1.068,
        "beta": 5.677,
        "peterson_kpa": 74.66,
        "young_kpa": 420.5,
        "incremental_kpa": 344.9,
        "wave_speed_m_s": 5.859,
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, rel=5e-4)


def test_the_wall_lies_outside_a_lumen_diameter():
    found = stiffness(7.0, 0.5, 0.6, 120, 80)
    assert found.incremental_kpa == pytest.approx(3 * 8.2**2 / (8.2**2 - 49) / 0.02774, rel=5e-4)
    assert stiffness(7.0, 0.5, None, 120, 80).young_kpa is None


@pytest.mark.parametrize("pressure", [(80, 120), (90, 90), (12, 8), (float("nan"), 80)])
def test_an_impossible_pressure_is_refused(pressure):
    with pytest.raises(InputError, match="systolic"):
        stiffness(7.0, 0.5, 0.6, *pressure)


@pytest.mark.parametrize(
    ("age_years", "sex", "imts_um"),
    [
        (20, "male", (377, 428, 478, 524)),
        (40, "female", (462, 521, 580, 633)),
        (60, "male", (560, 636, 711, 778)),
        (80, "female", (638, 719, 801, 874)),
    ],
)
def test_engelen_gives_the_worked_values_with_its_caveat(age_years, sex, imts_um):
    found = [percentiles(imt_um / 1000, age_years, sex)[1] for imt_um in imts_um]
    assert [each.percentile for each in found] == pytest.approx([25, 50, 75, 90], abs=0.4)
    assert found[0].population == "Engelen 2013"
    assert "not checked" in found[0].caveat


def test_diaz_comes_first():
    first = percentiles(0.713, 60, "male")[0]
    assert (first.population, first.caveat) == ("Diaz 2018", None)
    assert first.percentile == pytest.approx(50, abs=0.1)


def test_no_percentile_outside_a_population_or_the_common_carotid():
    assert [each.population for each in percentiles(0.6, 13, "male")] == ["Diaz 2018"]
    assert [each.population for each in percentiles(0.6, 84, "male")] == ["Engelen 2013"]
    assert percentiles(0.6, 90, "male") == percentiles(0.6, 50, "male", "bulb") == ()


@pytest.mark.parametrize(("age_years", "sex", "named"), [(-1, "male", "age"), (50, "x", "sex")])
def test_an_impossible_person_is_refused(age_years, sex, named):
    with pytest.raises(InputError, match=named):
        percentiles(0.6, age_years, sex)
