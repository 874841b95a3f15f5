"""The cells that tables of fields have in common."""

from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import TypeVar

from perimeter.core.cells import MISSING
from perimeter.core.field_tables import EYE_COLUMNS
from perimeter.core.geometry import Eye, Point
from perimeter.core.point_files import parse_db
from perimeter.core.readings import Reading
from perimeter.core.tables import Row
from perimeter.exchange.questions import Source
from perimeter.exchange.readers.findings import reading
from perimeter.exchange.readers.values import parse_one_eye

Value = TypeVar("Value")


def text_of(row: Row, *names: str) -> str:
    """The cell under the first of these headings that the table has."""
    return row.text(row.table.find(*names) or "")


def optional(row: Row, convert: Callable[[str], Value], *names: str) -> Value | None:
    column = row.table.find(*names)
    return row.parse(column, convert) if column and row.has(column) else None


def day_of(row: Row, source: Source, *names: str) -> date | None:
    column = row.table.find(*names)
    if not column or not row.has(column):
        return None
    try:
        return date.fromisoformat(row.text(column))
    except ValueError:
        return row.parse(column, lambda text: source.day(text, row.table.order_of_dates(column)))


def eye_of(row: Row, source: Source) -> Eye:
    column = row.table.find(*EYE_COLUMNS)
    return row.parse(column, parse_one_eye) if column else source.eye()


@lru_cache(maxsize=4096)  # a few thousand spellings fill millions of cells
def _level_db(text: str) -> float | None:
    return None if text.casefold() in MISSING else parse_db(text)


def readings_of(
    row: Row, columns: dict[Point, str], scale_asb: float, *, zero_is_unseen: bool = False
) -> list[Reading]:
    readings = []
    for point, column in columns.items():
        index = row.table.columns[column]
        if index >= len(row.cells):
            raise row.error(f"it ends before the column {column}")
        try:
            level_db = _level_db(row.cells[index])
        except ValueError as error:
            raise row.error(f"column {column}: {error}") from error
        readings.append(reading(point, -1 if zero_is_unseen and level_db == 0 else level_db, scale_asb))
    return readings
