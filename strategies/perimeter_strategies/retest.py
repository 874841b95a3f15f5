"""ZEST that starts from the eye's last test (Turpin, Jankovic and McKendrick, IOVS 2007)."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from perimeter.core.errors import InputError
from perimeter.core.seeing import HENSON_SLOPE_INTERCEPT, henson_spread_db
from perimeter.strategy.arrays import Floats
from perimeter.strategy.cohort import Cohort, Trials
from perimeter.strategy.compiled import Kernels
from perimeter.strategy.interface import StrategySettings
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import (
    BayesianStrategy,
    best_guesses,
    choose_at_random,
    learn_here,
    open_location,
)
from perimeter_strategies.parts.beliefs import Beliefs, raise_floor, weigh
from perimeter_strategies.parts.levels import nearest
from perimeter_strategies.parts.pool import Pool, empty_pool
from perimeter_strategies.parts.priors import Priors, adopt_prior
from perimeter_strategies.parts.zest_settings import InformedSettings, revised_default
from perimeter_strategies.priors.tables import CENTRES_DB, gaussian_table
from perimeter_strategies.zest.standard import Zest, ZestState

PREVIOUS = frozenset({"previous"})


class GaussianSettings(InformedSettings):
    prior_sd_db: float = Field(3, gt=0)
    """The SD of the prior about the last result."""

    def gaussian_table(self) -> Floats:
        return gaussian_table(self.domain_db, self.prior_sd_db, self.prior_floor)


class HensonSettings(InformedSettings):
    prior_sd_cap_db: float = Field(5, gt=0)
    """The most that the prior's SD grows to as the last result falls."""

    def gaussian_table(self) -> Floats:
        spreads_db = [henson_spread_db(db, *HENSON_SLOPE_INTERCEPT["C"], self.prior_sd_cap_db) for db in CENTRES_DB]
        return gaussian_table(self.domain_db, np.array(spreads_db), self.prior_floor)


class ZContSettings(GaussianSettings):
    stop_value: float = revised_default("stop_value", 0.8)
    prior_floor: float = revised_default("prior_floor", 0.0003, InformedSettings)
    prior_sd_db: float = Field(1.5, gt=0)
    """The SD about the last result at a location whose answers were not kept, as in an imported test."""


def previous_db(cohort: Cohort) -> Floats:
    if cohort.previous_db is None or np.isnan(cohort.previous_db).all(axis=1).any():
        raise InputError(
            f"This strategy starts from the eye's last test, and there is none with the locations of "
            f"{cohort.pattern.name}. Test the eye with another strategy first, such as zest."
        )
    return cohort.previous_db


def retest_priors(cohort: Cohort, settings: GaussianSettings | HensonSettings) -> Priors:
    return Priors.of(cohort, settings).informed_by(previous_db(cohort), settings.gaussian_table())


class ZGauss(Zest):
    """A retest by ZEST, from a Gaussian prior about the eye's last result."""

    settings_type: ClassVar[type[StrategySettings]] = GaussianSettings
    uses = needs = PREVIOUS

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> ZestState:
        return ZestState.of(cohort, settings, retest_priors(cohort, settings))


class ZGaussH(ZGauss):
    """A retest by ZEST, from a Gaussian prior that is wider where the last result was lower."""

    settings_type = HensonSettings


class ContinuedState(NamedTuple):
    beliefs: Beliefs
    pool: Pool
    priors: Priors
    earlier: Trials
    prior_floor: float


@kernel
def _take_up(state: ContinuedState, test: int) -> None:
    beliefs, earlier = state.beliefs, state.earlier
    empty_pool(state.pool, test)
    for location in range(len(beliefs.mass)):
        adopt_prior(beliefs, state.priors, test, location)
    for trial in range(earlier.starts[test], earlier.starts[test + 1]):
        level = nearest(beliefs.rules.levels_db, earlier.levels_db[trial])
        weigh(beliefs, earlier.locations[trial], beliefs.rules.likelihood[level, int(earlier.seen[trial])])
    for location in range(len(beliefs.mass)):
        raise_floor(beliefs, location, state.prior_floor)
        open_location(state, location)


class ZCont(BayesianStrategy):
    """A retest that carries on the eye's last ZEST until each location is surer."""

    settings_type = ZContSettings
    uses = needs = PREVIOUS
    kernels = Kernels(_take_up, choose_at_random, learn_here, best_guesses)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> ContinuedState:
        count, unanswered_db = len(cohort.pattern.points), previous_db(cohort).copy()
        earlier = (cohort.previous_trials or Trials.blank([0] * len(cohort))).within(count)
        unanswered_db[earlier.tests(), earlier.locations] = np.nan  # these start from the population, as they did then
        priors = Priors.of(cohort, settings).informed_by(unanswered_db, settings.gaussian_table())
        beliefs, pool = Beliefs.of(settings, cohort.levels, count), Pool.of(cohort.seeds, count)
        return ContinuedState(beliefs, pool, priors, earlier, float(settings.prior_floor))
