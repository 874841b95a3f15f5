"""How much stable eyes vary from test to test, as `perimeter fit retest` measured it."""

from functools import cache
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from perimeter.analysis.formulas import Flags
from perimeter.core.errors import InputError
from perimeter.core.field_tables import Floats
from perimeter.core.geometry import Point
from perimeter.core.settings import Settings
from perimeter.core.text_files import read_text

FILE_NAME = "retest.json"
CENTRAL_DEG = 18


class Scatter(Settings):
    """How far MD strays from an eye's own line. Variances across eyes follow a scaled inverse chi-square."""

    sd_db: float = Field(gt=0)
    freedom: float = Field(gt=0)
    """How many of an eye's own residuals the population's value is worth."""


class LimitCurve(Settings):
    """The fall in pattern deviation that 5% of retests pass, by the baseline's pattern deviation."""

    baseline_db: Annotated[list[float], Field(min_length=1)]
    limit_db: list[float]

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.limit_db) != len(self.baseline_db) or self.baseline_db != sorted(self.baseline_db):
            raise ValueError("each of the rising baselines needs one limit")
        return self

    def at(self, baseline_db: Floats) -> Floats:
        return np.interp(baseline_db, self.baseline_db, self.limit_db)


def is_central(points: tuple[Point, ...]) -> Flags:
    return np.asarray(np.hypot(*np.transpose(points)) < CENTRAL_DEG)


class Retest(Settings):
    sources: list[str]
    scatter: Scatter
    central: LimitCurve
    peripheral: LimitCurve

    def limits_db(self, points: tuple[Point, ...], baseline_pd_db: Floats) -> Floats:
        return np.where(is_central(points), self.central.at(baseline_pd_db), self.peripheral.at(baseline_pd_db))


def read_retest(path: Path) -> Retest:
    try:
        return Retest.model_validate_json(read_text(path, max_mb=1))
    except ValidationError as error:
        raise InputError(f"{path.name} is not a file that `perimeter fit retest` wrote.") from error


@cache
def standard_retest() -> Retest:
    return read_retest(Path(__file__).with_name(FILE_NAME))


def retest_in(home: Path) -> Retest:
    """A clinic's own model, if its data folder holds one."""
    own = home / "models" / FILE_NAME
    return read_retest(own) if own.exists() else standard_retest()
