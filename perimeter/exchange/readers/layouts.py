"""Which column of a table holds which location."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from perimeter.core.cells import parse_number
from perimeter.core.errors import InputError
from perimeter.core.field_tables import point_columns
from perimeter.core.geometry import FOVEA, Point
from perimeter.core.patterns import PATTERNS, PRINTED_POINTS, load_pattern, reading_order
from perimeter.core.point_files import read_points
from perimeter.core.tables import Table
from perimeter.exchange.questions import Source

FORMAT_OF_PREFIX = {"l": "visualfields", "sens_": "uwhvf", "vf.": "lei-sfd"}
ROWS_SAMPLED = 200
HIGHEST_DEVIATION_DB = 15


def numbered_columns(columns: Iterable[str], prefix: str) -> list[str]:
    """Such as l1, l2 and so on, in that order."""
    named = re.compile(rf"{re.escape(prefix)}(\d{{1,4}})", re.ASCII)
    by_number = {int(match[1]): column for column in columns if (match := named.fullmatch(column))}
    return [by_number[number] for number in sorted(by_number)]


def holds_fields(columns: Sequence[str]) -> bool:
    return any(f"{prefix}1" in columns for prefix in FORMAT_OF_PREFIX) or bool(point_columns(columns))


def sensitivity_columns(table: Table, prefix: str) -> list[str]:
    columns = numbered_columns(table.columns, prefix)
    for number, column in enumerate(columns, 1):
        if int(column.removeprefix(prefix)) != number:
            raise InputError(f"the column {prefix}{number} is missing")
    return columns


def numbering(name: str, count: int) -> Sequence[Point] | None:
    """A standard pattern in this many columns: as printed, without the blind spot, or with or without the fovea."""
    printed = PRINTED_POINTS[name]
    forms = (printed, PATTERNS[name].points, reading_order(set(printed) ^ {FOVEA}))
    return next((points for points in forms if len(points) == count), None)


def points_as_told(source: Source, count: int, stated: str = "") -> Sequence[Point]:
    """The locations behind numbered columns, by the pattern that the file or the user names."""
    name = stated or source.choices.pattern
    if not name:
        raise source.question(
            "pattern",
            f"The file has {count} locations but no coordinates. Which pattern is it? "
            "(a name, or a CSV of x and y in the order of the columns)",
            [name for name in PATTERNS if numbering(name, count)],
        )
    standard = name.strip().upper()
    if standard not in PATTERNS:
        load_pattern(name)  # says what is wrong with a name that is no file
    points = numbering(standard, count) if standard in PATTERNS else read_points(Path(name))
    if not points or len(points) != count:
        raise InputError(f"its {count} locations do not fit the pattern {name}")
    return points


def points_by_count(source: Source, count: int, stated: str = "") -> Sequence[Point]:
    """Only the counts that one pattern has to itself: visualFields knows three patterns of 64 locations."""
    told = source.choices.pattern
    usual = next((name for name in ("24-2", "30-2", "10-2", "G") if numbering(name, count)), "")
    if told and told.strip().upper() not in PATTERNS and len(load_pattern(told).points) in range(count - 2, count + 1):
        usual = ""  # the user's own grid happens to have as many
    return points_as_told(source, count, stated if stated in PATTERNS else usual)


def refuse_deviations(table: Table, columns: Sequence[str]) -> None:
    """visualFields writes deviations and their probabilities in the very layout of sensitivities."""
    levels: set[float] = set()
    for text in {row.text(column) for row in islice(table.unchecked_rows(), ROWS_SAMPLED) for column in columns}:
        try:
            levels.add(parse_number(text))
        except InputError:
            continue  # reported with its row
    negative = {level for level in levels if level < 0}
    not_seen_marks = len(negative) <= 1 and negative <= {-1, -2}
    if levels and max(levels) < HIGHEST_DEVIATION_DB and not not_seen_marks:
        raise InputError(
            f"its values run from {min(levels):g} to {max(levels):g}, like deviations from normal. "
            'Import the table of sensitivities, in which "not seen" is -2'
        )
    if levels and not negative and max(levels) <= 1 and not levels <= {0, 1}:
        raise InputError("its values all lie between 0 and 1, like probabilities. Import the table of sensitivities")
