"""The prior of each location in each test of a cohort."""

from typing import NamedTuple, Self

import numpy as np

from perimeter.strategy.arrays import Floats
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.beliefs import Beliefs, adopt, padded
from perimeter_strategies.parts.zest_settings import BeliefSettings
from perimeter_strategies.priors.tables import row_for


class Priors(NamedTuple):
    """A location starts from the informed prior for its expected level or, with none, from the population's."""

    population: Floats  # [centre, threshold]
    normal_db: Floats  # [test, location]
    informed: Floats  # [centre, threshold], or empty
    expected_db: Floats  # [test, location], or empty

    @classmethod
    def of(cls, cohort: Cohort, settings: BeliefSettings) -> Self:
        normal_db = settings.population.normal_db(cohort.pattern.points, cohort.ages_years)
        return cls(padded(settings.prior_table()), normal_db, np.empty((0, 0)), np.empty((0, 0)))

    def informed_by(self, expected_db: Floats, table: Floats) -> Self:
        return self._replace(informed=padded(table), expected_db=np.ascontiguousarray(expected_db))


@kernel
def adopt_prior(beliefs: Beliefs, priors: Priors, test: int, location: int) -> None:
    prior = priors.population[row_for(priors.normal_db[test, location])]
    if len(priors.expected_db) and not np.isnan(priors.expected_db[test, location]):
        prior = priors.informed[row_for(priors.expected_db[test, location])]
    adopt(beliefs, location, prior)
