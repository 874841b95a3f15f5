"""The one reader of delimited tables, which copes with how people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from perimeter.core.cells import MISSING, DateOrder, date_readings, parse_date, parse_number
from perimeter.core.errors import InputError
from perimeter.core.text_files import MEGABYTE, Lines, read_text

MAX_TABLE_MB = 256
MAX_LINES_ABOVE_HEADER = 50
DELIMITERS = ",;\t| "

Value = TypeVar("Value")


def column_key(name: str) -> str:
    """`Age (years)`, `age years` and `AGE_YEARS` are one column."""
    return re.sub(r"[\s_()\[\]]+", "_", name.casefold().replace("−", "-")).strip("_")


def split_lines(lines: Iterable[str], delimiter: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """The number and trimmed cells of each line that holds anything."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            trimmed = [cell.strip() for cell in cells]
            if any(trimmed):
                yield reader.line_num, trimmed
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}.") from error


@dataclass
class Table:
    source: str
    lines: Lines = field(repr=False)
    delimiter: str
    header_line: int
    columns: dict[str, int]
    date_order: DateOrder | None = None
    _searched_for_order: bool = False

    def __iter__(self) -> Iterator["Row"]:
        return map(Row.aligned, self.unchecked_rows())

    def unchecked_rows(self) -> Iterator["Row"]:
        """For a reader that goes on after a bad row, and calls `aligned` itself."""
        header: list[str] = []
        for line, cells in split_lines(self.lines(), self.delimiter, self.source):
            if line == self.header_line:
                header = cells
            elif line > self.header_line and cells != header and not _is_comment(cells):
                yield Row(self, line, cells, len(header))

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has."""
        return next((name for name in names if name in self.columns), None)

    def order_of_dates(self, column: str) -> DateOrder | None:
        """The order that the user gave, or else the only one that suits the whole column."""
        if self.date_order is None and not self._searched_for_order:
            self._searched_for_order = True
            orders = set(DateOrder)
            for text in {row.text(column) for row in self.unchecked_rows()}:
                with suppress(InputError):  # a bad date is reported with its own row
                    orders &= set(date_readings(text))
            self.date_order = orders.pop() if len(orders) == 1 else None
        return self.date_order


def _is_comment(cells: list[str]) -> bool:
    return cells[0].partition(" ")[0] == "#"


@dataclass(frozen=True, slots=True)
class Row:
    table: Table
    line: int
    cells: list[str]
    headings: int

    def aligned(self) -> "Row":
        if any(self.cells[self.headings :]):
            raise InputError(
                f"{self.table.source}, line {self.line}: {len(self.cells)} cells under {self.headings} headings. "
                "Is there a decimal comma or a separator inside a value?"
            )
        return self

    def text(self, column: str) -> str:
        """Empty where the table or the row lacks the column."""
        index = self.table.columns.get(column)
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    def has(self, column: str) -> bool:
        return self.text(column).casefold() not in MISSING

    def parse(self, column: str, convert: Callable[[str], Value]) -> Value:
        if not self.has(column):
            raise self.error(f"column {column} has no value")
        try:
            return convert(self.text(column))
        except InputError as error:
            raise self.error(f"column {column}: {error}") from error

    def number(self, column: str) -> float:
        return self.parse(column, parse_number)

    def optional_number(self, column: str) -> float | None:
        return self.number(column) if self.has(column) else None

    def date(self, column: str) -> date:
        with suppress(ValueError):
            return date.fromisoformat(self.text(column))
        return self.parse(column, lambda text: parse_date(text, self.table.order_of_dates(column)))

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table.source}, line {self.line}: {problem.rstrip('.')}.")


def _possible_headers(opening: list[str]) -> Iterator[tuple[str, int, list[str]]]:
    for delimiter in DELIMITERS:
        with suppress(InputError):  # the wrong separator can make one endless cell
            for line, cells in islice(split_lines(opening, delimiter, ""), MAX_LINES_ABOVE_HEADER):
                yield delimiter, line, [column_key(cell) for cell in cells]


def opening_lines(lines: Lines) -> list[str]:
    """About a megabyte, which bounds the search for a header."""
    opening, size = [], 0
    for line in lines():
        opening.append(line[: MEGABYTE - size])
        if (size := size + len(line)) >= MEGABYTE:
            break
    return opening


def find_table(text: str | Lines, source: str, is_header: Callable[[Sequence[str]], bool]) -> Table | None:
    """The table under the first line whose column keys `is_header` accepts, with whichever separator that takes."""
    lines = partial(io.StringIO, text, newline=None) if isinstance(text, str) else text
    header = next((found for found in _possible_headers(opening_lines(lines)) if is_header(found[2])), None)
    if header is None:
        return None
    delimiter, line, keys = header
    columns = {key: index for index, key in enumerate(keys) if key}
    if repeated := next((key for index, key in enumerate(keys) if key and columns[key] != index), None):
        raise InputError(f"{source} has two columns called {repeated}.")
    return Table(source, lines, delimiter, line, columns)


def read_table(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> Table:
    table = find_table(read_text(path, MAX_TABLE_MB), path.name, is_header)
    if table is None:
        raise InputError(f"{path.name} has no header row with {expected}.")
    return table
