"""The examination's hold on its device: the one place where a left eye is mirrored, and where faults are counted."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from perimeter.core.geometry import Eye, Point
from perimeter.device.interface import Capabilities, Device, DeviceError, Response, StaticStimulus
from perimeter.examination.catch_trials import Step
from perimeter.examination.controls import Controls

MAX_ATTEMPTS = 5  # at one stimulus
RETRY_PAUSE_S = 0.25  # none before the first repeat, then this much longer each time
_PATIENCE_AFTER_STOP_S = 4.0  # longer than any response window


class Link:
    def __init__(self, device: Device, eye: Eye, controls: Controls, report: Callable[[str], None]) -> None:
        self._device, self._eye, self._controls, self._report = device, eye, controls, report
        self._capabilities: Capabilities | None = None
        self.is_sound = self._waiting = False
        self._faults_in_a_row = 0
        self.handovers: list[tuple[str, Mapping[str, Any]]] = []  # what the device gave, and on which occasion

    def connect(self) -> Capabilities:
        """Return at once if the link is sound, else mend it."""
        while not (self.is_sound and self._capabilities):
            self.try_to_connect()
        return self._capabilities

    def try_to_connect(self) -> None:
        with self._attempt():
            opening = self._device.initialise(self._eye)
            if ("opening", opening) not in self.handovers:
                self.handovers.append(("opening", opening))
            self._device.setup()
            found = self._device.query()
            known = self._capabilities or found
            if (found.simulated, found.levels) != (known.simulated, known.levels):
                raise DeviceError("A different device answered after reconnecting.", retryable=False)
            self._capabilities, self.is_sound = found, True

    def present(self, step: Step, window_ms: int, upcoming: Point | None) -> Response | None:
        """None after a fault, which is no answer: the same stimulus must go out again."""
        device, mirror = self.connect(), self._eye.mirror
        stimulus = StaticStimulus(
            mirror(step.x), step.y, step.db, device.size_deg, device.duration_ms, window_ms, device.colour
        )
        hint = (mirror(upcoming[0]), upcoming[1]) if upcoming else None
        with self._attempt():
            response = self._device.present(stimulus, hint)
            self._faults_in_a_row = 0
            return response
        return None

    def hurry(self) -> None:
        """The operator has ended the test. Cut the link if the device is still waiting, say for a lost eye."""
        timer = threading.Timer(_PATIENCE_AFTER_STOP_S, lambda: self._close() if self._waiting else None)
        timer.daemon = True
        timer.start()

    def release(self, *, keep_connection: bool) -> None:
        if not (keep_connection and self._capabilities) or self._capabilities.closes_each_test:
            self._close()

    def _close(self) -> None:
        try:
            self.handovers.append(("closing", self._device.close()))
        except DeviceError as error:  # the answers are safe already
            self.handovers.append(("closing", {"error": str(error)}))

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Swallow a fault while attempts remain."""
        self._controls.check()
        self._waiting = True
        try:
            yield
        except DeviceError as fault:
            self.is_sound = self._waiting = False
            self._controls.check()
            self._faults_in_a_row += 1
            if self._faults_in_a_row >= MAX_ATTEMPTS or not fault.retryable:
                raise
            self._report(f"{fault} Trying again ({self._faults_in_a_row + 1} of {MAX_ATTEMPTS}).")
            self._controls.sleep_until(time.monotonic() + RETRY_PAUSE_S * (self._faults_in_a_row - 1))
        finally:
            self._waiting = False
