"""Learns the network and the plans from simulated tests, which they themselves conduct as they improve."""

from typing import NamedTuple

import numpy as np

from perimeter_strategies.joint import network
from perimeter_strategies.joint.losses import stakes
from perimeter_strategies.joint.model import Model
from perimeter_strategies.joint.observers import CHANCE_SEEN, LOG_LIKELIHOOD, OUTCOMES, Array, Indices, outcome
from perimeter_strategies.joint.plans import NO_PLANS, Plans, improve
from perimeter_strategies.joint.population import Eyes, Patients, draw_patients
from perimeter_strategies.joint.posterior import (
    INPUT_WIDTHS,
    PRIOR_BASIS,
    ROLE_BASIS,
    answer_features,
    infer,
    logistic,
    softmax,
    split_output,
)
from perimeter_strategies.joint.rounds import choose_round

BATCH = 32
LONGEST_TEST = 320
NO_TRIAL = -1


class Tests(NamedTuple):
    patients: Patients
    precision: Array
    trials: Indices  # [test, trial]: location * OUTCOMES + outcome, then NO_TRIAL


def _some(patients: Patients, chosen: Indices) -> Patients:
    return Patients(*(values[chosen] for values in patients))


def _answer(patients: Patients, locations: Indices, levels_db: Indices, rng: np.random.Generator) -> Indices:
    true_db = np.take_along_axis(patients.true_db, locations, axis=1)
    seen = rng.random(locations.shape) < CHANCE_SEEN[patients.observers[:, None], levels_db, true_db]
    return locations * OUTCOMES + outcome(levels_db, seen)


def _tally(trials: Indices, locations: int) -> Array:
    tally = np.zeros((len(trials), locations * OUTCOMES), np.float32)
    tests, places = np.nonzero(trials != NO_TRIAL)
    np.add.at(tally, (tests, trials[tests, places]), np.float32(1))
    return tally.reshape(len(trials), locations, OUTCOMES)


def random_tests(patients: Patients, rng: np.random.Generator) -> Tests:
    count, locations = patients.true_db.shape
    shape = count, 2 * locations
    levels_db = rng.triangular(0, 26, 35, shape).astype(np.intp)
    return Tests(
        patients, draw_precision(count, rng), _answer(patients, rng.integers(locations, size=shape), levels_db, rng)
    )


def draw_precision(count: int, rng):
    return np.where(rng.random(count) < 0.8, rng.lognormal(0, 0.2, count), np.exp(rng.uniform(-2, 2.3, count))).astype(
        np.float32
    )


def planned_tests(weights, plans: Plans, patients: Patients, rng: np.random.Generator) -> Tests:
    count, locations = patients.true_db.shape
    precision = draw_precision(count, rng)
    trials = np.full((count, LONGEST_TEST), NO_TRIAL)
    lengths = np.zeros(count, np.intp)
    running = np.arange(count)
    while len(running):
        going = []
        for chosen in np.array_split(running, -(-len(running) // BATCH)):
            some, tally = _some(patients, chosen), _tally(trials[chosen], locations)
            luck = rng.random(some.true_db.shape)
            asked = choose_round(plans, infer(weights, tally, some.given), tally, precision[chosen], luck)
            size = 8
            asked = asked._replace(wanted=np.take_along_axis(asked.wanted, asked.order[:, :size], 1))
            answers = _answer(
                some, asked.order[:, :size], np.take_along_axis(asked.levels_db, asked.order[:, :size], 1), rng
            )
            trials[chosen[:, None], lengths[chosen, None] + np.arange(size)] = np.where(asked.wanted, answers, NO_TRIAL)
            lengths[chosen] += asked.wanted.sum(axis=1)
            going.append(chosen[(asked.wanted.sum(axis=1) >= 3) & (lengths[chosen] + size <= LONGEST_TEST)])
        running = np.concatenate(going)
    return Tests(patients, precision, trials)


def moments(tests: Tests, count: int, rng: np.random.Generator) -> tuple[Patients, Array, Array]:
    """Random tests, each cut short at a random trial: their patients, precisions and tallies."""
    chosen = rng.integers(len(tests.trials), size=count)
    trials = tests.trials[chosen]
    ends = (trials != NO_TRIAL).sum(axis=1) * rng.uniform(0, 1.3, count)
    trials[np.arange(trials.shape[1]) >= ends[:, None].astype(int)] = NO_TRIAL
    return _some(tests.patients, chosen), tests.precision[chosen], _tally(trials, tests.patients.true_db.shape[1])


def gradients(weights, patients: Patients, tally: Array):
    """Of the cross-entropy of the true thresholds and roles."""
    values = network.forward(weights, answer_features(tally), patients.given)
    log_prior, role_knots = split_output(values["output"])
    posterior = softmax(log_prior + tally @ LOG_LIKELIHOOD[patients.observers])
    loss = -np.log(np.take_along_axis(posterior, patients.true_db[..., None], -1)).mean()
    prior_slope = posterior @ PRIOR_BASIS.T - PRIOR_BASIS.T[patients.true_db]
    at_truth = ROLE_BASIS.T[patients.true_db]
    surprise = logistic(np.einsum("tlrk,tlk->tlr", role_knots, at_truth)) - patients.roles
    role_slope = np.einsum("tlr,tlk->tlrk", surprise * np.float32([1, 4, 0.3]), at_truth).reshape(
        *at_truth.shape[:2], -1
    )
    return network.backward(weights, values, np.concatenate([prior_slope, role_slope], axis=-1)), loss


class Adam:
    def __init__(self, weights) -> None:
        self.weights = weights
        self.means = {name: np.zeros_like(values) for name, values in weights.items()}
        self.squares = {name: np.zeros_like(values) for name, values in weights.items()}
        self.steps = 0

    def step(self, gradients, rate: float) -> None:
        self.steps += 1
        rate *= min(1, self.steps / 100) * (1 - 0.99**self.steps) ** 0.5
        for name, gradient in gradients.items():
            mean, square = self.means[name], self.squares[name]
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient + 1e-12 - square)
            pace = rate * (0.1 if gradient.ndim == 3 else 1)
            self.weights[name] -= pace * (mean / np.sqrt(square) + 0.02 * self.weights[name])


def sample_stakes(weights, tests: Tests, count: int, rng: np.random.Generator) -> Array:
    patients, precision, tally = moments(tests, count // 8, rng)
    posterior = infer(weights, tally, patients.given)
    at_stake = stakes(posterior, precision)
    at_stake[..., 41:82] *= np.exp(
        rng.uniform(0, 1.2, (*at_stake.shape[:2], 1)) * (rng.random((len(at_stake), 1, 1)) < 0.3)
    )
    at_stake = at_stake.reshape(-1, at_stake.shape[-1])
    from perimeter_strategies.joint.losses import verdicts

    interest = np.minimum((verdicts(1)[1] @ at_stake.T).min(axis=0), 8).astype(float) ** 1.5
    return at_stake[rng.choice(len(at_stake), count, replace=False, p=interest / interest.sum())]


def train(eyes: Eyes, test_count: int, rng: np.random.Generator) -> Model:
    """Begin with tests at random, and go on in stages, each with tests that the model so far conducts."""
    stage_tests, stage_steps, stages = test_count // 10, test_count // 30, 10
    weights = network.initial_weights(eyes.points_deg, INPUT_WIDTHS, rng)
    optimiser, plans, done = Adam(weights), NO_PLANS, []
    for stage in range(stages):
        patients = draw_patients(eyes, stage_tests, rng)
        if stage:
            done.append(planned_tests(weights, plans, patients, rng))
            patients = Patients(*map(np.concatenate, zip(*(tests.patients for tests in done))))
            tests = Tests(
                patients, np.concatenate([t.precision for t in done]), np.concatenate([t.trials for t in done])
            )
        else:
            tests = random_tests(patients, rng)
        for step in range(stage_steps):
            patients, _, tally = moments(tests, BATCH, rng)
            optimiser.step(gradients(weights, patients, tally)[0], 4e-3 * (1 - (stage + step / stage_steps) / stages))
        for _ in range(3):
            plans = improve(plans, sample_stakes(weights, tests, min(3000, test_count), rng))
    return Model(eyes.points_deg, weights, plans)
