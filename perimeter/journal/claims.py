"""Exclusive use of a test or a device. The operating system frees a claim when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from perimeter.core.errors import PerimeterError

_PATIENCE_S = 0.5  # long enough to outlast another program's `is_claimed`


class InUseError(PerimeterError):
    """Another test holds it."""


class Claims:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def claim(self, name: str, refusal: str) -> Iterator[None]:
        lock = self._lock(name)
        try:
            lock.acquire(timeout=_PATIENCE_S)
        except Timeout:
            raise InUseError(refusal) from None
        except OSError as error:
            raise PerimeterError(f"Cannot write in the data folder {self._folder}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def is_claimed(self, name: str) -> bool:
        try:
            with self._lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _lock(self, name: str) -> BaseFileLock:
        return FileLock(self._folder / sha256(name.encode()).hexdigest()[:24], mode=0o600, thread_local=False)
