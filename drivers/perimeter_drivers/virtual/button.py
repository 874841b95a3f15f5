"""The imo's serial response button, as a source of answers on an engineer's bench."""

import re
from collections.abc import Callable

from perimeter.device.interface import DeviceError
from perimeter.device.plugin import Transport

BAUD = 9600
FRAME_BYTES = 5
POLL_S = 0.05
BOUNCE_S = 0.05
_FRAME = re.compile(rb"\*(ONN|OFF)#")


class PressDecoder:
    """Counts only the change from up to down, so that a held button that repeats itself is one press."""

    def __init__(self) -> None:
        self.is_down = False
        self._unread = b""

    def presses_in(self, data: bytes) -> int:
        stream, presses = self._unread + data, 0
        for frame in _FRAME.findall(stream):
            presses += frame == b"ONN" and not self.is_down
            self.is_down = frame == b"ONN"
        self._unread = stream[1 - FRAME_BYTES :]
        return presses


class ResponseButton:
    def __init__(self, transport: Transport, pause: Callable[[float], None]) -> None:
        self._transport, self._pause = transport, pause
        self._decoder = PressDecoder()
        self._is_open = False

    def open(self) -> None:
        try:
            if not self._is_open:
                self._transport.open(POLL_S)
                self._is_open = True
        except OSError as error:
            raise DeviceError(f"Cannot open the response button: {error}.") from error

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._transport.close()

    def wait_for_press(self, window_ms: float) -> float | None:
        """The ms from now until a new press. Presses made before now answer nothing."""
        try:
            self._decoder.presses_in(self._transport.receive(0))
            onset_s = self._transport.now_s()
            while (left_s := onset_s + window_ms / 1000 - self._transport.now_s()) > 0:
                if self._decoder.presses_in(self._transport.receive(min(left_s, POLL_S))):
                    response_ms = 1000 * (self._transport.now_s() - onset_s)
                    self._pause(BOUNCE_S)
                    return response_ms
                self._pause(0)
        except OSError as error:
            self.close()
            raise DeviceError(f"The response button was lost: {error}.") from error
        return None
