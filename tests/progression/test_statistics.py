import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from perimeter.core.errors import InputError
from perimeter.core.field_tables import read_fields
from perimeter.progression.bayes import calibrated_posterior, paper_posterior
from perimeter.progression.experiment import PUBLISHED, Experiment, run_experiment
from perimeter.progression.pointwise import falling, falling_twice
from perimeter.progression.poplr import poplr
from perimeter.progression.priors import PRIORS, RatePrior
from perimeter.progression.regression import Timeline, fit_lines
from perimeter.progression.retest import standard_retest
from tests.support import shared

UNEVEN = np.array([0, 0.3, 0.3, 1.4, 2.0, 4.5])
PRIOR_SHAPES = st.builds(RatePrior, b=st.floats(0.05, 50), c=st.floats(0.05, 50), t=st.floats(-10, 10))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def test_least_squares_agrees_with_scipy_on_uneven_visits():
    values = noise(6) - UNEVEN
    lines, theirs = fit_lines(Timeline.of(UNEVEN), values), stats.linregress(UNEVEN, values, alternative="less")
    assert (lines.slope, lines.standard_error, lines.p_falling) == pytest.approx(
        (theirs.slope, theirs.stderr, theirs.pvalue)
    )
    assert lines.interval == pytest.approx(stats.t.interval(0.95, 4, theirs.slope, theirs.stderr))


def test_two_setups_are_a_regression_with_two_intercepts():
    setups, values = np.array([0, 0, 1, 0, 1, 1]), noise(6)
    coefficients, squares, *_ = np.linalg.lstsq(np.column_stack([UNEVEN, setups, 1 - setups]), values)
    lines = fit_lines(Timeline.of(UNEVEN, setups), values)
    assert (lines.slope, lines.residual_squares, lines.freedom) == pytest.approx((coefficients[0], squares[0], 3))


@pytest.mark.parametrize("prior", PRIORS.values())
def test_a_prior_is_a_density_that_its_draws_follow(prior):
    def share_below(rate):
        return integrate.quad(lambda at: np.exp(prior.log_density(at)), -60, rate, points=[-3])[0]

    draws = prior.draw(100_000, np.random.default_rng(0))
    assert share_below(20) == pytest.approx(1)
    for rate in (-2, -0.5, 0.3):
        assert np.mean(draws < rate) == pytest.approx(share_below(rate), abs=0.005)


@pytest.mark.parametrize("text", ["", "mild", "1,2", "1,2,3,4", "0,1,0", "1,-1,0", "1,1,nan", "1,1,99"])
def test_a_bad_prior_is_refused(text):
    with pytest.raises(InputError, match="prior"):
        RatePrior.parse(text)


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("tests", [3, 4, 6])
def test_the_published_method_matches_the_papers_grid(name, tests):
    years, prior = UNEVEN[-tests:], PRIORS[name]
    values = noise(tests, seed=tests) - 1.5 * years
    slope, intercept = np.polyfit(years, values, 1)
    variance = np.mean((values - slope * years - intercept) ** 2) / np.sum((years - years.mean()) ** 2)
    rates = np.arange(-1000, 1001) / 100
    grid = np.exp(-0.5 * (rates - slope) ** 2 / variance)
    grid /= prior.b * np.exp(-prior.c * (rates - prior.t)) + prior.c * np.exp(prior.b * (rates - prior.t))
    below = np.cumsum(grid) / grid.sum()

    posterior = paper_posterior(fit_lines(Timeline.of(years), values), prior, tests)
    assert posterior.peak == pytest.approx(rates[grid.argmax()], abs=0.006)
    assert posterior.interval == pytest.approx(rates[np.searchsorted(below, [0.025, 0.975])], abs=0.011)
    assert posterior.chance_below(-1) == pytest.approx(np.interp(-1.005, rates, below), abs=0.002)


def test_the_papers_experiment_reproduces():
    scores = {score.method: score for score in run_experiment(Experiment(fields=(4,)))}
    for method, published in PUBLISHED.items():
        assert (scores[method].ppv_fast, scores[method].npv_fast) == pytest.approx(published, abs=0.02)


def coverage(tests, rates, scatter_db):
    years = np.arange(tests) / 2
    lines = fit_lines(Timeline.of(years), np.outer(years, rates) + scatter_db)
    low, high = calibrated_posterior(lines, PRIORS["treated"], standard_retest().scatter).interval
    return np.mean((low <= rates) & (rates <= high))


@pytest.mark.parametrize("tests", [3, 4, 6, 12])
@pytest.mark.parametrize("true_rate", [None, -1, -3])
def test_the_default_interval_is_honest_even_for_fast_eyes(tests, true_rate):
    rates = PRIORS["treated"].draw(5000, np.random.default_rng(1)) if true_rate is None else np.full(5000, true_rate)
    assert 0.93 <= coverage(tests, rates, noise(tests, 5000)) <= 0.97


@pytest.mark.parametrize("tests", [3, 4, 6, 12])
def test_the_default_interval_holds_under_real_retest_noise(tests):
    eyes = read_fields(shared("data/halifax_retest_24d2.csv")).db.mean(axis=1).reshape(15, 12)
    shuffled = np.random.default_rng(0).permuted(np.tile(eyes, (100, 1)), axis=1).T
    assert coverage(tests, np.full(1500, -2.0), shuffled[:tests]) >= 0.95


def test_three_tests_that_line_up_do_not_give_a_narrow_interval():
    lines = fit_lines(Timeline.of([0, 0.5, 1]), np.array([0, -0.5, -1]))
    low, high = calibrated_posterior(lines, PRIORS["treated"], standard_retest().scatter).interval
    assert low < -2 and high > 0.5


def test_a_steep_fall_is_not_explained_away_as_noise():
    lines = fit_lines(Timeline.of([0, 0.5, 1]), np.array([0, -5.0, -10]))
    posterior = calibrated_posterior(lines, PRIORS["treated"], standard_retest().scatter)
    assert posterior.peak < -6 and posterior.chance_below(-1) > 0.99 and posterior.interval[1] < -1


@given(PRIOR_SHAPES, st.lists(st.floats(-35, 5), min_size=2, max_size=8), st.floats(1 / 365, 5))
def test_the_interval_holds_the_peak_and_the_chances_are_in_order(prior, values, gap_years):
    lines = fit_lines(Timeline.of(np.arange(len(values)) * gap_years), np.array(values))
    posterior = calibrated_posterior(lines, prior, standard_retest().scatter)
    assert posterior.interval[0] < posterior.peak < posterior.interval[1]
    assert 0 <= posterior.chance_below(-1) <= posterior.chance_below(-0.5) <= 1


def fisher_sum(years, values, cutoff=1):
    p_values = np.array([stats.linregress(years, column, alternative="less").pvalue for column in values.T])
    return -np.log(p_values[p_values <= max(cutoff, p_values.min())].clip(1e-6)).sum()


@pytest.mark.parametrize("tests", [3, 4, 5, 6, 9, 40, 41])
@pytest.mark.parametrize("cutoff", [1, 0.05])
def test_poplrs_statistic_sums_scipys_p_values(tests, cutoff):
    years = np.sqrt(np.arange(tests))
    values = noise(tests, 20) - 0.4 * years[:, None]
    assert poplr(Timeline.of(years), values, cutoff).statistic == pytest.approx(fisher_sum(years, values, cutoff))


def test_poplrs_p_counts_every_ordering_and_the_ties_of_one_day():
    years, values = UNEVEN[:5], noise(5, 3) - UNEVEN[:5, None]
    sums = np.array([fisher_sum(order, values) for order in permutations(years)])
    result = poplr(Timeline.of(years), values)
    assert (result.orderings, result.p) == (120, np.mean(sums >= sums[0] - 1e-9))
    assert result.p >= 2 / 120


def test_poplr_gives_a_location_that_never_changes_a_p_of_one_half():
    values = noise(6, 4)
    alone, with_floor = (poplr(Timeline.of(UNEVEN), v) for v in (values, np.column_stack([values, np.full(6, -2)])))
    assert (with_floor.statistic, with_floor.p) == pytest.approx((alone.statistic + math.log(2), alone.p))


@pytest.mark.parametrize("setups", [[0, 0, 1, 0, 1, 1], [0] * 6 + [1] * 6])
def test_poplr_is_blind_to_a_step_between_setups(setups):
    timeline, values = Timeline.of(np.arange(len(setups)), setups), noise(len(setups), 52)
    stepped = poplr(timeline, values - 5 * np.array(setups)[:, None])
    assert stepped.p == poplr(timeline, values).p > 0.05


def test_the_two_omitting_rule_needs_more_than_one_bad_last_test():
    timeline = Timeline.of([0, 0.2, 0.4, 0.6, 0.8, 1, 5])
    values = np.column_stack([-3 * timeline.years, [0, 0, 0, 0, 0, 0, -12]]) + noise(7, 2) / 10
    assert falling(timeline, values).tolist() == [True, True]
    assert falling_twice(timeline, values).tolist() == [True, False]
