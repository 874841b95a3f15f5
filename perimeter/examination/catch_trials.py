"""Decides when a catch trial is due and what it shows. The seed and the answers determine both."""

import random
from typing import NamedTuple

from perimeter.core.geometry import Point
from perimeter.examination.order import Plan
from perimeter.journal.records import Trial, TrialKind

BLIND_SPOT_DB = 10  # plain to a healthy retina, yet too dim to be seen by scatter
FALSE_NEGATIVE_MARGIN_DB = 9
STEADY_DB = 20  # below this, an attentive patient too misses a stimulus 9 dB brighter than one seen before


class Step(NamedTuple):
    """A stimulus to show, in right-eye format."""

    kind: TrialKind
    x: float
    y: float
    db: float


class CatchSchedule:
    def __init__(self, plan: Plan) -> None:
        wanted = plan.order.catch_trials
        self._plan = plan
        self._random = random.Random(f"catch trials {plan.order.seed}")
        self._shares = {
            TrialKind.BLIND_SPOT: wanted.blind_spot if plan.checks_blind_spot else 0,
            TrialKind.FALSE_POSITIVE: wanted.false_positive if plan.blank_db is not None else 0,
            TrialKind.FALSE_NEGATIVE: wanted.false_negative,
        }
        self._answers = 0
        # The first of each kind comes early, so that a wrong eye or an eager patient shows at once.
        self._due_at = {kind: 2 + self._interval(kind) / 4 for kind, share in self._shares.items() if share}
        self._dimmest_seen_db: dict[Point, float] = {}
        self._brightest_missed_db: dict[Point, float] = {}

    def due(self) -> Step | None:
        steps = (self._step(kind) for kind, due_at in self._due_at.items() if self._answers >= due_at)
        return next(filter(None, steps), None)

    def learn(self, trial: Trial) -> None:
        if trial.kind in self._due_at:
            self._due_at[trial.kind] = self._answers + self._interval(trial.kind)
        elif trial.kind is TrialKind.THRESHOLD:
            self._answers += 1
            record, extreme = (self._dimmest_seen_db, max) if trial.seen else (self._brightest_missed_db, min)
            record[trial.x, trial.y] = extreme(trial.db, record.get((trial.x, trial.y), trial.db))

    def _interval(self, kind: TrialKind) -> float:
        return (0.5 + self._random.random()) / self._shares[kind]

    def _step(self, kind: TrialKind) -> Step | None:
        plan = self._plan
        if kind is TrialKind.BLIND_SPOT:
            return Step(kind, *plan.order.catch_trials.blind_spot_at, max(BLIND_SPOT_DB, plan.levels.brightest_db))
        if kind is TrialKind.FALSE_POSITIVE and plan.blank_db is not None:
            return Step(kind, *self._pick(list(plan.order.pattern.points)), plan.blank_db)
        least_db = max(STEADY_DB, plan.levels.brightest_db + FALSE_NEGATIVE_MARGIN_DB)
        surely_seeing = [
            point
            for point, seen_db in self._dimmest_seen_db.items()
            if least_db <= seen_db <= self._brightest_missed_db.get(point, seen_db)
        ]
        if not surely_seeing:
            return None
        point = self._pick(surely_seeing)
        return Step(kind, *point, int(self._dimmest_seen_db[point]) - FALSE_NEGATIVE_MARGIN_DB)

    def _pick(self, points: list[Point]) -> Point:
        """Draws nothing from the schedule's own stream, so that asking twice gives the same answer."""
        return random.Random(f"{self._plan.order.seed} {self._answers}").choice(points)
