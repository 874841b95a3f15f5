"""Chooses a few stimuli at a time, each at another location, for one test or for many side by side."""

from typing import NamedTuple

import numpy as np

from perimeter.strategy.arrays import Flags
from perimeter_strategies.joint.losses import ERROR, stakes
from perimeter_strategies.joint.observers import GRID_DB, GRID_SIZE, Array, Indices
from perimeter_strategies.joint.plans import Plans, best_moves
from perimeter_strategies.joint.posterior import Posterior

MOST_AT_A_LOCATION = 12
P = dict(size=4, follow=0.0, boost=1.0, power=2.0, sd=0.1, gain=0.0, blind=0.5, sure=0.8)


class Round(NamedTuple):
    """Each is [test, location]."""

    order: Indices  # the locations, most pressing first
    levels_db: Indices
    wanted: Flags


def choose_round(
    plans: Plans, posterior: Posterior, tally: Array, precision: Array, luck: Array, brightest_db: int = 0
) -> Round:
    at_stake = stakes(posterior, precision)
    counts = tally.sum(axis=-1)
    unasked = counts == 0
    boost = 1 + P["boost"] * unasked.mean(axis=1, dtype=np.float32) ** P["power"]
    at_stake[..., ERROR * GRID_SIZE : (ERROR + 1) * GRID_SIZE] *= boost[:, None, None]
    levels_db, gain = best_moves(plans, at_stake)
    p = posterior.thresholds
    blind = p[..., : brightest_db + 1].sum(axis=-1) * (
        tally[..., GRID_SIZE:].sum(axis=-1) + tally[..., brightest_db] == 0
    )
    useful = (gain > 0) & (counts < MOST_AT_A_LOCATION)
    levels_db = np.where(
        blind > np.where(useful, P["sure"], P["blind"]), brightest_db, np.maximum(levels_db, brightest_db)
    )
    wanted = unasked | useful | (blind > P["blind"])
    sd = np.sqrt((p @ GRID_DB**2 - (p @ GRID_DB) ** 2).clip(0))
    priority = luck + P["sd"] * sd + np.where(unasked, 0, P["follow"] + P["gain"] * np.log(gain.clip(0.01, 10)))
    return Round(np.argsort(-np.where(wanted, 100 + priority, gain), axis=1), levels_db, wanted)
