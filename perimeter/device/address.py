"""Where a device is: a TCP endpoint, or else a serial port or pyserial URL."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from perimeter.core.errors import InputError

LOOPBACK = "127.0.0.1"
_SERIAL = re.compile(r"[/\\].+|COM\d+|\w+://.*", re.IGNORECASE)


class Endpoint(NamedTuple):
    host: str
    port: int


def tcp_endpoint(address: str) -> Endpoint | None:
    """None for a serial port or URL."""
    if _SERIAL.fullmatch(address):
        return None
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and not re.search(r"[\s@]", address):
            parts.hostname.encode("idna")
            return Endpoint(parts.hostname, parts.port)
    except ValueError:
        pass
    raise InputError(f"{address!r} is not HOST:PORT (with a port from 1 to 65535), a serial port or a pyserial URL")
