"""What our exports add to a format that has no place for it, so that they read back the same."""

import json
from collections.abc import Collection
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from pydantic import Field, Json, StringConstraints

from perimeter.core.settings import checked
from perimeter.journal.records import AgeYears, Conditions, FieldTest, Rate, Record, Status

MARK = "perimeter"
TestId = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,64}$")]
Share = Annotated[float, Field(ge=0, le=1)]
_USUAL = Conditions()
_OF_TEST = {"simulated", "status", "withdrawn", "id", "source", "pattern", "strategy", "acuity"}


class Remainder(Record):
    """Written as `perimeter=1&simulated=true&strategy=zest`, which suits a CSV cell and a DICOM text alike."""

    simulated: bool = False
    status: Status = Status.COMPLETE
    withdrawn: bool = False
    id: TestId | None = None
    source: str = MARK
    pattern: str = ""
    strategy: str = ""
    settings: Json[dict[str, Any]] | None = None  # these two choose the analysis's limits
    given: str = ""
    age_years: AgeYears | None = None
    acuity: str = ""
    fixation_share: Share | None = None
    early_share: Share | None = None
    early_errors: int | None = None
    early_trials: int | None = None
    device: str = ""
    scale_asb: float = Field(_USUAL.scale_asb, gt=0)
    background_cd_m2: float = _USUAL.background_cd_m2
    size_deg: float = _USUAL.size_deg
    duration_ms: int | None = None
    colour: str = _USUAL.colour

    @classmethod
    def of(cls, test: FieldTest) -> "Remainder":
        settings, losses = test.details.get("settings"), test.reliability.fixation_losses
        return cls(
            **test.model_dump(include={*_OF_TEST, "age_years"}),
            **test.conditions.model_dump(),
            **{f"early_{name}": value for name, value in test.reliability.early_presses or ()},
            fixation_share=losses.share if losses and not losses.trials else None,
            settings=json.dumps(settings) if settings else None,  # type: ignore[arg-type]
            given=" ".join(test.details.get("given", ())),
        )

    @classmethod
    def read(cls, text: str) -> "Remainder | None":
        """None for text that is not ours."""
        if not text.casefold().startswith(f"{MARK}="):
            return None
        values = {key: value for key, value in parse_qsl(text) if key in cls.model_fields}
        return checked(cls, values, "Perimeter's own marks")

    def text(self, without: Collection[str] = ()) -> str:
        values = self.model_dump(mode="json", exclude_defaults=True, exclude=set(without), round_trip=True)
        return urlencode({MARK: 1} | {key: "true" if value is True else value for key, value in values.items()})

    @property
    def conditions(self) -> Conditions:
        return Conditions(**self.model_dump(include=set(Conditions.model_fields)))

    @property
    def early_presses(self) -> Rate | None:
        if self.early_share is None:
            return None
        return Rate(share=self.early_share, errors=self.early_errors, trials=self.early_trials)

    def fields_of_test(self) -> dict[str, Any]:
        details = {"settings": self.settings, "given": self.given.split()}
        return self.model_dump(include=_OF_TEST) | {
            "conditions": self.conditions,
            "details": {name: value for name, value in details.items() if value},
        }
