"""A strategy proposes a stimulus and is told the answer. Its context, settings and answers determine it wholly."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from perimeter.core.errors import InputError
from perimeter.core.geometry import Point
from perimeter.core.patterns import Pattern
from perimeter.core.readings import Reading, State
from perimeter.core.settings import Settings
from perimeter.core.units import Levels


class Ask(NamedTuple):
    x: float
    y: float
    db: float


class Answer(NamedTuple):
    x: float
    y: float
    db: float
    seen: bool


@dataclass(frozen=True)
class Context:
    """All that a strategy may know before the first stimulus."""

    pattern: Pattern
    age_years: float
    seed: int
    levels: Levels = field(default_factory=Levels)
    previous: Mapping[Point, float] | None = None  # this eye's last test
    previous_answers: tuple[Answer, ...] = ()  # that test's threshold trials, where we have them
    predicted: Mapping[Point, float] | None = None
    rnfl: Mapping[str, float] | None = None  # µm by sector


class StrategySettings(Settings):
    """A strategy with settings subclasses this and names the subclass in `settings_type`."""


class Strategy(ABC):
    """One test of one eye. A subclass needs `propose`, `update` and `estimate`; the rest has defaults."""

    settings_type: ClassVar[type[StrategySettings]] = StrategySettings
    # Which of "previous", "predicted" and "rnfl" it can use, so that a view knows what to offer.
    uses: ClassVar[frozenset[str]] = frozenset()
    needs: ClassVar[frozenset[str]] = frozenset()  # those of them without which it cannot start
    needs_one_of: ClassVar[frozenset[str]] = frozenset()  # or of which any one will do

    def __init__(self, context: Context, settings: Any) -> None:
        self.context = context
        self.settings = settings

    @classmethod
    def locations(cls, pattern: Pattern, settings: Any) -> tuple[Point, ...]:
        """Where it may ask and will estimate: the pattern's points in order, then any of its own."""
        return pattern.points

    @abstractmethod
    def propose(self) -> Ask | None:
        """The next stimulus, the same one until `update` is called; None once the test is over."""

    @abstractmethod
    def update(self, seen: bool) -> None:
        """Learn the answer to the stimulus last proposed."""

    @abstractmethod
    def estimate(self) -> dict[Point, float]:
        """The best present guess, in dB, at every location."""

    def adopt(self, answer: Answer) -> bool:
        """Learn a stored answer to a stimulus that it would not ask now, as after an upgrade. False if it cannot."""
        return False

    def readings(self) -> list[Reading]:
        """The estimates with their states and intervals."""
        return [Reading(x, y, level_db, State.MEASURED) for (x, y), level_db in self.estimate().items()]

    def progress(self) -> float | None:
        """The share of the test that is done, from 0 to 1, if the strategy can tell."""
        return None

    def upcoming(self) -> Point | None:
        """Where the stimulus after the proposed one will probably fall, so that a projector can set off early."""
        return None

    def details(self) -> dict[str, Any]:
        """Findings beyond thresholds, such as fitted seeing curves, as JSON values."""
        return {}


def checked_answer(strategy: Strategy, seen: bool) -> bool:
    """For the start of `update`. A None from a device that failed must not pass for "not seen"."""
    if seen not in (True, False):
        raise InputError(f"An answer is seen=True or seen=False, not {seen!r}.")
    if strategy.propose() is None:
        raise InputError("The test is over, so there is no stimulus to answer.")
    return bool(seen)
