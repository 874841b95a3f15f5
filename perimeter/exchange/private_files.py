"""Files of patients' data: readable by their owner alone, and never left half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from perimeter.core.errors import PerimeterError


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """What is at the path stays until the new content is whole and on disk."""
    try:
        if path.exists() and not path.is_file():  # such as a pipe or a terminal
            with path.open("wb") as file:
                yield file
            return
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".perimeter-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path.resolve())
    except OSError as error:
        raise PerimeterError(f"Cannot write {path}: {error.strerror}.") from error
