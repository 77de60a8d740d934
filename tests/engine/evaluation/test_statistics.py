import numpy as np
import pytest
from scipy import stats

from intima_engine import Frame
from intima_engine.evaluation import (
    Case,
    Outline,
    Reading,
    agree,
    between_readers,
    limits_of_agreement,
    summarise_study,
    welch_p_value,
)
from intima_engine.evaluation.fit import fit_test, log_bayes_factor, mixture_log_bayes_factor


def test_limits_of_agreement_skip_missing_pairs():
    found = limits_of_agreement(np.array([0.6, 0.8, np.nan, 0.4]), np.full(4, 0.5))
    assert found.pairs == 3
    assert (found.bias_mm, found.sd_mm, found.upper_mm) == pytest.approx((0.1, 0.2, 0.492))
    assert (found.mean_absolute_mm, found.largest_absolute_mm) == pytest.approx((0.5 / 3, 0.3))


def test_welch_is_one_sided_as_the_paper_says():
    near, far = np.array([0.1, 0.12, 0.14, 0.1]), np.array([0.2, 0.3, 0.25])
    errors = [values.var(ddof=1) / len(values) for values in (far, near)]
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / 2 + errors[1] ** 2 / 3)
    expected = stats.t.sf((far.mean() - near.mean()) / np.sqrt(sum(errors)), freedom)
    assert welch_p_value(far, near) == pytest.approx(expected)
    assert welch_p_value(far, near) < 0.05 < 0.5 < welch_p_value(near, far)
    assert np.isnan(welch_p_value(far[:1], near))


def test_the_bayes_factor_is_the_ratio_of_the_two_marginals():
    counts = np.array([12, 3, 7, 0, 8])
    null = stats.multinomial.logpmf(counts, 30, [0.2] * 5)
    other = stats.dirichlet_multinomial.logpmf(counts, [0.5] * 5, 30)
    assert log_bayes_factor(counts) == pytest.approx(null - other)


def test_the_true_mixture_is_accepted_and_a_wrong_one_refused():
    random = np.random.default_rng(0)
    sample = np.concatenate((random.gamma(4, 1, 400), random.gamma(0.5, 300, 400)))
    weights = np.array([0.5, 0.5, 0.0])
    true = (np.array([4, 0.5, 0]), np.array([1, 300, 0]))
    assert mixture_log_bayes_factor(sample, weights, *true) > 0
    assert mixture_log_bayes_factor(sample, weights, np.ones(3), np.array([4, 150, 0])) < 0


def test_the_fit_test_tells_gamma_speckle_from_exponential():
    means = np.where(np.arange(300) < 150, 1.0, 100.0)
    envelope = np.sqrt(np.random.default_rng(0).gamma(5, means / 5, (40, 300))).astype(np.float32)
    wall = Outline(np.array([0.0, 6.0]), np.full(2, 3.2), np.full(2, 3.8))
    found = fit_test(Frame.of(envelope, "envelope", 0.02, 0.15), wall)
    assert [factor > 0 for factor in found["gamma"]] == [True, True]
    assert [factor > 0 for factor in found["exponential"]] == [False, False]


def flat(shift_mm):
    return Outline(np.array([0.0, 12.0]), np.full(2, 10 + shift_mm), np.full(2, 11 + shift_mm))


def test_a_study_tests_the_engine_against_each_reader():
    cases = []
    for number, apart_mm in enumerate((0.10, 0.11, 0.12)):
        readers = {"a": {0: flat(0)}, "b": {0: flat(apart_mm)}}
        readings = {0: Reading.traced(flat(-apart_mm / 2))}
        against = {name: agree(readings, tracings) for name, tracings in readers.items()}
        cases.append(Case(str(number), 1, against, between_readers(readers)))
    summary = summarise_study(cases)
    assert summary["between"][0]["as_traced"]["sequence_mean_mm"]["mean"] == pytest.approx(0.11)
    verdicts = {(test["reader"], test["succeeds"]) for test in summary["welch"]}
    assert verdicts == {("a", True), ("b", False)}
