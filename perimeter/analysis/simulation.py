"""Tests drawn healthy eyes with a strategy, to learn what its own noise and bias make of them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator

from perimeter.analysis.population import Draw
from perimeter.core.field_tables import Floats
from perimeter.core.patterns import Pattern
from perimeter.examination.order import Order
from perimeter.strategy.batch import Outcomes, Simulator
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.interface import Strategy
from perimeter.strategy.observers import Observers

# Typical of healthy adults on a Spectralis, in µm, and how much eyes differ (the SD of the logarithm).
HEALTHY_RNFL_UM = {"T": 72, "TS": 132, "NS": 105, "N": 74, "NI": 108, "TI": 143}
RNFL_SPREAD = 0.1


def usual_knowledge(strategy: type[Strategy]) -> list[tuple[str, ...]]:
    """What a strategy may be given beforehand: just what it needs, or that and one thing more."""
    choices = [strategy.needs, *(strategy.needs | {more} for more in sorted(strategy.uses - strategy.needs))]
    return [tuple(sorted(choice)) for choice in choices]


def first_strategy(name: str, strategy: type[Strategy]) -> str:
    """Who measures the earlier test that a retest starts from."""
    return str(Order.model_fields["strategy"].default) if strategy.needs else name


def simulate_healthy(
    simulator: Simulator,
    given: Collection[str],
    pattern: Pattern,
    eyes: Draw,
    error_rates: tuple[float, float],
    seed: int,
) -> Floats:
    """The strategy's results at the pattern's locations. `error_rates` are of false positives and negatives."""
    rng, count, locations = np.random.default_rng(seed), len(eyes.true_db), len(pattern.points)

    def run(simulator: Simulator, cohort: Cohort, *, trace: bool = False) -> Outcomes:
        true_db = _extended(eyes.true_db, pattern, np.array(simulator.locations(pattern), float))
        cohort = replace(cohort, seeds=rng.integers(2**63, size=count, dtype=np.uint64))
        return simulator.run(cohort, Observers(true_db, *error_rates), trace=trace)

    cohort = Cohort(pattern, eyes.ages_years, np.zeros(count, np.uint64))
    if "previous" in given:
        earlier = run(Simulator(first_strategy(simulator.name, simulator.strategy_type)), cohort, trace=True)
        cohort = replace(cohort, previous_db=earlier.estimates_db[:, :locations], previous_trials=earlier.trials)
    # Structure says little of how one healthy eye differs from another, so neither of these knows the truth.
    if "predicted" in given:
        cohort = replace(cohort, predicted_db=eyes.normal_db)
    if "rnfl" in given:
        thickness = rng.lognormal(0, RNFL_SPREAD, count)
        cohort = replace(cohort, rnfl_um={sector: um * thickness for sector, um in HEALTHY_RNFL_UM.items()})
    return run(simulator, cohort).estimates_db[:, :locations]


def _extended(true_db: Floats, pattern: Pattern, points: Floats) -> Floats:
    """Also at the locations that a strategy adds to the pattern."""
    if len(points) == len(pattern.points):
        return true_db
    return np.asarray(RBFInterpolator(np.array(pattern.points, float), true_db.T, kernel="linear")(points).T)
