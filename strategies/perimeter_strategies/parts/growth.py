"""The growth pattern: four primary locations first, then wave after wave, each started from its neighbours."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from perimeter.core.geometry import Point
from perimeter.strategy.arrays import Flags, Floats, Integers
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.neighbours import adjoining
from perimeter_strategies.parts.zest_settings import PopulationSettings

PRIMARY_DEG = 9


class StartSettings(PopulationSettings):
    start_db: float | None = Field(None, ge=0, le=50)
    """One level to expect everywhere, in place of the normal hill of vision for the patient's age."""

    def expected_db(self, points: Sequence[Point], ages_years: Floats) -> Floats:
        """[test, location]"""
        normal_db = self.population.normal_db(points, ages_years)
        return normal_db if self.start_db is None else np.full_like(normal_db, self.start_db)


class Growth(NamedTuple):
    waves: Integers  # by location
    starts: Integers  # the parents of location i are those from `starts[i]` to `starts[i + 1]`
    parents: Integers
    expected_db: Floats  # [test, location]
    last_wave: int
    wave: Integers  # the one that is being tested

    @classmethod
    def of(cls, cohort: Cohort, settings: StartSettings, *, in_waves: bool = True) -> Self:
        points = cohort.pattern.points
        waves = _waves(points) if in_waves else np.zeros(len(points), np.int64)
        children, parents = np.nonzero(adjoining(points) & np.greater.outer(waves, waves))
        starts = np.searchsorted(children, np.arange(len(points) + 1))
        return cls(
            waves,
            starts,
            parents.copy(),
            settings.expected_db(points, cohort.ages_years),
            int(waves.max()),
            np.zeros(1, np.int64),
        )


def primary_locations(points: tuple[Point, ...]) -> Flags:
    """Those nearest (±9, ±9), or halfway out in a smaller pattern."""
    points_deg = np.array(points, float)
    out_deg = min(PRIMARY_DEG, np.abs(points_deg).max() / 2)
    primary = np.zeros(len(points), np.bool_)
    for quadrant in [(1, 1), (-1, 1), (-1, -1), (1, -1)]:
        primary[((points_deg - np.multiply(quadrant, out_deg)) ** 2).sum(axis=1).argmin()] = True
    return primary


@lru_cache(maxsize=8)
def _waves(points: tuple[Point, ...]) -> Integers:
    """Steps from the nearest primary location. Those that no step reaches are tested with the primaries."""
    waves, front = np.zeros(len(points), np.int64), primary_locations(points)
    reached = front.copy()
    while (front := adjoining(points)[front].any(axis=0) & ~reached).any():
        waves[front] = waves.max() + 1
        reached |= front
    return waves


@kernel
def start_db(growth: Growth, test: int, location: int, results_db: Floats) -> float:
    """The expected level, moved by as much as the finished neighbours differed from theirs."""
    first, end, difference_db = growth.starts[location], growth.starts[location + 1], 0.0
    for parent in growth.parents[first:end]:
        difference_db += results_db[parent] - growth.expected_db[test, parent]
    return float(growth.expected_db[test, location] + difference_db / max(end - first, 1))
