"""Decides which presentations go wrong, and how."""

import random
from collections import deque

from perimeter.device.simulation import Fault, FaultPlan


class FaultSource:
    def __init__(self, plan: FaultPlan, seed: int | None) -> None:
        self._plan = plan
        self._random = random.Random(None if seed is None else f"faults {seed}")
        self._ordered: deque[Fault] = deque()
        self._presentations = 0

    def order(self, fault: Fault) -> None:
        self._ordered.append(Fault(fault))

    def draw(self) -> Fault | None:
        self._presentations += 1
        if scripted := self._plan.at.get(self._presentations):
            return scripted
        if self._ordered:
            return self._ordered.popleft()
        return self._random.choice(self._plan.kinds) if self._random.random() < self._plan.rate else None
