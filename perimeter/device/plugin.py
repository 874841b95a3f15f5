"""What a driver is given when it is built."""

from dataclasses import dataclass
from typing import Protocol

from perimeter.device.trace import Trace


class Transport(Protocol):
    """Moves bytes, and raises `OSError` when the link fails or the far end closes it."""

    def open(self, timeout_s: float) -> None: ...

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout_s: float) -> bytes:
        """Whatever arrives first, or nothing once the time is up."""

    def close(self) -> None: ...

    def now_s(self) -> float:
        """The link's own steady clock, which a replay runs from its recording."""


@dataclass(frozen=True)
class DriverContext:
    seed: int | None = None  # of a virtual patient
    instant: bool = False  # a virtual patient answers at once
    trace: Trace | None = None
    transport: Transport | None = None  # in place of the one that the address names
