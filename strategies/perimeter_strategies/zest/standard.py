"""ZEST at every location, each on its own, in random order."""

from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from perimeter.strategy.arrays import Floats
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import Kernels
from perimeter.strategy.interface import StrategySettings
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import (
    BayesianStrategy,
    best_guesses,
    choose_at_random,
    finish_if_settled,
    open_with,
)
from perimeter_strategies.parts.beliefs import Beliefs, observe, padded
from perimeter_strategies.parts.pool import Pool, empty_pool
from perimeter_strategies.parts.zest_settings import BeliefSettings
from perimeter_strategies.priors.tables import CENTRES_DB, normalised, row_for


class ZestSettings(BeliefSettings):
    prior: Literal["bimodal", "uniform"] | tuple[NonNegativeFloat, ...] = "bimodal"
    """Healthy eyes of this age mixed with damaged ones, flat, or your own weights over the domain."""

    @model_validator(mode="after")
    def _check_prior(self) -> Self:
        size = len(self.domain_db)
        if isinstance(self.prior, tuple) and (len(self.prior) != size or not any(self.prior)):
            raise ValueError(f"prior needs {size} weights, one for each value of the domain, and not all 0")
        return self

    def prior_table(self) -> Floats:
        if self.prior == "bimodal":
            return super().prior_table()
        weights = np.ones_like(self.domain_db) if self.prior == "uniform" else np.array(self.prior)
        return np.tile(normalised(weights), (len(CENTRES_DB), 1))


class Priors(NamedTuple):
    """Each location starts from the informed prior about its expected level or, with none, from the population's."""

    population: Floats  # [centre, threshold]
    normal_db: Floats  # [test, location]
    informed: Floats
    expected_db: Floats  # [test, location], or empty

    @classmethod
    def of(
        cls, cohort: Cohort, settings: BeliefSettings, informed: Floats | None = None, expected_db: Floats | None = None
    ) -> Self:
        return cls(
            population=padded(settings.prior_table()),
            normal_db=settings.population.normal_db(cohort.pattern.points, cohort.ages_years),
            informed=np.empty((0, 0)) if informed is None else padded(informed),
            expected_db=np.empty((0, 0)) if expected_db is None else expected_db,
        )


class ZestState(NamedTuple):
    beliefs: Beliefs
    pool: Pool
    priors: Priors

    @classmethod
    def of(cls, cohort: Cohort, settings: BeliefSettings, priors: Priors) -> Self:
        count = len(cohort.pattern.points)
        return cls(Beliefs.of(settings, cohort.levels, count), Pool.of(cohort.seeds, count), priors)


@kernel
def open_from_prior(state: ZestState, test: int, location: int) -> None:
    priors = state.priors
    prior = priors.population[row_for(priors.normal_db[test, location])]
    if len(priors.expected_db) and not np.isnan(priors.expected_db[test, location]):
        prior = priors.informed[row_for(priors.expected_db[test, location])]
    open_with(state, location, prior)


@kernel
def open_all(state: ZestState, test: int) -> None:
    empty_pool(state.pool, test)
    for location in range(len(state.pool.members)):
        open_from_prior(state, test, location)


@kernel
def learn_here(state: ZestState, location: int, level_db: float, seen: bool) -> None:
    observe(state.beliefs, location, level_db, seen)
    finish_if_settled(state, location)


class Zest(BayesianStrategy):
    """ZEST at each location, from a prior for the patient's age."""

    settings_type: ClassVar[type[StrategySettings]] = ZestSettings
    kernels = Kernels(open_all, choose_at_random, learn_here, best_guesses)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> Any:
        return ZestState.of(cohort, settings, Priors.of(cohort, settings))
