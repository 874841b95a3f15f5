"""Passes an answer on to other locations, through a flattened likelihood."""

from typing import Literal, NamedTuple, Self

import numpy as np

from perimeter.strategy.arrays import Floats, Integers
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import BayesianState
from perimeter_strategies.parts.beliefs import Rules, weigh
from perimeter_strategies.parts.levels import nearest
from perimeter_strategies.parts.zest_settings import BeliefSettings

Flattening = Literal["linear", "power"]


class LinkSettings(BeliefSettings):
    flattening: Flattening = "linear"
    """How a weight w flattens a neighbour's likelihood L: 0.5 + w(L − 0.5), or L to the power w."""


class Links(NamedTuple):
    """The links from location i are those from `starts[i]` to `starts[i + 1]`."""

    starts: Integers
    targets: Integers
    strengths: Integers
    likelihood: Floats  # [level, missed or seen, strength, threshold]

    @classmethod
    def of(cls, weights: Floats, rules: Rules, settings: LinkSettings) -> Self:
        """From weights as [source, target], which are rounded so that an irregular pattern has few strengths."""
        sources, targets = np.nonzero(weights)
        distinct, strengths = np.unique(weights[sources, targets].round(3), return_inverse=True)
        full, weight = rules.likelihood[:, :, None, :], distinct[:, None]
        flattened = full**weight if settings.flattening == "power" else 0.5 + weight * (full - 0.5)
        starts = np.searchsorted(sources, np.arange(len(weights) + 1))
        return cls(starts, targets.copy(), strengths, np.ascontiguousarray(flattened))


@kernel
def pass_along(state: BayesianState, links: Links, link: int, level_db: float, seen: bool) -> bool:
    """Let the link's target learn from an answer unless it has stopped, and tell whether it did."""
    target = links.targets[link]
    if state.pool.finished[target]:
        return False
    level = nearest(state.beliefs.rules.levels_db, level_db)
    weigh(state.beliefs, target, links.likelihood[level, int(seen), links.strengths[link]])
    return True
