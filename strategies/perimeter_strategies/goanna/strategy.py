"""Seeds first, then always the location midway along the steepest gradient."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from perimeter.core.geometry import Point
from perimeter.core.patterns import Pattern
from perimeter.strategy.arrays import Flags, Floats, Integers
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import OVER, Kernels
from perimeter.strategy.jit import kernel
from perimeter.strategy.natural_neighbours import Tessellation, find_neighbours
from perimeter.strategy.streams import draw_below
from perimeter_strategies.goanna.grid import MOST_TIES, NOBODY, Pairs, grid_points, pairs_of, seed_locations
from perimeter_strategies.parts.bayesian import BayesianStrategy, best_guesses, learn_here
from perimeter_strategies.parts.beliefs import Beliefs, adopt, next_level_db, padded, raise_floor
from perimeter_strategies.parts.growth import StartSettings
from perimeter_strategies.parts.levels import TIE
from perimeter_strategies.parts.pool import Pool, admit, draw, empty_pool, is_open, withdraw
from perimeter_strategies.parts.zest_settings import InformedSettings, revised_default
from perimeter_strategies.priors.tables import row_for

PRESENTATIONS_PER_LOCATION = 4.25  # the median of zest-growth on a clinic's eyes, which the paper matches
SEEDS_PER_LOCATION = 36 / 52
MIN_SPACING_DEG = 0.5


class GoannaSettings(InformedSettings, StartSettings):
    spacing_deg: float = 3
    """The spacing of the locations that are added to the pattern. With 0, only the pattern's own are tested."""
    seeds: int | None = Field(None, ge=1)
    """How many locations are tested first: 36 on the 24-2, and in proportion on other patterns."""
    presentations: int | None = Field(None, ge=1, le=100_000)
    """The count after which only steep gradients keep the test going: 4.25 for each location of the pattern."""
    rough_sd_db: float = Field(6, gt=0)
    """A location whose SD is above this is tested before any gradient is followed."""
    steep_db_per_deg: float = Field(6, ge=0)
    """The gradient that keeps the test going."""
    prior_floor: float = revised_default("prior_floor", 0.002, InformedSettings)

    @field_validator("spacing_deg")
    @classmethod
    def _check_spacing(cls, spacing_deg: float) -> float:
        if spacing_deg and spacing_deg < MIN_SPACING_DEG:
            raise ValueError(f"must be 0, or at least {MIN_SPACING_DEG}")
        return spacing_deg


class GoannaState(NamedTuple):
    beliefs: Beliefs
    pool: Pool  # of the rough locations
    plane: Tessellation
    pairs: Pairs
    seed_priors: Floats  # [centre, threshold]
    seed_centres_db: Floats  # [test, seed]
    seeds: Integers
    sites: Integers  # the locations that have a distribution of their own, as they came
    is_site: Flags
    site_count: Integers
    presentations: Integers
    budget: int
    rough_sd_db: float
    steep_db_per_deg: float
    prior_floor: float


@kernel
def _add_site(state: GoannaState, location: int) -> None:
    state.sites[state.site_count[0]], state.is_site[location] = location, True
    state.site_count[0] += 1


@kernel
def _begin(state: GoannaState, test: int) -> None:
    empty_pool(state.pool, test)
    state.site_count[0] = state.presentations[0] = 0
    state.is_site[:] = False
    for seed, location in enumerate(state.seeds):
        adopt(state.beliefs, location, state.seed_priors[row_for(state.seed_centres_db[test, seed])])
        _add_site(state, location)
        admit(state.pool, location)


@kernel
def _interpolate(state: GoannaState, location: int, floor: float) -> None:
    beliefs, plane = state.beliefs, state.plane
    mass = beliefs.mass[location]
    mass[:] = 0.0
    for rank in range(find_neighbours(plane, state.sites[: state.site_count[0]], location)):
        neighbour = plane.neighbours[rank]
        weight = plane.weights[rank] * beliefs.scale[neighbour]
        for index in range(len(mass)):
            mass[index] += weight * beliefs.mass[neighbour, index]
    beliefs.scale[location] = 1.0
    raise_floor(beliefs, location, floor)


@kernel
def _steepest(state: GoannaState) -> tuple[int, float]:
    """The location for the steepest pair that has one left to test, other than the last. Ties are broken at random."""
    pool, mean_db, sites = state.pool, state.beliefs.mean_db, state.sites
    chosen, steepest, ties = OVER, -1.0, 0
    for rank in range(state.site_count[0]):
        one = sites[rank]
        one_db, per_degree = mean_db[one], state.pairs.per_degree[one]
        for other in sites[:rank].view(np.uint64):  # unsigned, which spares the test for a negative index
            gradient = abs(one_db - mean_db[other]) * per_degree[other]
            if gradient < steepest - TIE:
                continue
            for tie in range(MOST_TIES):
                location = state.pairs.midpoints[one, other, tie]
                if location == NOBODY or pool.finished[location] or location == pool.last[0]:
                    continue
                if gradient > steepest + TIE:
                    steepest, ties = gradient, 0
                ties += 1
                if ties == 1 or draw_below(pool.stream, ties) == 0:
                    chosen = location
    return chosen, steepest


@kernel
def _next_location(state: GoannaState) -> int:
    pool, last = state.pool, state.pool.last[0]
    only_last_is_rough = pool.size[0] == 1 and last != OVER and is_open(pool, last)
    if pool.size[0] and not only_last_is_rough:
        return draw(pool)
    location, gradient = _steepest(state)
    if state.presentations[0] >= state.budget and gradient <= state.steep_db_per_deg + TIE:
        return draw(pool)
    return last if location == OVER and not pool.finished[last] else location


@kernel
def _choose(state: GoannaState) -> tuple[int, float]:
    state.pool.last[0] = location = _next_location(state)
    if location == OVER:
        return location, 0.0
    if not state.is_site[location]:
        _interpolate(state, location, state.prior_floor)
        _add_site(state, location)
    return location, next_level_db(state.beliefs, location)


@kernel
def _learn(state: GoannaState, location: int, level_db: float, seen: bool) -> None:
    learn_here(state, location, level_db, seen)
    state.presentations[0] += 1
    if state.beliefs.variance[location] > state.rough_sd_db**2 + TIE:
        admit(state.pool, location)
    else:
        withdraw(state.pool, location)


@kernel
def _estimate(state: GoannaState, estimates_db: Floats) -> None:
    for location in range(len(estimates_db)):
        if not state.is_site[location]:
            _interpolate(state, location, 0.0)  # a floor would only pull the result toward the middle of the domain
    best_guesses(state, estimates_db)


class Goanna(BayesianStrategy):
    """Tests a 3° grid, spending its stimuli on the edges of scotomata and interpolating the rest."""

    settings_type = GoannaSettings
    kernels = Kernels(_begin, _choose, _learn, _estimate)
    state: GoannaState

    @classmethod
    def locations(cls, pattern: Pattern, settings: Any) -> tuple[Point, ...]:
        return grid_points(pattern.points, settings.spacing_deg)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> GoannaState:
        points, pattern_size = cls.locations(cohort.pattern, settings), len(cohort.pattern.points)
        seeds = seed_locations(points, settings.seeds or round(SEEDS_PER_LOCATION * pattern_size))
        return GoannaState(
            beliefs=Beliefs.of(settings, cohort.levels, len(points)),
            pool=Pool.of(cohort.seeds, len(points)),
            plane=Tessellation.of(points),
            pairs=pairs_of(points),
            seed_priors=padded(settings.prior_table()),
            seed_centres_db=settings.expected_db([points[seed] for seed in seeds], cohort.ages_years),
            seeds=seeds,
            sites=np.zeros(len(points), np.int64),
            is_site=np.zeros(len(points), np.bool_),
            site_count=np.zeros(1, np.int64),
            presentations=np.zeros(1, np.int64),
            budget=settings.presentations or round(PRESENTATIONS_PER_LOCATION * pattern_size),
            rough_sd_db=float(settings.rough_sd_db),
            steep_db_per_deg=float(settings.steep_db_per_deg),
            prior_floor=float(settings.prior_floor),
        )

    def progress(self) -> float:
        return 1.0 if self.propose() is None else min(int(self.shown.sum()) / self.state.budget, 1) * 0.95
