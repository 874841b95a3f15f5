"""An arm of a study with its strategy loaded and its settings checked."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np

from perimeter.core.field_tables import FieldTable
from perimeter.core.fitting import FitRequest
from perimeter.core.plugins import load_plugin
from perimeter.strategy.batch import Simulator
from perimeter.strategy.registry import strategy_file
from perimeter.study.description import Arm
from perimeter.study.sample import only_rows


@dataclass(frozen=True)
class Entrant:
    arm: Arm
    simulator: Simulator

    @classmethod
    def of(cls, arm: Arm) -> "Entrant":
        return cls(arm, Simulator(arm.strategy, arm.settings))

    @property
    def is_installed(self) -> bool:
        return isinstance(self.arm.strategy, str) and strategy_file(self.arm.strategy) is None

    @property
    def uses_previous(self) -> bool:
        return "previous" in self.simulator.strategy_type.uses

    @contextmanager
    def simulator_for(self, patient: str, table: FieldTable | None) -> Iterator[Simulator]:
        refit = self.arm.leave_one_out
        if refit is None or table is None:
            yield self.simulator
            return
        others = only_rows(table, np.flatnonzero(np.array(table.patients) != patient))
        with TemporaryDirectory() as folder:
            model = Path(folder) / "model.json"
            load_plugin("fitters", refit.model)(FitRequest(out=model, fields=(others,)))
            yield Simulator(self.simulator.strategy_type, self.arm.settings | {refit.setting: str(model)})

    def ingredients(self) -> Iterator[bytes]:
        """All of the arm that its results depend on: if any of it changes, a checkpoint is out of date."""
        yield f"{self.arm.label} {self.arm.leave_one_out!r} {self.simulator.settings!r}".encode()
        try:
            yield Path(inspect.getfile(self.simulator.strategy_type)).read_bytes()
        except (OSError, TypeError):  # typed into a notebook
            yield self._pickled
        for value in self.arm.settings.values():
            with suppress(OSError, TypeError, ValueError):
                yield Path(value).expanduser().read_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        """A researcher's own file travels as code, since a worker can neither import it nor, on a cluster, read it."""
        if isinstance(self.arm.strategy, str) and not self.is_installed:
            cloudpickle.register_pickle_by_value(sys.modules[self.simulator.strategy_type.__module__])
        return bytes(cloudpickle.dumps((self.arm, self.simulator)))


@lru_cache(maxsize=32)
def _unpickled(content: bytes) -> Entrant:
    return Entrant(*cloudpickle.loads(content))
