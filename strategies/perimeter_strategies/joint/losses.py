"""What a wrong result costs, counted in presentations, so that accuracy and the patient's time can be weighed.

A location's stakes are five curves over its threshold. Each is paired with one kind of cost, and the expected cost
of any course of action is the sum of their products.
"""

from functools import cache

import numpy as np

from perimeter.strategy.arrays import Flags
from perimeter_strategies.joint.changes import wary_of_falls
from perimeter_strategies.joint.observers import GRID_DB, GRID_SIZE, TOP_DB, Array
from perimeter_strategies.joint.posterior import Posterior

TIME, ERROR, DEEP_ERROR, MISSED_DEFECT, FALSE_DEFECT = range(5)
KINDS = 5

DEEP_BELOW_DB = 20
SOUND_FROM_DB = 22
DEFECT_DB = 7  # a loss of this much counts as a defect

# By kind. Errors are priced per dB.
PRICES = np.array([1, 0.4, 19.5, 1100, 55], np.float32)
PRECISION_POWERS = np.array([0, 1, 0.5, 0.5, 0.5], np.float32)  # more time goes mainly to the ordinary error
SQUARED_PER_DB = 0.05  # large errors cost more than their size
# The odds given to a lone fall at each location. Real ones are far rarer, but at their true odds a miss in a damaged
# eye would pass for a lapse, and never be asked again.
FALL_ODDS_WHILE_TESTING, FALL_ODDS_IN_RESULT = 0.06, 0.025


def roles(true_db: Array, new_loss_db: Array) -> Array:
    """[eye, location, role]: its share of the eye's deep damage, its share of a new defect, and if the rest is sound.

    Shares make each eye count alike: a location matters most where it is the only one that is damaged.
    """

    def others(flags: Flags) -> Array:
        return np.asarray(flags.sum(axis=1, keepdims=True) - flags)

    damaged_others = others((true_db < SOUND_FROM_DB) | (new_loss_db > 0))
    gravity = (new_loss_db / DEFECT_DB - 1).clip(0, 1)
    deep_share = 1 / (1 + others(true_db < DEEP_BELOW_DB))
    return np.stack([deep_share, gravity / (1 + damaged_others), damaged_others == 0], axis=-1, dtype=np.float32)


def stakes(posterior: Posterior, precision: Array, fall_odds: float = FALL_ODDS_WHILE_TESTING) -> Array:
    """[test, location, kind and threshold], for each test's precision."""
    chance = posterior.thresholds[:, :, None]
    prices = PRICES * precision[:, None] ** PRECISION_POWERS
    wary = wary_of_falls(posterior, fall_odds)[:, :, None]
    curves: Array = np.concatenate([wary, wary, chance * posterior.roles], axis=2) * prices[:, None, :, None]
    return curves.reshape(*chance.shape[:2], -1)


@cache
def verdicts(step_db: float) -> tuple[Array, Array]:
    """Each way to close a location: its estimate, and its costs as [verdict, kind and threshold].

    Every estimate comes twice: with the location taken for sound, and taken for a defect.
    """
    estimates_db = np.arange(0, TOP_DB + step_db / 2, step_db, dtype=np.float32)
    error_db = estimates_db[:, None] - GRID_DB
    size_db = np.hypot(error_db, 0.5)  # rounded at zero, so that the best estimate can lie between whole dB
    sound = GRID_DB >= SOUND_FROM_DB
    costs = np.zeros((2, len(estimates_db), KINDS, GRID_SIZE), np.float32)
    costs[:, :, ERROR] = size_db + SQUARED_PER_DB * error_db**2
    costs[:, :, DEEP_ERROR] = size_db * (GRID_DB < DEEP_BELOW_DB)
    costs[0, :, MISSED_DEFECT] = 1
    costs[0, :, FALSE_DEFECT] = sound * (1.5 - DEFECT_DB - error_db).clip(0, 1)
    costs[1, :, FALSE_DEFECT] = sound
    return np.tile(estimates_db, 2), costs.reshape(-1, KINDS * GRID_SIZE)


def stopping_cost(at_stake: Array) -> Array:
    """Of the best verdict, for each row."""
    return np.asarray((verdicts(1)[1] @ at_stake.T).min(axis=0))


def best_estimates_db(posterior: Posterior, precision: Array) -> Array:
    """[test, location]."""
    estimates_db, costs = verdicts(0.2)
    return np.asarray(estimates_db[(stakes(posterior, precision, FALL_ODDS_IN_RESULT) @ costs.T).argmin(axis=-1)])
