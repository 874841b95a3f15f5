"""Users' files as text, whatever saved them."""

import tomllib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from perimeter.core.errors import InputError

MEGABYTE = 2**20


def read_bytes(path: Path, max_mb: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_mb * MEGABYTE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > max_mb * MEGABYTE:
        raise InputError(f"{path.name} is larger than the limit of {max_mb} MB for this kind of file.")
    return content


def read_text(path: Path, max_mb: int) -> str:
    text = from_bytes(read_bytes(path, max_mb), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None:
        raise InputError(f"{path.name} is not a text file. Save it as text (UTF-8), such as CSV for a table.")
    return str(text)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, max_mb=1))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{path.name} is nested too deeply to be settings.") from error
