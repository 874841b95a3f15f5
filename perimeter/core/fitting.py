"""What `perimeter fit` hands to a fitter, which writes its model to `out` and returns a summary for the user."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perimeter.core.field_tables import FieldTable


@dataclass(frozen=True)
class FitRequest:
    out: Path
    fields: tuple[FieldTable, ...] = ()
    healthy: tuple[FieldTable, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)


Fitter = Callable[[FitRequest], str]
