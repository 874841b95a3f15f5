"""What is common to the strategies whose state has `beliefs` and a `pool`."""

from functools import cached_property
from typing import Protocol

from perimeter.strategy.arrays import Flags, Floats
from perimeter.strategy.compiled import OVER, CompiledStrategy
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.beliefs import (
    Beliefs,
    adopt,
    best_guess_db,
    central_intervals_db,
    is_settled,
    next_level_db,
)
from perimeter_strategies.parts.pool import Pool, admit, draw, finish


class BayesianState(Protocol):
    @property
    def beliefs(self) -> Beliefs: ...
    @property
    def pool(self) -> Pool: ...


@kernel
def finish_if_settled(state: BayesianState, location: int) -> None:
    if is_settled(state.beliefs, location):
        finish(state.pool, location)


@kernel
def open_with(state: BayesianState, location: int, prior: Floats) -> None:
    adopt(state.beliefs, location, prior)
    admit(state.pool, location)
    finish_if_settled(state, location)


@kernel
def choose_at_random(state: BayesianState) -> tuple[int, float]:
    location = draw(state.pool)
    return location, 0.0 if location == OVER else next_level_db(state.beliefs, location)


@kernel
def best_guesses(state: BayesianState, estimates_db: Floats) -> None:
    for location in range(len(estimates_db)):
        estimates_db[location] = best_guess_db(state.beliefs, location)


class BayesianStrategy(CompiledStrategy):
    state: BayesianState

    def finished(self) -> Flags:
        return self.state.pool.finished

    def intervals_db(self) -> Floats:
        return central_intervals_db(self.state.beliefs.mass, self.state.beliefs.rules.domain_db)

    @cached_property
    def brightest_db(self) -> float:
        return float(self.state.beliefs.rules.levels_db[0])
