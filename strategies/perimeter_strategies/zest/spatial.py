"""ZEST in which each answer also informs the nearest neighbours (Montesano et al., TVST 2023)."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import Kernels
from perimeter.strategy.interface import StrategySettings
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import (
    BayesianStrategy,
    best_guesses,
    choose_at_random,
    finish_if_settled,
    learn_here,
    open_location,
)
from perimeter_strategies.parts.beliefs import Beliefs
from perimeter_strategies.parts.links import Links, LinkSettings, pass_along
from perimeter_strategies.parts.neighbours import adjoining
from perimeter_strategies.parts.pool import Pool, empty_pool
from perimeter_strategies.parts.priors import Priors, adopt_prior
from perimeter_strategies.parts.zest_settings import ZestSettings, revised_default


class NeighbourSettings(LinkSettings, ZestSettings):
    weight: float = Field(0.2, ge=0, le=1)
    """How much an answer counts at each nearest neighbour."""
    min_presentations: int = revised_default("min_presentations", 1)


class SpatialState(NamedTuple):
    beliefs: Beliefs
    pool: Pool
    priors: Priors
    links: Links
    max_gap_db: float  # neighbours whose expected levels are farther apart than this are cut off

    @classmethod
    def of(cls, cohort: Cohort, settings: NeighbourSettings, priors: Priors, max_gap_db: float = math.inf) -> Self:
        points = cohort.pattern.points
        beliefs = Beliefs.of(settings, cohort.levels, len(points))
        links = Links.of(np.where(adjoining(points), settings.weight, 0.0), beliefs.rules, settings)
        return cls(beliefs, Pool.of(cohort.seeds, len(points)), priors, links, float(max_gap_db))


@kernel
def _begin(state: SpatialState, test: int) -> None:
    empty_pool(state.pool, test)
    for location in range(len(state.pool.members)):
        adopt_prior(state.beliefs, state.priors, test, location)
        open_location(state, location)


@kernel
def _is_cut(state: SpatialState, location: int, neighbour: int) -> bool:
    expected_db, test = state.priors.expected_db, state.pool.test[0]
    return len(expected_db) > 0 and abs(expected_db[test, location] - expected_db[test, neighbour]) > state.max_gap_db


@kernel
def _learn_with_neighbours(state: SpatialState, location: int, level_db: float, seen: bool) -> None:
    learn_here(state, location, level_db, seen)
    links = state.links
    for link in range(links.starts[location], links.starts[location + 1]):
        if not _is_cut(state, location, links.targets[link]) and pass_along(state, links, link, level_db, seen):
            finish_if_settled(state, links.targets[link])


class SpatialZest(BayesianStrategy):
    """ZEST in which each answer also informs the neighbouring locations."""

    settings_type: ClassVar[type[StrategySettings]] = NeighbourSettings
    kernels = Kernels(_begin, choose_at_random, _learn_with_neighbours, best_guesses)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> SpatialState:
        return SpatialState.of(cohort, settings, Priors.of(cohort, settings))
