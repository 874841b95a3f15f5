"""The prior of each location in each test of a cohort."""

from typing import NamedTuple, Self

import numpy as np

from perimeter.strategy.arrays import Floats
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.beliefs import Beliefs, adopt, padded
from perimeter_strategies.parts.zest_settings import BeliefSettings
from perimeter_strategies.priors.tables import CENTRES_DB, row_for

_FIRST_INFORMED_ROW = len(CENTRES_DB)


class Priors(NamedTuple):
    """A location starts from the informed prior for its expected level or, with none, from the population's."""

    table: Floats  # [the population's centres and then any informed ones, threshold]
    normal_db: Floats  # [test, location]
    expected_db: Floats  # [test, location], or empty

    @classmethod
    def of(cls, cohort: Cohort, settings: BeliefSettings) -> Self:
        normal_db = settings.population.normal_db(cohort.pattern.points, cohort.ages_years)
        return cls(padded(settings.prior_table()), normal_db, np.empty((0, 0)))

    def informed_by(self, expected_db: Floats, table: Floats) -> Self:
        return type(self)(np.vstack([self.table, padded(table)]), self.normal_db, np.ascontiguousarray(expected_db))


@kernel
def informed_row(expected_db: float) -> int:
    return _FIRST_INFORMED_ROW + row_for(expected_db)


@kernel
def prior_row(priors: Priors, test: int, location: int) -> int:
    if len(priors.expected_db) and not np.isnan(priors.expected_db[test, location]):
        return informed_row(priors.expected_db[test, location])
    return row_for(priors.normal_db[test, location])


@kernel
def adopt_prior(beliefs: Beliefs, priors: Priors, test: int, location: int) -> None:
    adopt(beliefs, location, priors.table[prior_row(priors, test, location)])
