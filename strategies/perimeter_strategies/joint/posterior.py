"""From a test's answers to a distribution over each location's threshold, and what is at stake there."""

from typing import NamedTuple

import numpy as np

from perimeter_strategies.joint import network
from perimeter_strategies.joint.observers import (
    GRID_DB,
    GRID_SIZE,
    LOG_LIKELIHOOD,
    OBSERVER_SHARES,
    TYPICAL,
    Array,
)

ROLES = 3  # see `losses.roles`
LOWEST_LOG_CHANCE = -25.0  # keeps products clear of subnormal numbers, which are slow


def _bumps(step_db: int, width_db: float) -> Array:
    """[knot, threshold]: smooth curves that add up to 1."""
    bumps = np.exp(-0.5 * np.minimum(((GRID_DB - GRID_DB[::step_db, None]) / width_db) ** 2, 40))
    return np.asarray(bumps / bumps.sum(axis=0), np.float32)


# The network's output is a curve over thresholds for the log prior, with a spike for blindness, then one for each role.
PRIOR_BASIS: Array = 2 * np.vstack([GRID_DB == 0, _bumps(2, 1.3)]).astype(np.float32)
ROLE_BASIS = _bumps(5, 2.5)
_ANSWER_BASIS = np.ascontiguousarray((_bumps(3, 1.5) / _bumps(3, 1.5).sum(axis=1, keepdims=True)).T)
_GIVEN_KNOTS_DB = np.array([0, 8, 15, 20, 24, 28, 32, 36], np.float32)
INPUT_WIDTHS = {"answers": _ANSWER_BASIS.shape[1], "given": 1 + 2 * len(_GIVEN_KNOTS_DB)}


class Posterior(NamedTuple):
    priors: Array  # [test, location, threshold], from all that is known but the location's own answers
    support: Array  # [test, location, threshold]: the factor by which those answers change each prior chance
    roles: Array  # [test, location, role, threshold]: the expected role of the location, were this its threshold
    observers: Array  # [test, observer]

    @property
    def thresholds(self) -> Array:
        return self.priors * self.support

    def first(self, location_count: int) -> "Posterior":
        at = np.s_[:, :location_count]
        return Posterior(self.priors[at], self.support[at], self.roles[at], self.observers)


def given_features(ages_years: Array, previous_db: Array, predicted_db: Array) -> Array:
    """What is known before a test, as [test, location, channel]. NaN stands for a value that was not given."""
    age = np.broadcast_to((ages_years[:, None, None] - 60) / 20, (*previous_db.shape, 1))
    channels = [age]
    for field_db in previous_db, predicted_db:
        level_db = field_db.clip(0, _GIVEN_KNOTS_DB[-1])
        channels += [np.interp(level_db, _GIVEN_KNOTS_DB, knot)[..., None] for knot in np.eye(len(_GIVEN_KNOTS_DB))]
    return np.nan_to_num(np.concatenate(channels, axis=-1, dtype=np.float32))


def answer_features(tally: Array) -> Array:
    """How strongly each location's own answers speak against each band of thresholds."""
    log_likelihood = tally @ LOG_LIKELIHOOD[TYPICAL]
    against = log_likelihood.max(axis=-1, keepdims=True) - log_likelihood
    return np.asarray((against / (against + 2)) @ _ANSWER_BASIS)


def split_output(output: Array) -> tuple[Array, Array]:
    """The log prior at each threshold, and each role's log odds at the knots of `ROLE_BASIS`."""
    knots = len(PRIOR_BASIS)
    return output[..., :knots] @ PRIOR_BASIS, output[..., knots:].reshape(*output.shape[:-1], ROLES, -1)


def softmax(logs: Array) -> Array:
    chances = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), LOWEST_LOG_CHANCE))
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def logistic(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(LOWEST_LOG_CHANCE, -LOWEST_LOG_CHANCE))))


def likelihoods(tally: Array) -> Array:
    """[test, observer, location, threshold]."""
    return np.asarray(np.exp(np.maximum(tally[:, None] @ LOG_LIKELIHOOD, 2 * LOWEST_LOG_CHANCE)))


def own_evidence(priors: Array, likelihood: Array) -> Array:
    """[test, observer, location]: the chance of each location's own answers."""
    return np.asarray(np.einsum("tolg,tlg->tol", likelihood, priors))


def own_support(evidence: Array, likelihood: Array, observers: Array) -> Array:
    return np.asarray(np.einsum("tol,tolg->tlg", observers[..., None] / evidence, likelihood))


def infer(weights: network.Arrays, tally: Array, given: Array) -> Posterior:
    log_prior, role_knots = split_output(network.forward(weights, answer_features(tally), given)["output"])
    priors, likelihood = softmax(log_prior), likelihoods(tally)
    evidence = own_evidence(priors, likelihood)
    # Each location's answers are judged against what the others predict: a pseudo-likelihood of the kind of patient.
    observers = softmax(np.log(OBSERVER_SHARES) + np.log(evidence).sum(axis=-1))
    roles = logistic(role_knots.reshape(-1, len(ROLE_BASIS)) @ ROLE_BASIS).reshape(*role_knots.shape[:-1], GRID_SIZE)
    return Posterior(priors, own_support(evidence, likelihood, observers), roles, observers)
