"""ZEST at each location: a distribution over thresholds, the level to show next, and when to stop."""

import math
from typing import NamedTuple, Self

import numpy as np

from perimeter.core.units import Levels
from perimeter.strategy.arrays import Floats, Integers
from perimeter.strategy.jit import kernel, summing_kernel
from perimeter_strategies.parts.levels import TIE, nearest
from perimeter_strategies.parts.zest_settings import BeliefSettings

MEAN, MEDIAN, MODE = range(3)
SD, ENTROPY, COUNT = range(3)
STOP_TYPES = {"S": SD, "H": ENTROPY, "N": COUNT}
LANES = 16  # rows are padded with zeros to a multiple of this, which suits vector instructions


class Rules(NamedTuple):
    domain_db: Floats
    padded_domain_db: Floats
    levels_db: Floats
    likelihood: Floats  # [level, missed or seen, threshold]
    choice: int
    stop_type: int
    stop_value: float
    min_presentations: int
    max_presentations: int
    max_seen_limit: int
    min_not_seen_limit: int

    @classmethod
    def of(cls, settings: BeliefSettings, levels: Levels) -> Self:
        levels_db = settings.showable_db(levels)
        seen = settings.chances_seen(levels_db)
        stop_type, stop_value = settings.stop_rule()
        return cls(
            domain_db=settings.domain_db,
            padded_domain_db=padded(settings.domain_db),
            levels_db=levels_db,
            likelihood=padded(np.stack([1 - seen, seen], axis=1)),
            choice={"mean": MEAN, "median": MEDIAN, "mode": MODE}[settings.choice],
            stop_type=STOP_TYPES[stop_type],
            stop_value=float(stop_value),
            min_presentations=settings.min_presentations,
            max_presentations=settings.max_presentations,
            max_seen_limit=settings.max_seen_limit,
            min_not_seen_limit=settings.min_not_seen_limit,
        )


class Beliefs(NamedTuple):
    """Arrays are by location. A row of `mass` times its `scale` sums to 1."""

    rules: Rules
    mass: Floats
    scale: Floats
    mean_db: Floats
    variance: Floats
    shown: Integers
    dimmest_seen: Integers
    brightest_missed: Integers

    @classmethod
    def of(cls, settings: BeliefSettings, levels: Levels, location_count: int) -> Self:
        rules = Rules.of(settings, levels)
        mass = np.zeros((location_count, len(rules.padded_domain_db)))
        return cls(rules, mass, *np.zeros((3, location_count)), *np.zeros((3, location_count), np.int64))


def padded(values: Floats) -> Floats:
    size = values.shape[-1]
    rows = np.zeros((*values.shape[:-1], size + -size % LANES))
    rows[..., :size] = values
    return rows


@summing_kernel
def _revise(beliefs: Beliefs, location: int, factors: Floats, afresh: bool) -> None:
    mass, domain_db, scale = beliefs.mass[location], beliefs.rules.padded_domain_db, beliefs.scale[location]
    total = first_moment = second_moment = 0.0
    for index in range(len(mass)):
        weight = factors[index] if afresh else factors[index] * mass[index] * scale
        mass[index] = weight
        total += weight
        first_moment += weight * domain_db[index]
        second_moment += weight * domain_db[index] * domain_db[index]
    beliefs.scale[location] = scale = 1 / total
    beliefs.mean_db[location] = mean_db = first_moment * scale
    beliefs.variance[location] = second_moment * scale - mean_db * mean_db


@kernel
def adopt(beliefs: Beliefs, location: int, prior: Floats) -> None:
    """Start a location from a padded prior."""
    _revise(beliefs, location, prior, afresh=True)
    beliefs.shown[location] = beliefs.dimmest_seen[location] = beliefs.brightest_missed[location] = 0


@kernel
def copy_belief(beliefs: Beliefs, source: int, target: int) -> None:
    _revise(beliefs, target, beliefs.mass[source], afresh=True)
    beliefs.shown[target] = beliefs.shown[source]
    beliefs.dimmest_seen[target] = beliefs.dimmest_seen[source]
    beliefs.brightest_missed[target] = beliefs.brightest_missed[source]


@kernel
def weigh(beliefs: Beliefs, location: int, likelihood: Floats) -> None:
    """Bayes' rule, for evidence that does not count as a presentation here."""
    _revise(beliefs, location, likelihood, afresh=False)


@kernel
def raise_floor(beliefs: Beliefs, location: int, floor: float) -> None:
    """Start a location again from what it holds, with no threshold less probable than the floor."""
    mass = beliefs.mass[location]
    for index in range(len(beliefs.rules.domain_db)):
        mass[index] = max(mass[index] * beliefs.scale[location], floor)
    adopt(beliefs, location, mass)


@kernel
def observe(beliefs: Beliefs, location: int, level_db: float, seen: bool) -> None:
    rules = beliefs.rules
    level = nearest(rules.levels_db, level_db)
    weigh(beliefs, location, rules.likelihood[level, int(seen)])
    beliefs.shown[location] += 1
    beliefs.dimmest_seen[location] += seen & (level == len(rules.levels_db) - 1)
    beliefs.brightest_missed[location] += (not seen) & (level == 0)


@kernel
def best_guess_db(beliefs: Beliefs, location: int) -> float:
    """As in R OPI, the median is the value whose cumulative probability is nearest a half."""
    rules = beliefs.rules
    guess_db: float = beliefs.mean_db[location]
    if rules.choice != MEAN:
        cumulative, best_merit = 0.0, -1.0
        for index in range(len(rules.domain_db)):
            share = beliefs.mass[location, index] * beliefs.scale[location]
            cumulative += share
            merit = share if rules.choice == MODE else -abs(cumulative - 0.5)
            if merit > best_merit + TIE:
                guess_db, best_merit = rules.domain_db[index], merit
    return guess_db


@kernel
def next_level_db(beliefs: Beliefs, location: int) -> float:
    rules = beliefs.rules
    wanted_db = rules.domain_db[nearest(rules.domain_db, best_guess_db(beliefs, location))]
    return float(rules.levels_db[nearest(rules.levels_db, wanted_db)])


@kernel
def entropy_bits(mass: Floats, scale: float) -> float:
    entropy = 0.0
    for index in range(len(mass)):
        if mass[index] * scale > 0:
            entropy -= mass[index] * scale * math.log2(mass[index] * scale)
    return entropy


@kernel
def is_exhausted(beliefs: Beliefs, location: int) -> bool:
    rules = beliefs.rules
    return bool(
        (beliefs.shown[location] >= rules.max_presentations)
        | (beliefs.dimmest_seen[location] >= rules.max_seen_limit)
        | (beliefs.brightest_missed[location] >= rules.min_not_seen_limit)
    )


@kernel
def is_settled(beliefs: Beliefs, location: int) -> bool:
    rules = beliefs.rules
    if rules.stop_type == SD:
        reached = beliefs.variance[location] <= rules.stop_value * rules.stop_value + TIE
    elif rules.stop_type == ENTROPY:
        reached = entropy_bits(beliefs.mass[location], beliefs.scale[location]) <= rules.stop_value + TIE
    else:
        reached = beliefs.shown[location] >= rules.stop_value
    return bool(reached & (beliefs.shown[location] >= rules.min_presentations)) | is_exhausted(beliefs, location)


def central_intervals_db(mass: Floats, domain_db: Floats) -> Floats:
    """[location, low and high]: the middle 95% of each distribution."""
    cumulative = mass.cumsum(axis=1) / mass.sum(axis=1, keepdims=True)
    return np.column_stack([domain_db[(cumulative < share).sum(axis=1)] for share in (0.025, 0.975)])
