"""ZEST with the growth pattern (as in Chong et al., IOVS 2014): finished neighbours place each prior's healthy peak."""

from typing import Any, NamedTuple

from perimeter.strategy.arrays import Floats
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import Kernels
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import (
    BayesianStrategy,
    best_guesses,
    choose_at_random,
    learn_here,
    open_location,
)
from perimeter_strategies.parts.beliefs import Beliefs, adopt, padded
from perimeter_strategies.parts.growth import Growth, StartSettings, start_db
from perimeter_strategies.parts.pool import Pool, empty_pool
from perimeter_strategies.parts.zest_settings import ZestSettings
from perimeter_strategies.priors.tables import row_for


class GrowthZestSettings(ZestSettings, StartSettings):
    pass


class GrowthState(NamedTuple):
    beliefs: Beliefs
    pool: Pool
    growth: Growth
    priors: Floats  # [centre, threshold]


@kernel
def _begin(state: GrowthState, test: int) -> None:
    empty_pool(state.pool, test)
    state.growth.wave[0] = -1
    for location in range(len(state.growth.waves)):  # so that there is an estimate before its wave comes
        adopt(state.beliefs, location, state.priors[row_for(state.growth.expected_db[test, location])])


@kernel
def _choose(state: GrowthState) -> tuple[int, float]:
    growth = state.growth
    while state.pool.size[0] == 0 and growth.wave[0] < growth.last_wave:
        growth.wave[0] += 1
        for location in range(len(growth.waves)):
            if growth.waves[location] == growth.wave[0]:
                centre_db = start_db(growth, state.pool.test[0], location, state.beliefs.mean_db)
                adopt(state.beliefs, location, state.priors[row_for(centre_db)])
                open_location(state, location)
    return choose_at_random(state)


class GrowthZest(BayesianStrategy):
    """ZEST that spreads out from four primary locations, each prior centred by its neighbours."""

    settings_type = GrowthZestSettings
    kernels = Kernels(_begin, _choose, learn_here, best_guesses)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> GrowthState:
        count = len(cohort.pattern.points)
        beliefs, pool = Beliefs.of(settings, cohort.levels, count), Pool.of(cohort.seeds, count)
        return GrowthState(beliefs, pool, Growth.of(cohort, settings), padded(settings.prior_table()))
