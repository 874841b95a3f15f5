"""What a virtual device and an emulator both hold: a patient, the faults that are due, and a record."""

import random
from collections import deque
from collections.abc import Mapping
from typing import Any

from perimeter.core.geometry import Eye, Point
from perimeter.core.settings import checked
from perimeter.device.simulation import Fault, Shown, Simulation
from perimeter_drivers.virtual.patient import VirtualPatient


class SimulationHost:
    def __init__(self, simulation: Simulation, seed: int | None) -> None:
        self.simulation = simulation
        self.patient = VirtualPatient(simulation, seed)
        self.record: list[Shown] = []
        self._fault_random = random.Random(None if seed is None else f"faults {seed}")
        self._ordered_faults: deque[Fault] = deque()

    def order_fault(self, fault: Fault) -> None:
        self._ordered_faults.append(Fault(fault))

    def adjust(self, changes: Mapping[str, Any]) -> None:
        simulation = checked(type(self.simulation), dict(self.simulation) | dict(changes), "Virtual patient")
        self.patient.become(simulation)
        self.simulation = simulation

    def time_taken_s(self, response_ms: float | None, window_ms: float) -> float:
        speed = self.simulation.speed
        return (window_ms if response_ms is None else response_ms) / 1000 / speed if speed else 0

    def note(self, eye: Eye, point: Point, level_db: float | None, response_ms: float | None) -> Fault | None:
        """Record a presentation, and return the fault that befalls it."""
        fault = self._next_fault()
        self.record.append(Shown(eye, *point, level_db, response_ms is not None, response_ms, fault))
        return fault

    def _next_fault(self) -> Fault | None:
        plan = self.simulation.faults
        if scripted := plan.at.get(len(self.record) + 1):
            return scripted
        if self._ordered_faults:
            return self._ordered_faults.popleft()
        return self._fault_random.choice(plan.kinds) if self._fault_random.random() < plan.rate else None
