"""The settings of every strategy that runs ZEST at each location."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from perimeter.core.seeing import chance_seen
from perimeter.strategy.arrays import Floats
from perimeter_strategies.parts.levels import DomainSettings, LevelSettings, nearest
from perimeter_strategies.priors.population import Population, load_population
from perimeter_strategies.priors.tables import bimodal_table

MAX_PRESENTATIONS = 1000
Chance = Annotated[float, Field(gt=0, lt=1)]


class PopulationSettings(LevelSettings):
    priors: Path | None = None
    """A file from `perimeter fit priors`, in place of our normal values and priors."""

    @property
    def population(self) -> Population:
        return load_population(self.priors)


class FalseAnswerSettings(LevelSettings):
    fp_rate: float = Field(0.03, ge=0, lt=0.5)
    """The rate of false positives that the likelihood assumes."""
    fn_rate: float = Field(0.03, ge=0, lt=0.5)
    """The rate of false negatives that the likelihood assumes."""

    def chance_seen(self, margin_db: Floats, spread_db: Floats | float) -> Floats:
        """For stimuli that are `margin_db` brighter than threshold."""
        distinct, where = np.unique(margin_db / spread_db, return_inverse=True)
        chance: Floats = np.array([chance_seen(z, 0, 1, self.fp_rate, self.fn_rate) for z in distinct.tolist()])[where]
        return chance.clip(1e-12, 1 - 1e-12)  # an impossible answer would leave no belief at all


class BeliefSettings(FalseAnswerSettings, PopulationSettings, DomainSettings):
    damaged_share: float = Field(0.2, ge=0, le=1)
    """The weight of damaged eyes in the bimodal prior."""
    spread_db: float = Field(1, gt=0)
    """The SD of the seeing curve that the likelihood assumes."""
    likelihood: tuple[tuple[Chance, ...], ...] | None = None
    """Your own chances of seeing, as [stimulus][threshold] over the domain."""
    choice: Literal["mean", "median", "mode"] = "mean"
    """Which value of the distribution is shown next and reported."""
    stop_type: Literal["S", "H", "N"] = "S"
    """Stop on the SD in dB (S), the entropy in bits (H) or the number of presentations (N)."""
    stop_value: float = Field(1.5, ge=0)
    """The value of that measure at which a location stops."""
    min_presentations: int = Field(0, ge=0, le=MAX_PRESENTATIONS)
    """The fewest presentations before `stop_value` can stop a location."""
    max_presentations: int = Field(10, ge=1, le=MAX_PRESENTATIONS)
    """The most presentations at one location."""
    max_seen_limit: int = Field(2, ge=1, le=MAX_PRESENTATIONS)
    """A location stops once its dimmest level is seen this often."""
    min_not_seen_limit: int = Field(2, ge=1, le=MAX_PRESENTATIONS)
    """A location stops once its brightest level is missed this often."""

    @model_validator(mode="after")
    def _check_likelihood(self) -> Self:
        size = len(self.domain_db)
        if self.likelihood is not None and {len(self.likelihood), *map(len, self.likelihood)} != {size}:
            raise ValueError(f"likelihood needs {size} rows of {size} values, one for each value of the domain")
        return self

    def chances_seen(self, levels_db: Floats) -> Floats:
        """[level, threshold]"""
        if self.likelihood is None:
            return self.chance_seen(self.domain_db - levels_db[:, None], self.spread_db)
        return np.array([self.likelihood[nearest(self.domain_db, level_db)] for level_db in levels_db])

    def prior_table(self) -> Floats:
        """[centre, threshold]"""
        return bimodal_table(self.population, self.domain_db, self.damaged_share)
