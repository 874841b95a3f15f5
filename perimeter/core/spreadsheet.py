"""Text in a CSV cell that a spreadsheet will not run, and that reads back as it was."""

from perimeter.core.cells import MISSING


def guard(text: str) -> str:
    needs_guard = text.startswith(("=", "+", "-", "@", "\t", "\r", "'", "#")) or (text and text.casefold() in MISSING)
    return f"'{text}" if needs_guard else text


def unguard(cell: str) -> str:
    return "" if cell.casefold() in MISSING else cell.removeprefix("'")
