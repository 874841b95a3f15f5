"""Passes an answer on to other locations, through a flattened likelihood."""

from typing import Literal, NamedTuple, Self

import numpy as np

from perimeter.strategy.arrays import Floats, Integers
from perimeter_strategies.parts.beliefs import Rules
from perimeter_strategies.parts.zest_settings import BeliefSettings

Flattening = Literal["linear", "power"]


class LinkSettings(BeliefSettings):
    flattening: Flattening = "linear"
    """How a weight w flattens a neighbour's likelihood L: 0.5 + w(L − 0.5), or L to the power w."""
    revise_finished: bool = False
    """Whether answers nearby still move the estimate of a location that has stopped."""


class Links(NamedTuple):
    """The links from location i are those from `starts[i]` to `starts[i + 1]`."""

    starts: Integers
    targets: Integers
    strengths: Integers
    likelihood: Floats  # [level, missed or seen, strength, threshold]
    revise_finished: bool

    @classmethod
    def of(cls, weights: Floats, rules: Rules, settings: LinkSettings) -> Self:
        """From weights as [source, target], which are rounded so that an irregular pattern has few strengths."""
        sources, targets = np.nonzero(weights)
        distinct, strengths = np.unique(weights[sources, targets].round(3), return_inverse=True)
        full, weight = rules.likelihood[:, :, None, :], distinct[:, None]
        flattened = full**weight if settings.flattening == "power" else 0.5 + weight * (full - 0.5)
        starts = np.searchsorted(sources, np.arange(len(weights) + 1))
        return cls(starts, targets.copy(), strengths, np.ascontiguousarray(flattened), settings.revise_finished)
