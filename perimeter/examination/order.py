"""What the operator asks for, and the plan that the journal keeps so that the test can be replayed."""

import secrets
from typing import Any

from pydantic import Field

from perimeter.core.geometry import BLIND_SPOT, Eye, Point
from perimeter.core.patterns import PATTERNS, Pattern
from perimeter.core.settings import Settings
from perimeter.core.units import Levels
from perimeter.device.profile import Profile
from perimeter.journal.records import AgeYears, Lens, Line, PatientId
from perimeter.strategy.interface import Answer

PointValues = tuple[tuple[float, float, float], ...]  # x, y and dB, since JSON has no tuple keys


class CatchTrials(Settings):
    """How many of each kind there are for each threshold stimulus; 0 switches a kind off."""

    false_positive: float = Field(0.04, ge=0, le=0.5)
    false_negative: float = Field(0.03, ge=0, le=0.5)
    blind_spot: float = Field(0.05, ge=0, le=0.5)
    blind_spot_at: Point = BLIND_SPOT


class Order(Settings):
    patient: PatientId
    eye: Eye
    profile: Profile
    age_years: AgeYears | None = None
    """Needed only where the patient has no birth date on record."""
    strategy: str = "zest"
    settings: dict[str, Any] = Field(default_factory=dict)
    pattern: Pattern = PATTERNS["24-2"]
    seed: int = Field(default_factory=lambda: secrets.randbits(32), ge=0, lt=2**63)
    practice: bool = False
    fovea: bool = False
    catch_trials: CatchTrials = CatchTrials()
    use_previous: bool = False
    """Hand this eye's last test to a strategy that can do without it. One that needs it always gets it."""
    predicted: PointValues | None = None
    rnfl: dict[str, float] | None = None
    lens: Lens | None = None
    acuity: Line = ""


class Plan(Settings):
    """An order with everything settled that the store, the device or a default had a say in."""

    order: Order
    age_years: float
    settings: dict[str, Any]
    kept_files: dict[str, str]  # copies under the data folder, by the setting that named the original
    levels: Levels
    blank_db: float | None
    checks_blind_spot: bool
    previous_test: str | None = None
    previous: PointValues | None = None
    previous_answers: tuple[Answer, ...] = ()


def as_point_values(field_db: dict[Point, float]) -> PointValues:
    return tuple((x, y, level_db) for (x, y), level_db in field_db.items())
