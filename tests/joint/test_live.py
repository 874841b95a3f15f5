"""What `joint` owes a patient, the examination and a study."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perimeter.core.errors import InputError
from perimeter.core.patterns import PATTERNS, Pattern
from perimeter.core.readings import State
from perimeter.core.units import Levels
from perimeter.strategy.batch import Simulator
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.observers import Observers
from perimeter_strategies.priors.population import load_population
from tests.joint.support import simulate, start
from tests.strategies.support import GRID, HEALTHY_DB, Y, finish
from tests.strategies.test_every_strategy import PATIENTS, assert_sound, sees_the_lower_half

ARCUATE_DB = np.where((Y > 0) & (Y < 12), 10, HEALTHY_DB)


@pytest.mark.parametrize("levels", [Levels(), Levels(4, 44)], ids=["0 dB", "4 dB"])
@pytest.mark.parametrize("patient", PATIENTS)
def test_hopeless_patients_finish_promptly_and_in_range(patient, levels):
    test, answers = start(levels=levels), itertools.cycle(PATIENTS[patient] or [])
    asks = finish(test, lambda ask: next(answers, ask.db > 20))
    assert len(asks) <= 4.2 * len(GRID.points)
    assert_sound(test, asks)
    if patient == "never":
        assert {(reading.db, reading.state) for reading in test.readings()} == {(levels.brightest_db, State.NOT_SEEN)}
        assert {ask[:2] for ask in asks if ask.db == levels.brightest_db} == set(GRID.points)
    if patient == "always":
        assert np.mean(list(test.estimate().values())) > HEALTHY_DB.mean() + 3


@settings(max_examples=25)
@given(
    points=st.lists(st.tuples(st.integers(-60, 60), st.integers(-60, 60)), min_size=1, max_size=12, unique=True),
    levels=st.builds(Levels, st.integers(0, 15), st.integers(20, 50), st.sampled_from([0.1, 0.5, 1, 2])),
    age=st.floats(0, 125),
    seed=st.integers(0, 2**63 - 1),
    precision=st.floats(0.05, 50),
    previous_db=st.none() | st.floats(-1e300, 50),
)
def test_any_pattern_device_and_answers(points, levels, age, seed, precision, previous_db):
    previous = None if previous_db is None else {points[0]: previous_db}
    pattern, chance = Pattern("own", tuple(points)), random.Random(seed)
    test = start(pattern=pattern, levels=levels, age=age, seed=seed, precision=precision, previous=previous)
    assert_sound(test, [])
    asks = finish(test, lambda _: chance.random() < 0.5)
    assert_sound(test, asks)
    assert {ask[:2] for ask in asks} == set(points)
    assert all(reading.low_db is not None for reading in test.readings())


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_sure_patient_is_measured_on_every_pattern(pattern):
    test = start(pattern=pattern)
    assert_sound(test, finish(test, lambda ask: ask.db < (30 if ask.y < 0 else 16)))
    for upper, true_db in (True, 15.5), (False, 29.5):
        half_db = [db for (_, y), db in test.estimate().items() if (y >= 0) == upper]
        assert np.median(half_db) == pytest.approx(true_db, abs=3.5)


def test_a_diffuse_loss_shows_on_another_pattern():
    pattern, count = PATTERNS["10-2"], 20
    healthy_db = load_population().normal_db(pattern.points, 60)
    outcomes = Simulator("joint").run(Cohort(pattern, 60.0, np.arange(count)), Observers(healthy_db - 4))
    assert np.mean(healthy_db - outcomes.estimates_db) == pytest.approx(4, abs=1.5)


def test_a_study_and_a_live_test_give_the_same_stimuli():
    outcomes = simulate(np.tile(ARCUATE_DB, (3, 1)), previous_db=HEALTHY_DB)
    for seed in range(3):
        live = start(seed=seed, previous=dict(zip(GRID.points, HEALTHY_DB, strict=True)))
        for *ask, seen in outcomes.trials.answers(seed, GRID.points):
            assert list(live.propose()) == ask
            live.update(seen)
        assert live.propose() is None
        assert list(live.estimate().values()) == outcomes.estimates_db[seed].tolist()


def test_adopted_answers_give_the_result_of_the_test_that_asked_them():
    outcomes, other = simulate(ARCUATE_DB[None]), start(seed=99)
    assert all(other.adopt(answer) for answer in outcomes.trials.answers(0, GRID.points))
    assert other.propose() is None
    assert list(other.estimate().values()) == outcomes.estimates_db[0].tolist()


def test_looking_on_changes_nothing():
    watched, hints, shares = start(), [], []

    def respond(ask):
        hints.append(watched.upcoming())
        shares.append(watched.progress())
        watched.readings(), watched.details()
        assert watched.propose() == ask
        return sees_the_lower_half(ask)

    asks = finish(watched, respond)
    assert asks == finish(start(), sees_the_lower_half) != finish(start(seed=2), sees_the_lower_half)
    assert shares == sorted(shares)
    assert (shares[0], watched.progress()) == (0, 1)
    assert 0.3 < shares[len(shares) // 2] < 0.7
    assert all(hint in {None, ask[:2]} for hint, ask in zip(hints, asks[1:], strict=False))
    assert hints.count(None) < 0.4 * len(hints)


def test_no_spot_is_shown_again_and_again():
    lone_defects_db = HEALTHY_DB - 18 * np.eye(len(GRID.points))
    trials = simulate(lone_defects_db).trials
    spots = zip(trials.tests(), trials.locations, strict=True)
    runs = np.array([len(list(run)) for _, run in itertools.groupby(spots)])
    assert runs.max() <= 2
    assert np.mean(runs > 1) < 0.03


def test_a_patient_who_misses_the_first_stimuli_is_not_taken_for_blind():
    for seed in range(10):
        test, answered = start(seed=seed), itertools.count()
        true_db = dict(zip(GRID.points, HEALTHY_DB, strict=True))
        finish(test, lambda ask: next(answered) >= 8 and ask.db <= true_db[ask[:2]])  # noqa: B023
        assert min(test.estimate().values()) > 18
        assert np.mean(list(test.estimate().values())) == pytest.approx(HEALTHY_DB.mean(), abs=3)


@pytest.mark.parametrize(("rates", "key"), [((0.2, 0.03), "inferred_fp_rate"), ((0.03, 0.2), "inferred_fn_rate")])
def test_false_answers_are_learned_from_the_test(rates, key):
    def inferred(fp_rate, fn_rate):
        observers = Observers(np.where(Y > 0, 0, HEALTHY_DB), fp_rate, fn_rate)
        trials = Simulator("joint").run(Cohort(GRID, 60.0, np.arange(20)), observers, trace=True).trials
        for seed in range(20):
            test = start(seed=seed)
            for answer in trials.answers(seed, GRID.points):
                test.update(answer.seen)
            yield test.details()[key]

    assert np.mean(list(inferred(*rates))) > np.mean(list(inferred(0.03, 0.03))) + 0.02


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"precision": 0}, "precision"),
        ({"previous": {(1, 1): 30}}, "last test has none of the locations"),
        ({"predicted": {(1, 1): 30}}, "predicted field has none of the locations"),
        ({"rnfl": {"T": 70}}, "lacks TS"),
        ({"levels": Levels(45, 50)}, "between 0 and 40 dB"),
        ({"model": "absent.npz"}, "no model file"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(options, cause):
    with pytest.raises(InputError, match=cause):
        start(**options)


def test_a_sound_reading_well_above_a_missed_level_needs_a_sighting():
    """In a damaged eye a lone miss is more often a lapse than a new defect, but it is still asked again."""
    outcomes = simulate(np.tile(np.where(Y > 0, 5, HEALTHY_DB), (30, 1)))
    trials = outcomes.trials
    never_seen = outcomes.seen[trials.tests(), trials.locations] == 0
    estimates_db = outcomes.estimates_db[trials.tests(), trials.locations]
    assert never_seen.any()
    assert (estimates_db <= np.maximum(trials.levels_db, 20) + 4)[never_seen].all()
