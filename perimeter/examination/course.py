"""The course of a test: which stimulus comes next, given the answers so far. It does no I/O and reads no clock."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any

from perimeter.core.geometry import FOVEA, Point
from perimeter.core.patterns import Pattern
from perimeter.core.readings import Reading, State
from perimeter.examination.catch_trials import CatchSchedule, Step
from perimeter.examination.order import Plan
from perimeter.journal.records import Trial, TrialKind
from perimeter.strategy.faults import StrategyError, checked_ask
from perimeter.strategy.interface import Answer, Strategy
from perimeter.strategy.registry import start

FOVEAL_STRATEGY = "zest"
MAX_PRESENTATIONS = 20_000


@dataclass(frozen=True)
class Outlook:
    """Where the test stands after the last answer."""

    step: Step | None  # None once the field is done
    foveal_step: Step | None
    upcoming: Point | None
    progress: float | None


@dataclass(frozen=True)
class Findings:
    locations: list[Reading]
    fovea: Reading | None
    details: dict[str, Any]


class Course:
    def __init__(self, plan: Plan, strategy: Strategy) -> None:
        self._plan = plan
        self._catch_trials = CatchSchedule(plan)
        foveal = start(
            FOVEAL_STRATEGY,
            pattern=Pattern("fovea", (FOVEA,)),
            age=plan.age_years,
            seed=plan.order.seed,
            levels=plan.levels,
        )
        self._strategies = {TrialKind.THRESHOLD: strategy, TrialKind.FOVEA: foveal}
        self._points = {
            kind: set(each.locations(each.context.pattern, each.settings)) for kind, each in self._strategies.items()
        }
        self._proposals: dict[TrialKind, Step | None] = {}
        self._shown: dict[TrialKind, set[Point]] = {kind: set() for kind in self._strategies}
        self._answers = 0

    def learn(self, trial: Trial) -> None:
        self._catch_trials.learn(trial)
        if strategy := self._strategies.get(trial.kind):
            if self._proposal(trial.kind) == (trial.kind, trial.x, trial.y, trial.db):
                strategy.update(seen=trial.seen)
            elif not strategy.adopt(Answer(trial.x, trial.y, trial.db, trial.seen)):
                raise StrategyError(
                    f"The strategy no longer asks what it asked at answer {self._answers + 1}, so the test cannot go "
                    "on. Has its code changed, or does it draw random numbers without the test's seed?"
                )
            del self._proposals[trial.kind]
            self._shown[trial.kind].add((trial.x, trial.y))
            self._answers += 1

    def outlook(self) -> Outlook:
        strategy = self._strategies[TrialKind.THRESHOLD]
        threshold = self._proposal(TrialKind.THRESHOLD)
        if threshold and self._answers >= MAX_PRESENTATIONS:
            raise StrategyError(f"The strategy has not finished after {MAX_PRESENTATIONS} presentations.")
        catch = self._catch_trials.due() if threshold else None
        foveal = self._proposal(TrialKind.FOVEA)
        upcoming = None
        if threshold:
            upcoming = (threshold.x, threshold.y) if catch else strategy.upcoming()
        return Outlook(
            step=catch or threshold,
            foveal_step=foveal,
            upcoming=upcoming,
            progress=strategy.progress() if threshold else 1.0,
        )

    def findings(self) -> Findings:
        finished = self._proposal(TrialKind.THRESHOLD) is None
        details = self._strategies[TrialKind.THRESHOLD].details() if finished else {}
        return Findings(
            locations=self._readings(TrialKind.THRESHOLD, finished=finished),
            fovea=None if self._proposal(TrialKind.FOVEA) else self._readings(TrialKind.FOVEA, finished=True)[0],
            details=json.loads(json.dumps(details, allow_nan=False)),
        )

    def _proposal(self, kind: TrialKind) -> Step | None:
        """Asked for once an answer, as in a study, so that a strategy may draw its choice at random."""
        if kind not in self._proposals:
            ask = self._strategies[kind].propose()
            self._proposals[kind] = (
                None
                if ask is None
                else Step(kind, *checked_ask(ask, self._points[kind], self._plan.levels, "The strategy"))
            )
        return self._proposals[kind]

    def _readings(self, kind: TrialKind, *, finished: bool) -> list[Reading]:
        """Whatever a strategy says, a location that had no stimulus was not measured."""
        readings = []
        for reading in self._strategies[kind].readings():
            if reading.db is not None and not math.isfinite(reading.db):
                raise StrategyError(f"The strategy's estimate at ({reading.x:g}, {reading.y:g}) is {reading.db}.")
            if reading.point in self._shown[kind] or reading.state is State.NOT_MEASURED:
                readings.append(reading)
            elif finished:
                readings.append(replace(reading, state=State.ESTIMATED))
            else:
                readings.append(Reading(reading.x, reading.y, None, State.NOT_MEASURED))
        return readings
