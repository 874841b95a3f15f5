"""What a view shows. The examination replaces it whole, so a reader needs no lock and can never hold a test up."""

from dataclasses import dataclass

from perimeter.examination.catch_trials import Step
from perimeter.examination.states import ALLOWED, Command, Stage
from perimeter.examination.tally import warnings_of
from perimeter.journal.records import FieldTest

_LEAST_PROGRESS = 0.05  # before this, the pace so far says little


@dataclass(frozen=True)
class Snapshot:
    stage: Stage = Stage.CONNECTING
    test: FieldTest | None = None  # as stored so far, with its trials; None until the device has answered
    stimulus: Step | None = None  # being shown now, in right-eye format
    progress: float | None = None
    message: str = ""  # a fault that is being mended, or why the test ended and what to do

    @property
    def commands(self) -> set[Command]:
        measured = self.test is not None and self.test.fovea is not None
        return ALLOWED[self.stage] - ({Command.FOVEA} if measured else set())

    @property
    def ended(self) -> bool:
        return not ALLOWED[self.stage]

    @property
    def warnings(self) -> list[str]:
        return warnings_of(self.test) if self.test else []

    @property
    def remaining_s(self) -> float | None:
        if not (self.test and self.test.duration_s and self.progress and self.progress >= _LEAST_PROGRESS):
            return None
        return self.test.duration_s * max(0, 1 - self.progress) / self.progress
