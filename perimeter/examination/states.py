"""An examination's life, and what the operator may do at each point of it."""

from enum import StrEnum


class Stage(StrEnum):
    CONNECTING = "connecting"
    PRACTICE = "practice"
    FOVEA = "fovea"
    TESTING = "testing"
    PAUSED = "paused"
    COMPLETE = "complete"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    NOT_STARTED = "not-started"  # it ended before there was a test to store


class Command(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    PRACTICE = "practice"
    FOVEA = "fovea"
    SKIP = "skip"  # end the practice or the foveal threshold, and go on
    STOP = "stop"
    INTERRUPT = "interrupt"  # the program is closing; the test is to be resumed


_ENDINGS = {Command.STOP, Command.INTERRUPT}
ALLOWED: dict[Stage, set[Command]] = {
    Stage.CONNECTING: {Command.PAUSE, *_ENDINGS},
    Stage.PRACTICE: {Command.PAUSE, Command.SKIP, *_ENDINGS},
    Stage.FOVEA: {Command.PAUSE, Command.SKIP, *_ENDINGS},
    Stage.TESTING: {Command.PAUSE, Command.PRACTICE, Command.FOVEA, *_ENDINGS},
    Stage.PAUSED: {Command.RESUME, Command.PRACTICE, Command.FOVEA, *_ENDINGS},
    Stage.COMPLETE: set(),
    Stage.STOPPED: set(),
    Stage.INTERRUPTED: set(),
    Stage.NOT_STARTED: set(),
}
