"""AIZE (Nomoto et al., Scientific Reports 2023): each answer informs its whole quadrant, the nearer the more."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from perimeter.core.geometry import Point
from perimeter.strategy.arrays import Flags, Floats, Integers
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.compiled import Kernels
from perimeter.strategy.jit import kernel
from perimeter_strategies.parts.bayesian import BayesianStrategy, best_guesses, choose_at_random
from perimeter_strategies.parts.beliefs import Beliefs, is_exhausted, observe
from perimeter_strategies.parts.levels import TIE
from perimeter_strategies.parts.links import Links, LinkSettings, pass_along
from perimeter_strategies.parts.neighbours import distances_deg
from perimeter_strategies.parts.pool import Pool, admit, empty_pool, finish
from perimeter_strategies.parts.priors import Priors, adopt_prior
from perimeter_strategies.parts.zest_settings import revised_default

LOWEST_LIMIT, HIGHEST_LIMIT = 2.0, 5.8
UNVERIFIED, FIRST_CHECK, SECOND_CHECK = range(3)


class AizeSettings(LinkSettings):
    domain_min_db: float = revised_default("domain_min_db", -2)
    domain_max_db: float = revised_default("domain_max_db", 50)
    max_stimulus_db: float = revised_default("max_stimulus_db", 39)
    damaged_share: float = revised_default("damaged_share", 0.5)
    min_presentations: int = revised_default("min_presentations", 1)
    max_presentations: int = revised_default("max_presentations", 5)
    weighting: Literal["distance", "none", "fixed"] = "distance"
    """An answer's weight at d degrees within its quadrant: 1 / (0.5 d + 4), or one of the paper's two controls."""
    fixed_weight: float = Field(0.33, ge=0, le=1)
    """The weight of the fixed control."""
    limit_on: Literal["variance", "sd"] = "sd"
    """What the paper's stopping limit σ is compared with."""
    central_presentations: int = Field(50, ge=0, le=100_000)
    """How many of the first stimuli fall in the central field."""
    central_deg: float = Field(15, ge=0)
    """The radius of that central field."""
    verify_below_db: float = 15
    """A location that runs out of presentations is verified if its estimate is below this."""

    def weights(self, points: tuple[Point, ...]) -> Floats:
        """[source, target]"""
        apart_deg, sides = distances_deg(points), np.sign(points)
        linked = (sides[:, None] == sides).all(axis=2) & (apart_deg > 0)
        constant = self.fixed_weight if self.weighting == "fixed" else 0.0
        return np.where(linked, 1 / (0.5 * apart_deg + 4) if self.weighting == "distance" else constant, 0.0)


class AizeState(NamedTuple):
    beliefs: Beliefs
    pool: Pool
    priors: Priors
    links: Links
    central: Flags
    leniency: Floats  # how much the stopping limit widens with each location's eccentricity
    stage: Integers  # of verification, by location
    presentations: Integers
    central_presentations: int
    limit_on_sd: bool
    verify_below_db: float


@kernel
def _begin(state: AizeState, test: int) -> None:
    empty_pool(state.pool, test)
    state.presentations[0] = 0
    for location in range(len(state.central)):
        adopt_prior(state.beliefs, state.priors, test, location)
        state.stage[location] = UNVERIFIED
        if state.central[location]:
            admit(state.pool, location)


@kernel
def _choose(state: AizeState) -> tuple[int, float]:
    if state.presentations[0] == state.central_presentations or state.pool.size[0] == 0:
        for location in range(len(state.central)):
            admit(state.pool, location)
    return choose_at_random(state)


@kernel
def _has_converged(state: AizeState, location: int) -> bool:
    beliefs = state.beliefs
    limit = min(max((4.8 - 0.1 * beliefs.mean_db[location]) * state.leniency[location], LOWEST_LIMIT), HIGHEST_LIMIT)
    narrow = beliefs.variance[location] <= (limit * limit if state.limit_on_sd else limit) + TIE
    return bool(narrow & (beliefs.shown[location] >= beliefs.rules.min_presentations))


@kernel
def _verify(state: AizeState, location: int, level_db: float, seen: bool) -> None:
    """A miss at the first check changes nothing. If it is seen there is a second, and both count."""
    is_first = state.stage[location] == FIRST_CHECK
    if seen or not is_first:
        observe(state.beliefs, location, level_db, seen)
    if seen and is_first:
        state.stage[location] = SECOND_CHECK
    else:
        finish(state.pool, location)


@kernel
def _learn(state: AizeState, location: int, level_db: float, seen: bool) -> None:
    beliefs, links = state.beliefs, state.links
    state.presentations[0] += 1
    if state.stage[location] != UNVERIFIED:
        _verify(state, location, level_db, seen)
        return
    observe(beliefs, location, level_db, seen)
    if _has_converged(state, location):
        finish(state.pool, location)
    elif is_exhausted(beliefs, location):
        if (
            beliefs.shown[location] == beliefs.rules.max_presentations
            and beliefs.mean_db[location] < state.verify_below_db
        ):
            state.stage[location] = FIRST_CHECK
        else:
            finish(state.pool, location)
    for link in range(links.starts[location], links.starts[location + 1]):
        target = links.targets[link]
        if pass_along(state, links, link, level_db, seen) and _has_converged(state, target):
            finish(state.pool, target)


class Aize(BayesianStrategy):
    """A short ZEST in which each answer informs its whole quadrant, as on the imo."""

    settings_type = AizeSettings
    kernels = Kernels(_begin, _choose, _learn, best_guesses)

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> AizeState:
        points = cohort.pattern.points
        beliefs = Beliefs.of(settings, cohort.levels, len(points))
        eccentricity_deg = np.linalg.norm(points, axis=1)
        return AizeState(
            beliefs=beliefs,
            pool=Pool.of(cohort.seeds, len(points)),
            priors=Priors.of(cohort, settings),
            links=Links.of(settings.weights(points), beliefs.rules, settings),
            central=eccentricity_deg <= settings.central_deg,
            leniency=1 + eccentricity_deg / 30 * 0.2,
            stage=np.zeros(len(points), np.int64),
            presentations=np.zeros(1, np.int64),
            central_presentations=settings.central_presentations,
            limit_on_sd=settings.limit_on == "sd",
            verify_below_db=float(settings.verify_below_db),
        )
