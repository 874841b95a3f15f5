"""Writes one test to the journal as it happens."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from perimeter.core.logs import log
from perimeter.core.readings import Reading, State
from perimeter.device.interface import Capabilities
from perimeter.examination.course import Findings
from perimeter.examination.order import Plan
from perimeter.examination.planning import checked_settings, conditions_of
from perimeter.examination.tally import Tally
from perimeter.journal.records import FieldTest, Patient, Status, Trial
from perimeter.journal.store import Store
from perimeter.strategy.registry import strategy_file


def _new_test(test_id: str, plan: Plan, device: Capabilities) -> FieldTest:
    order = plan.order
    now = datetime.now().replace(microsecond=0)
    inputs = {"previous": plan.previous, "predicted": order.predicted, "rnfl": order.rnfl}
    details = {
        "settings": checked_settings(order).model_dump(mode="json", exclude_defaults=True),
        "given": [name for name, given in inputs.items() if given],
        "fixation_target": order.profile.scene.get("marker") or order.profile.scene.get("fix_shape"),
    }
    return FieldTest(
        id=test_id,
        patient=order.patient,
        eye=order.eye,
        status=Status.RUNNING,
        simulated=device.simulated,
        day=now.date(),
        started_at=now,
        age_years=plan.age_years,
        pattern=order.pattern.name,
        strategy=Path(order.strategy).name if strategy_file(order.strategy) else order.strategy.strip().casefold(),
        conditions=conditions_of(order, device),
        locations=[Reading(x, y, None, State.NOT_MEASURED) for x, y in order.pattern.points],
        lens=order.lens,
        acuity=order.acuity,
        details={name: value for name, value in details.items() if value},
    )


class Recorder:
    def __init__(self, store: Store, test_id: str) -> None:
        self._store = store
        self._tally = Tally()
        self.test = store.test(test_id)
        for trial in self.test.trials:
            self._tally.add(trial)

    @classmethod
    def open(cls, store: Store, test_id: str, plan: Plan, device: Capabilities) -> Self:
        with store.database.transaction():
            store.patients.admit(Patient(id=plan.order.patient))
            store.add(_new_test(test_id, plan, device), plan_json=plan.model_dump_json())
        return cls(store, test_id)

    @property
    def elapsed_s(self) -> float:
        return (self.test.trials[-1].elapsed_s or 0) if self.test.trials else 0

    def answer(self, trial: Trial) -> None:
        """On disk before anything else is done with it."""
        self._store.append_trial(self.test.id, len(self.test.trials), trial)
        self._tally.add(trial)
        self.test = self.test.model_copy(update={"trials": [*self.test.trials, trial]})

    def findings(self, found: Findings) -> None:
        self._save(
            Status.RUNNING,
            locations=found.locations,
            fovea=found.fovea,
            details=self.test.details | found.details,
        )

    def end(self, status: Status, reason: str) -> None:
        with self._store.database.transaction():
            self._save(status)
            self.event(status, reason)

    def event(self, kind: str, detail: str = "") -> None:
        log.info(kind, test=self.test.id, detail=detail)
        self._store.log(self.test.id, kind, detail)

    def keep(self, handovers: list[tuple[str, Mapping[str, Any]]]) -> None:
        """Attach what the device gave on opening or closing, such as a fundus picture or a fixation log."""
        kept = self._store.attachments(self.test.id)
        for occasion, values in handovers:
            files = {name: value for name, value in values.items() if isinstance(value, bytes)}
            if rest := {name: value for name, value in values.items() if name not in files}:
                files[f"{occasion}.json"] = json.dumps(rest).encode()
            for name, content in files.items():
                if (name, content) not in kept:
                    self._store.attach(self.test.id, name, content)

    def _save(self, status: Status, **findings: Any) -> None:
        counts = {
            "reliability": self._tally.reliability,
            "pupil_mm": self._tally.pupil_mm,
            "presentations": len(self.test.trials),
            "duration_s": self.elapsed_s,
        }
        self.test = self.test.model_copy(update={"status": status, **counts, **findings})
        self._store.save_result(self.test)
