"""Whole messages over a transport, with deadlines. All traffic is traced here."""

from collections.abc import Callable
from contextlib import suppress

from perimeter.device.interface import DeviceError
from perimeter.device.plugin import Transport
from perimeter.device.trace import Trace, TraceEvent, WireKind
from perimeter_drivers.wire.errors import LinkLostError, SilenceError
from perimeter_drivers.wire.framing import Framing

POLL_S = 0.05  # how soon a wait notices that the device is being closed


class Link:
    def __init__(self, transport: Transport, place: str, trace: Trace | None, pause: Callable[[float], None]) -> None:
        self.is_open = False
        self.now_s = transport.now_s
        self._transport, self._place, self._trace, self._pause = transport, place, trace, pause
        self._buffer = bytearray()

    def open(self, timeout_s: float, remedy: str) -> None:
        try:
            self._transport.open(timeout_s)
        except OSError as error:
            self._note("connect_failed", details=_reason(error))
            raise LinkLostError(f"Cannot reach the device at {self._place}: {_reason(error)}. {remedy}") from error
        self.is_open = True
        self._buffer.clear()
        self._note("connect")

    def close(self, kind: WireKind = "client_close", reason: str | None = None) -> None:
        if self.is_open:
            self.is_open = False
            self._note(kind, details=reason)
            with suppress(OSError):
                self._transport.close()

    def write(self, data: bytes) -> None:
        self._require_open()
        try:
            self._transport.send(data)
        except OSError as error:
            raise self._lost(error) from error
        self._note("send", data)

    def read(self, framing: Framing, deadline_s: float) -> bytes:
        while (size := self._first_size(framing)) is None:
            self._pause(0)
            if (left_s := deadline_s - self.now_s()) <= 0:
                what = "only part of a reply" if self._buffer else "no reply"
                raise SilenceError(f"The device at {self._place} sent {what} in time.")
            self._receive(min(left_s, POLL_S))
        frame = bytes(self._buffer[:size])
        del self._buffer[:size]
        return frame

    def has_unread(self) -> bool:
        with suppress(LinkLostError):  # the next request reports it
            if not self._buffer:
                self._receive(0)
        return bool(self._buffer)

    def discard_unread(self) -> None:
        self.has_unread()
        self._buffer.clear()

    def _first_size(self, framing: Framing) -> int | None:
        try:
            return framing(self._buffer)
        except ValueError as error:
            raise DeviceError(f"The device's reply cannot be read: {error}.") from error

    def _receive(self, timeout_s: float) -> None:
        self._require_open()
        try:
            data = self._transport.receive(timeout_s)
        except OSError as error:
            raise self._lost(error) from error
        if data:
            self._buffer += data
            self._note("reply", data)

    def _require_open(self) -> None:
        if not self.is_open:
            raise LinkLostError(f"The link to the device at {self._place} is closed.")

    def _lost(self, error: OSError) -> LinkLostError:
        self.close("server_close", _reason(error))
        return LinkLostError(f"The link to the device at {self._place} was lost: {_reason(error)}.")

    def _note(self, kind: WireKind, data: bytes = b"", details: str | None = None) -> None:
        if self._trace:
            self._trace(TraceEvent(kind, self.now_s(), data, details))


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).rstrip(".")
