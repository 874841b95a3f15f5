"""Tells a file's format by its content, since names and endings often mislead."""

from collections.abc import Iterator, Sequence

from perimeter.core.errors import InputError
from perimeter.core.tables import MAX_TABLE_MB, find_table
from perimeter.core.text_files import stream_lines
from perimeter.exchange.questions import Source
from perimeter.exchange.readers import opiapp
from perimeter.exchange.readers.eyesuite import eyesuite_delimiter, read_eyesuite
from perimeter.exchange.readers.field_table import read_field_table
from perimeter.exchange.readers.findings import CompanionError, Entry, NoFieldsError
from perimeter.exchange.readers.hfa_xml import read_hfa_xml
from perimeter.exchange.readers.json_files import read_json
from perimeter.exchange.readers.layouts import holds_fields

MAX_FILE_MB = MAX_TABLE_MB
_OPENING_BYTES = 1024
_BEFORE_TEXT = b"\xef\xbb\xbf\xfe\xff\0 \t\r\n"  # byte-order marks and space
_OTHER_KINDS = {
    b"PK\x03\x04": "it is a workbook or a ZIP archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "it is a workbook. Save the sheet as CSV",
    b"\x1f\x8b": "it is compressed. Unpack it first",
    b"%PDF": "it is a PDF. Export the test itself from the instrument, as DICOM, XML or CSV",
    b"\x89PNG": "it is a picture",
    b"\xff\xd8\xff": "it is a picture",
}


def entries_in(source: Source) -> Iterator[Entry]:
    if not source.path.is_file():
        raise InputError("it is not an ordinary file" if source.path.exists() else "there is no such file or folder")
    with source.path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    if opening[128:132] == b"DICM" or source.path.suffix.casefold() == ".dcm":
        from perimeter.exchange.readers.dicom import read_dicom  # pydicom is slow to load

        return read_dicom(source)
    for signature, kind in _OTHER_KINDS.items():
        if opening.startswith(signature):
            raise NoFieldsError(kind)
    match opening.lstrip(_BEFORE_TEXT)[:1]:
        case b"<":
            return read_hfa_xml(source)
        case b"{":
            return read_json(source)
    if not opening:
        raise NoFieldsError("it is empty")
    return _table_entries(source)


def _is_coordinates(columns: Sequence[str]) -> bool:
    return {"x", "y", "locid"} <= set(columns)


def _table_entries(source: Source) -> Iterator[Entry]:
    lines = stream_lines(source.path, MAX_TABLE_MB)
    if table := find_table(lines, source.name, holds_fields):
        read = opiapp.read_opiapp if opiapp.is_result(list(table.columns)) else read_field_table
        return read(source, table)
    if delimiter := eyesuite_delimiter(lines):
        return read_eyesuite(source, lines, delimiter)
    if find_table(lines, source.name, opiapp.is_log):
        raise CompanionError("it is an opiApp log, which is read when its result file is imported")
    if find_table(lines, source.name, _is_coordinates):
        raise CompanionError("it lists coordinates alone")
    raise NoFieldsError("no fields were recognised in it (a table needs columns such as l1, Sens_1 or x-9_y21)")
