"""Fits a cumulative Gaussian to counts by maximum likelihood, on a grid, which cannot fail to converge."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perimeter.strategy.arrays import Floats, Integers
from perimeter_strategies.parts.levels import TIE
from perimeter_strategies.parts.zest_settings import FalseAnswerSettings

MARGIN_DB = 5  # how far beyond the levels a threshold is sought
THRESHOLD_STEP_DB = 0.25
SPREADS_DB = np.geomspace(0.5, 16, 21)
LIKELIHOOD_DROP_95 = 1.92  # half the 95th centile of chi-squared on one degree of freedom


class Curve(NamedTuple):
    threshold_db: float
    spread_db: float
    low_db: float  # the threshold's 95% profile-likelihood interval
    high_db: float


def fit_curve(levels_db: list[float], counts: Integers, settings: FalseAnswerSettings) -> Curve:
    """From counts as [missed or seen, level]. Of thresholds that fit equally well, the middle one is taken."""
    thresholds_db, log_chances = _log_chances(tuple(levels_db), settings)
    log_likelihood = log_chances @ counts.ravel().astype(float)
    profile = log_likelihood.max(axis=1)
    best = np.flatnonzero(profile >= profile.max() - TIE)
    threshold = best[len(best) // 2]
    plausible_db = thresholds_db[profile >= profile.max() - LIKELIHOOD_DROP_95]
    spread_db = SPREADS_DB[log_likelihood[threshold].argmax()]
    return Curve(*map(float, (thresholds_db[threshold], spread_db, plausible_db[0], plausible_db[-1])))


@lru_cache(maxsize=32)
def _log_chances(levels_db: tuple[float, ...], settings: FalseAnswerSettings) -> tuple[Floats, Floats]:
    """The thresholds, and [threshold, spread, a miss at each level and then a press at each]."""
    thresholds_db = np.arange(min(levels_db) - MARGIN_DB, max(levels_db) + MARGIN_DB + TIE, THRESHOLD_STEP_DB)
    seen = settings.chance_seen(thresholds_db[:, None, None] - levels_db, SPREADS_DB[:, None])
    return thresholds_db, np.log(np.concatenate([1 - seen, seen], axis=2))
