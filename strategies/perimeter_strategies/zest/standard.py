"""ZEST at every location, each on its own, in random order."""

from typing import Any, ClassVar, NamedTuple, Protocol, Self

from perimeter.core.errors import InputError
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import Kernels
from perimeter.strategy.interface import StrategySettings
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import (
    BayesianState,
    BayesianStrategy,
    best_guesses,
    choose_at_random,
    learn_here,
    open_location,
)
from perimeter_strategies.parts.beliefs import Beliefs
from perimeter_strategies.parts.pool import Pool, empty_pool
from perimeter_strategies.parts.priors import Priors, adopt_prior
from perimeter_strategies.parts.zest_settings import BeliefSettings, ZestSettings


class ZestState(NamedTuple):
    beliefs: Beliefs
    pool: Pool
    priors: Priors

    @classmethod
    def of(cls, cohort: Cohort, settings: BeliefSettings, priors: Priors) -> Self:
        count = len(cohort.pattern.points)
        return cls(Beliefs.of(settings, cohort.levels, count), Pool.of(cohort.seeds, count), priors)


class SeededState(BayesianState, Protocol):
    @property
    def priors(self) -> Priors: ...


@kernel
def open_all(state: SeededState, test: int) -> None:
    empty_pool(state.pool, test)
    for location in range(len(state.pool.members)):
        adopt_prior(state.beliefs, state.priors, test, location)
        open_location(state, location)


class Zest(BayesianStrategy):
    """ZEST at each location, from a prior for the patient's age."""

    settings_type: ClassVar[type[StrategySettings]] = ZestSettings
    kernels = Kernels(open_all, choose_at_random, learn_here, best_guesses)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> ZestState:
        return ZestState.of(cohort, settings, Priors.of(cohort, settings))

    def fix_level(self, level_db: float) -> None:
        """Show this level in place of the proposed one, as R OPI's `fixedStimValue` does."""
        if level_db not in self.state.beliefs.rules.levels_db:
            raise InputError(f"{level_db:g} dB is not among the levels that this test can show.")
        self._level_db = float(level_db)
