"""Files that the page sends, kept in the private data folder for no longer than they are needed."""

import re
import secrets
import shutil
from contextlib import ExitStack
from pathlib import Path

from starlette.requests import Request

from perimeter.console.endpoints import limited_body
from perimeter.core.home import data_folder
from perimeter.journal.store import Store

_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_WINDOWS_DEVICE = re.compile(r"(con|conin\$|conout\$|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_LONGEST_NAME_BYTES = 200


class Scratch:
    """A temporary folder. Each new one clears away those that a killed console left behind."""

    def __init__(self, store: Store) -> None:
        parent = data_folder("scratch", home=store.home)
        for folder in parent.iterdir():
            if not store.claims.is_claimed(folder.name):
                shutil.rmtree(folder, ignore_errors=True)
        self.path = parent / secrets.token_hex(8)
        self._claim = ExitStack()
        self._claim.enter_context(store.claims.claim(self.path.name, "The temporary folder is in use."))
        self.path.mkdir(mode=0o700)

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._claim.close()


def safe_name(name: str) -> str:
    """A single file name that every system accepts, as near to the user's as can be."""
    plain = _UNSAFE.sub("_", name).encode(errors="replace")[-_LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ")
    return f"_{plain}" if not plain or _WINDOWS_DEVICE.fullmatch(plain) else plain


async def receive_file(request: Request, path: Path, max_mb: int) -> None:
    """Streamed to disk, and either whole or absent."""
    with path.open("xb") as file:
        try:
            async for chunk in limited_body(request, max_mb, path.name):
                file.write(chunk)
        except BaseException:
            file.close()
            path.unlink()
            raise
