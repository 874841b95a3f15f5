"""QUEST+ (Watson, Journal of Vision 2017) over the threshold and spread of each location's seeing curve."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat

from perimeter.strategy.arrays import Floats, Integers
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import OVER, Kernels
from perimeter.strategy.jit import kernel, summing_kernel
from perimeter_strategies.parts.beliefs import ENTROPY, SD, STOP_TYPES, central_intervals_db, entropy_bits
from perimeter_strategies.parts.levels import TIE, nearest
from perimeter_strategies.parts.pool import Pool, PooledStrategy, admit, draw, empty_pool, finish
from perimeter_strategies.parts.zest_settings import FalseAnswerSettings, PriorSettings, revised_default
from perimeter_strategies.priors.tables import row_for


class QuestPlusSettings(PriorSettings, FalseAnswerSettings):
    spreads_db: Annotated[tuple[PositiveFloat, ...], Field(min_length=1, max_length=20)] = (1, 2, 4, 6)
    """The possible SDs of the seeing curve, all equally likely at the start."""
    stimulus_step_db: float = Field(1, gt=0)
    """The spacing of the levels to choose among, as nearly as the device allows."""
    stop_type: Literal["S", "H", "N"] = "S"
    """Stop on the larger SD of the two parameters (S), their joint entropy in bits (H) or the count (N)."""
    stop_value: float = revised_default("stop_value", 2)
    min_presentations: int = revised_default("min_presentations", 1)
    max_presentations: int = revised_default("max_presentations", 15)


class QuestState(NamedTuple):
    """A curve is one pair of spread and threshold, the threshold varying fastest."""

    pool: Pool
    priors: Floats  # [centre, curve]
    normal_db: Floats  # [test, location]
    parameters_db: Floats  # [threshold or spread, curve]
    levels_db: Floats
    chance_seen: Floats  # [level, curve]
    answer_bits: Floats  # [level, curve]: how uncertain the answer stays even when the curve is known
    beliefs: Floats  # [location, curve]
    shown: Integers
    stop_type: int
    stop_value: float
    min_presentations: int
    max_presentations: int


@summing_kernel
def _expected(belief: Floats, values: Floats) -> float:
    total = 0.0
    for curve in range(len(belief)):
        total += belief[curve] * values[curve]
    return total


@kernel
def _bits(chance: Any) -> Any:
    return -chance * np.log2(chance) - (1 - chance) * np.log2(1 - chance)


@kernel
def _begin(state: QuestState, test: int) -> None:
    empty_pool(state.pool, test)
    for location in range(len(state.beliefs)):
        prior = state.priors[row_for(state.normal_db[test, location])]
        for curve in range(len(prior)):
            state.beliefs[location, curve] = prior[curve]
        state.shown[location] = 0
        admit(state.pool, location)
        _finish_if_settled(state, location)


@kernel
def _choose(state: QuestState) -> tuple[int, float]:
    """The level with the least expected entropy is the one whose answer tells the most about the curve."""
    location, chosen_db, most_bits = draw(state.pool), 0.0, -1.0
    if location != OVER:
        belief = state.beliefs[location]
        for level, level_db in enumerate(state.levels_db):
            bits = _bits(_expected(belief, state.chance_seen[level])) - _expected(belief, state.answer_bits[level])
            if bits > most_bits + TIE:
                chosen_db, most_bits = level_db, bits
    return location, chosen_db


@kernel
def _learn(state: QuestState, location: int, level_db: float, seen: bool) -> None:
    belief, chances = state.beliefs[location], state.chance_seen[nearest(state.levels_db, level_db)]
    overall = _expected(belief, chances)
    for curve in range(len(belief)):
        belief[curve] *= chances[curve] / overall if seen else (1 - chances[curve]) / (1 - overall)
    state.shown[location] += 1
    _finish_if_settled(state, location)


@kernel
def _sd_db(belief: Floats, values_db: Floats) -> float:
    mean_db, variance = _expected(belief, values_db), 0.0
    for curve in range(len(belief)):
        variance += belief[curve] * (values_db[curve] - mean_db) ** 2
    return float(np.sqrt(variance))


@kernel
def _finish_if_settled(state: QuestState, location: int) -> None:
    belief, shown = state.beliefs[location], state.shown[location]
    if state.stop_type == SD:
        sd_db = max(_sd_db(belief, state.parameters_db[0]), _sd_db(belief, state.parameters_db[1]))
        reached = sd_db <= state.stop_value + TIE
    elif state.stop_type == ENTROPY:
        reached = entropy_bits(belief, 1.0) <= state.stop_value + TIE
    else:
        reached = shown >= state.stop_value
    if shown >= state.max_presentations or (reached and shown >= state.min_presentations):
        finish(state.pool, location)


@kernel
def _estimate(state: QuestState, estimates_db: Floats) -> None:
    for location in range(len(estimates_db)):
        estimates_db[location] = _expected(state.beliefs[location], state.parameters_db[0])


class QuestPlus(PooledStrategy):
    """Estimates the threshold and the slope of each seeing curve, always with the most informative level."""

    settings_type = QuestPlusSettings
    kernels = Kernels(_begin, _choose, _learn, _estimate)
    state: QuestState

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> QuestState:
        points, spread_count = cohort.pattern.points, len(settings.spreads_db)
        thresholds_db, spreads_db = (grid.ravel() for grid in np.meshgrid(settings.domain_db, settings.spreads_db))
        stride = max(1, round(settings.stimulus_step_db / cohort.levels.step_db))
        levels_db = settings.showable_db(cohort.levels)[::stride].copy()
        chance_seen = settings.chance_seen(thresholds_db - levels_db[:, None], spreads_db)
        return QuestState(
            pool=Pool.of(cohort.seeds, len(points)),
            priors=np.tile(settings.prior_table(), spread_count) / spread_count,
            normal_db=settings.population.normal_db(points, cohort.ages_years),
            parameters_db=np.array([thresholds_db, spreads_db]),
            levels_db=levels_db,
            chance_seen=chance_seen,
            answer_bits=_bits(chance_seen),
            beliefs=np.zeros((len(points), len(thresholds_db))),
            shown=np.zeros(len(points), np.int64),
            stop_type=STOP_TYPES[settings.stop_type],
            stop_value=float(settings.stop_value),
            min_presentations=settings.min_presentations,
            max_presentations=settings.max_presentations,
        )

    def intervals_db(self) -> Floats:
        by_spread = self.state.beliefs.reshape(len(self.points), len(self.settings.spreads_db), -1)
        return central_intervals_db(by_spread.sum(axis=1), self.settings.domain_db)

    def details(self) -> dict[str, Any]:
        means_db = (self.state.beliefs @ self.state.parameters_db.T).tolist()
        return {
            "seeing_curves": [
                {"x": x, "y": y, "threshold_db": threshold_db, "spread_db": spread_db}
                for (x, y), (threshold_db, spread_db) in zip(self.points, means_db, strict=True)
            ]
        }
