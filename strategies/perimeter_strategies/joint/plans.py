"""Looks ahead at one location, by point-based value iteration (Pineau, Gordon and Thrun, 2003).

A plan is a whole decision tree: a level, then a plan or a verdict for either answer. Only its first level and its
expected costs at each threshold are kept, so that one matrix product prices every plan at every location.
"""

from typing import NamedTuple

import numpy as np

from perimeter_strategies.joint.losses import KINDS, TIME, stopping_cost, verdicts
from perimeter_strategies.joint.observers import CHANCE_SEEN, GRID_SIZE, TYPICAL, Array, Indices

LEVELS_DB = np.array([0, 3, 6, 9, 12, 14, 16, *range(18, 35), 36, 38])
# A plan is nearly the best if it costs no more than this many presentations extra, plus this share.
SLACK, SLACK_SHARE = 0.02, 0.007


class Plans(NamedTuple):
    levels_db: Indices
    costs: Array  # [plan, kind and threshold]


NO_PLANS = Plans(np.zeros(0, np.intp), np.zeros((0, KINDS * GRID_SIZE), np.float32))


def best_moves(plans: Plans, at_stake: Array) -> tuple[Indices, Array]:
    """The level to show next at each location, and how many presentations going on saves over stopping there."""
    rows = at_stake.reshape(-1, at_stake.shape[-1])
    going_on = rows @ plans.costs.T
    best = going_on.argmin(axis=1)
    gain = stopping_cost(rows) - going_on[np.arange(len(rows)), best]
    return plans.levels_db[best].reshape(at_stake.shape[:-1]), gain.reshape(at_stake.shape[:-1])


def improve(plans: Plans, at_stake: Array) -> Plans:
    """Plans that look one presentation further ahead, for these samples of stakes."""
    longer = _extend(plans, at_stake)
    levels_db, costs = np.concatenate([plans.levels_db, longer.levels_db]), np.concatenate([plans.costs, longer.costs])
    kept = _needed(costs @ at_stake.T)
    return Plans(levels_db[kept], costs[kept])


def _extend(plans: Plans, at_stake: Array) -> Plans:
    sequels = np.concatenate([verdicts(1)[1], plans.costs])
    one_presentation = np.repeat(np.arange(KINDS) == TIME, GRID_SIZE).astype(np.float32)
    best = Plans(np.zeros(len(at_stake), np.intp), np.zeros_like(at_stake))
    lowest = np.full(len(at_stake), np.inf)
    for level_db in LEVELS_DB:
        seen = np.tile(CHANCE_SEEN[TYPICAL, level_db], KINDS)
        costs = one_presentation + sum(
            chance * sequels[((at_stake * chance) @ sequels.T).argmin(axis=1)] for chance in (seen, 1 - seen)
        )
        expected = (costs * at_stake).sum(axis=1)
        better = expected < lowest
        lowest[better], best.levels_db[better], best.costs[better] = expected[better], level_db, costs[better]
    return best


def _needed(expected: Array) -> list[int]:
    """Few plans among which every sample finds a nearly best one. `expected` is [plan, sample]."""
    lowest = expected.min(axis=0)
    serves = expected <= lowest * (1 + SLACK_SHARE) + SLACK
    served_by_sample = np.ascontiguousarray(serves.T)
    counts = serves.sum(axis=1)
    waiting = np.ones(len(lowest), bool)
    kept = []
    while waiting.any():
        kept.append(int(counts.argmax()))
        served = serves[kept[-1]] & waiting
        waiting &= ~served
        counts -= served_by_sample[served].sum(axis=0)
    return kept
