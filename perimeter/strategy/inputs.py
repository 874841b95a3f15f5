"""What an operator can tell a strategy beforehand: RNFL thickness, or a field that an outside model predicted."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from perimeter.core.cells import parse_number
from perimeter.core.errors import InputError
from perimeter.core.field_tables import FieldTable, is_field_header, read_fields
from perimeter.core.geometry import Eye, Point
from perimeter.core.patterns import Pattern
from perimeter.core.point_files import PLAUSIBLE_DB, read_point_values
from perimeter.core.tables import column_key, find_table, read_table
from perimeter.core.text_files import read_text
from perimeter.strategy.arrays import Floats

RNFL_SECTORS = ("T", "TS", "NS", "N", "NI", "TI")  # those that the shipped predictor takes
PLAUSIBLE_RNFL_UM = (5, 400)
MAX_PREDICTED_MB = 4
_SYNONYMS = {"ST": "TS", "SN": "NS", "IN": "NI", "IT": "TI"}
_SECTOR_COLUMN = re.compile(r"rnfl_(.+?)(?:_[uμ]m)?|(t|n|s|i|[tn][si]|[si][tn])(?:_[uμ]m)?")
_TYPED_PAIR = re.compile(r"([a-z]\w*)\s*[=:]\s*(\d+(?:[.,]\d+)?)\s*(?:[uµμ]m)?(?:[\s,;]+|$)", re.IGNORECASE)


def parse_rnfl(text: str) -> dict[str, float]:
    """Thickness in µm by sector, from text such as `T=72,TS=132`."""
    typed = text.strip()
    if not typed or len(typed) > 1000 or _TYPED_PAIR.sub("", typed):
        raise InputError(f"Write RNFL thickness as sector=µm, such as T=72,TS=132, not {typed[:60]!r}.")
    return checked_rnfl((sector, parse_number(value)) for sector, value in _TYPED_PAIR.findall(typed))


def read_rnfl(path: Path) -> dict[str, float]:
    """One eye's thickness: a column for each sector, or a row for each under `sector` and `thickness`."""
    table = read_table(path, _is_rnfl_header, "sector columns such as T and TS, or the columns sector and thickness")
    rows = list(table)
    if thickness := _thickness_column(list(table.columns)):
        return checked_rnfl((row.parse("sector", str), row.number(thickness)) for row in rows)
    if len(rows) != 1:
        raise InputError(f"{path.name} has {len(rows)} rows of RNFL thickness; give the one for this eye.")
    columns = {column: sector for column in table.columns if (sector := _sector_in(column))}
    return checked_rnfl((sector, rows[0].number(column)) for column, sector in columns.items())


def checked_rnfl(thicknesses_um: Iterable[tuple[str, float]]) -> dict[str, float]:
    least_um, most_um = PLAUSIBLE_RNFL_UM
    by_sector: dict[str, float] = {}
    for name, thickness_um in thicknesses_um:
        sector = sector_name(name)
        if sector in by_sector:
            raise InputError(f"The RNFL sector {sector} is given twice.")
        if not least_um <= thickness_um <= most_um:
            raise InputError(
                f"RNFL sector {sector}: {thickness_um:g} is not a thickness of {least_um} to {most_um} µm."
            )
        by_sector[sector] = thickness_um
    if not by_sector:
        raise InputError("No RNFL sector is given.")
    return by_sector


def rnfl_columns(table: FieldTable) -> dict[str, Floats]:
    """Those that hold anything, with NaN in gaps. A code for "missing", such as 0 or -999, is refused."""
    columns = {sector: values for sector, values in table.rnfl_um.items() if not np.isnan(values).all()}
    try:
        for extreme in (np.nanmin, np.nanmax) if columns else ():
            checked_rnfl((sector, extreme(values)) for sector, values in columns.items())
    except InputError as error:
        raise InputError(f"{table.source}: {error} Leave a cell empty where there is no measurement.") from error
    return columns


def sector_name(name: str) -> str:
    """One spelling for each sector: `rnfl_ts_um`, `ST` and `TS` are the same."""
    letters = (_sector_in(column_key(name)) or name.strip()).upper()
    return _SYNONYMS.get(letters, letters)


def _sector_in(column: str) -> str | None:
    match = _SECTOR_COLUMN.fullmatch(column)
    return match and (match[1] or match[2])


def _thickness_column(columns: Sequence[str]) -> str | None:
    named = (column for column in columns if column.startswith(("thickness", "rnfl", "um", "μm")))
    return next(named, None) if "sector" in columns else None


def _is_rnfl_header(columns: Sequence[str]) -> bool:
    return bool(_thickness_column(columns)) or sum(bool(_sector_in(column)) for column in columns) > 1


def checked_field(name: str, field: Mapping[Point, float | None], pattern: Pattern) -> dict[Point, float]:
    """A last or a predicted field in plain floats, without its gaps, which may be None or NaN."""
    try:
        cells = {(float(x), float(y)): math.nan if db is None else float(db) for (x, y), db in field.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Give the {name} field as {{(x, y): db}}.") from error
    known_db = {point: level_db for point, level_db in cells.items() if not math.isnan(level_db)}
    for (x, y), level_db in known_db.items():
        if not -math.inf < level_db <= PLAUSIBLE_DB[1]:
            raise InputError(f"The {name} field has {level_db:g} at ({x:g}, {y:g}), which is no sensitivity in dB.")
    lacking = sum(point not in cells for point in pattern.points)
    if lacking > 1 and all((Eye.OS.mirror(x), y) in cells for x, y in pattern.points):
        raise InputError(
            f"The {name} field fits {pattern.name} only when mirrored. "
            "Give a left eye's field in right-eye format too, with temporal as +x."
        )
    return known_db


def read_predicted(path: Path) -> dict[Point, float]:
    """One field in right-eye format: a row for each location (x, y, db), or one row under columns such as x-9_y21."""
    if find_table(read_text(path, MAX_PREDICTED_MB), path.name, is_field_header) is None:
        return read_point_values(path)
    fields = read_fields(path)
    if len(fields.db) != 1:
        raise InputError(f"{path.name} holds {len(fields.db)} fields; give the one predicted for this eye.")
    values = zip(fields.pattern.points, fields.db[0].tolist(), strict=True)
    return {point: level_db for point, level_db in values if not math.isnan(level_db)}
