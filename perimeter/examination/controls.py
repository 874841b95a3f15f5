"""Carries the operator's wishes from any thread to the examination, which obeys between presentations."""

import threading
import time

from perimeter.examination.states import Command, Stage

PRACTICE_STIMULI = 20  # under a minute
_WAKE_S = 0.25  # Windows handles Ctrl-C only between waits


class Ended(Exception):  # noqa: N818 (an operator's choice, not an error)
    """The operator ended the examination."""


class Controls:
    def __init__(self, *, practice: bool, fovea: bool) -> None:
        self._changed = threading.Condition()
        self.practice_left = PRACTICE_STIMULI if practice else 0
        self.fovea = fovea
        self.paused = False
        self.ending: Stage | None = None

    def apply(self, command: Command) -> None:
        with self._changed:
            self.paused = command is Command.PAUSE
            match command:
                case Command.PRACTICE:
                    self.practice_left = PRACTICE_STIMULI
                case Command.FOVEA:
                    self.practice_left, self.fovea = 0, True
                case Command.SKIP if self.practice_left > 0:
                    self.practice_left = 0
                case Command.SKIP:
                    self.fovea = False
                case Command.STOP:
                    self.ending = Stage.STOPPED
                case Command.INTERRUPT:
                    self.ending = self.ending or Stage.INTERRUPTED
            self._changed.notify_all()

    def check(self) -> None:
        if self.ending:
            raise Ended

    def sleep_until(self, monotonic_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.ending, timeout=max(0, monotonic_s - time.monotonic()))
        self.check()

    def wait_while_paused(self) -> None:
        with self._changed:
            while self.paused and not self.ending:
                self._changed.wait(_WAKE_S)
        self.check()
