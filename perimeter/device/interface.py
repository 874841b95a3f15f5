"""A perimeter has OPI's five operations.

Positions here are degrees as the patient sees them (+x to the right for either eye), and levels are dB with
0 dB = 10000 asb. A driver converts to its device's scale and never mirrors.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Protocol

from perimeter.core.errors import InputError, PerimeterError
from perimeter.core.geometry import Eye, Point
from perimeter.core.units import GOLDMANN_DEG, Levels


class DeviceError(PerimeterError):
    """The device was silent, late, garbled or said that it failed. The patient's answer is unknown."""

    def __init__(self, message: str, *, retryable: bool = True) -> None:
        super().__init__(message)
        self.retryable = retryable  # False where only the operator can mend it


class UnshowableError(InputError):
    """The device cannot show this stimulus or scene, so nothing was sent."""


class _Timed:
    duration_ms: int
    window_ms: int  # from onset

    @property
    def times_ms(self) -> tuple[int, int]:
        return round(self.duration_ms), round(self.window_ms)

    @property
    def lasts_ms(self) -> float:
        """If nobody presses."""
        return max(self.duration_ms, self.window_ms)


@dataclass(frozen=True)
class StaticStimulus(_Timed):
    x_deg: float
    y_deg: float
    level_db: float
    size_deg: float = GOLDMANN_DEG["III"]
    duration_ms: int = 200
    window_ms: int = 1500
    colour: str = "white"


@dataclass(frozen=True)
class FlickerStimulus(_Timed):
    x_deg: float
    y_deg: float
    rate_hz: float
    size_deg: float = GOLDMANN_DEG["III"]
    duration_ms: int = 1000
    window_ms: int = 1500
    level_db: float | None = None  # of the lit phase; None where the device fixes it


@dataclass(frozen=True)
class KineticStimulus:
    """A spot that travels along `path_deg`, with one level, size and speed for each leg."""

    path_deg: tuple[Point, ...]
    levels_db: tuple[float, ...]
    sizes_deg: tuple[float, ...]
    speeds_deg_s: tuple[float, ...]
    colour: str = "white"

    def __post_init__(self) -> None:
        legs = len(self.path_deg) - 1
        if legs < 1 or {len(self.levels_db), len(self.sizes_deg), len(self.speeds_deg_s)} != {legs}:
            raise UnshowableError("A path needs two or more points, and one level, size and speed for each leg.")
        if not all(0 < speed < math.inf for speed in self.speeds_deg_s):
            raise UnshowableError("Each speed of a kinetic stimulus must be above 0.")

    @property
    def leg_times_s(self) -> list[float]:
        legs = zip(pairwise(self.path_deg), self.speeds_deg_s, strict=True)
        return [math.dist(start, end) / speed for (start, end), speed in legs]

    @property
    def lasts_ms(self) -> float:
        return 1000 * sum(self.leg_times_s)

    def position_at(self, time_s: float) -> tuple[int, Point]:
        """The leg that the spot is on, and where it is."""
        for leg, leg_s in enumerate(self.leg_times_s):
            if time_s < leg_s:
                (x0, y0), (x1, y1) = self.path_deg[leg : leg + 2]
                return leg, (x0 + (x1 - x0) * time_s / leg_s, y0 + (y1 - y0) * time_s / leg_s)
            time_s -= leg_s
        return len(self.levels_db) - 1, self.path_deg[-1]


Stimulus = StaticStimulus | FlickerStimulus | KineticStimulus


@dataclass(frozen=True)
class Gaze:
    """Each value is None where the device does not give it in these units."""

    found: bool = True  # False for a blink or a lost pupil
    x: float | None = None
    y: float | None = None
    unit: str = "deg"  # of x and y; "px" for a camera's pixels, "device" where the maker does not say
    pupil_mm: float | None = None


@dataclass(frozen=True)
class Response:
    seen: bool
    response_ms: float | None = None  # from onset; None when not seen or not timed
    shown_db: float | None = None  # the level after the device's own rounding
    gaze: Gaze | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)  # the device's further reply fields, as JSON values
    position_deg: Point | None = None  # where a kinetic stimulus was at the press


@dataclass(frozen=True)
class Capabilities:
    """What the connected device can do, from its profile and its own replies."""

    levels: Levels
    blank_db: float | None  # an invisible level for false-positive trials, if the device has one
    x_range_deg: tuple[float, float]
    y_range_deg: tuple[float, float]
    window_range_ms: tuple[int, int]
    scale_asb: float  # the device's own 0 dB
    background_cd_m2: float
    size_deg: float  # of the profile's standard stimulus
    duration_ms: int
    simulated: bool  # a virtual patient answers, in process or behind an emulator
    reports_eye: bool  # False where no command names the eye, so that the operator must confirm it
    extras: Mapping[str, Any] = field(default_factory=dict)
    colour: str = "white"
    closes_each_test: bool = False  # `close` hands over one test's fixation log, so call it after every test
    single_connection: bool = False  # once closed, the device's server has to be restarted

    def reaches(self, x_deg: float, y_deg: float) -> bool:
        (left, right), (bottom, top) = self.x_range_deg, self.y_range_deg
        return left <= x_deg <= right and bottom <= y_deg <= top


class Device(Protocol):
    def initialise(self, eye: Eye) -> Mapping[str, Any]:
        """Get ready to test this eye. Called again after a fault or for the other eye, it mends or keeps the link."""

    def query(self) -> Capabilities:
        """Ask after `setup`: the levels depend on the background, and some devices say who they are only then."""

    def setup(self, scene: Mapping[str, Any] | None = None) -> None:
        """Show the profile's background and fixation marker, or else just the given keys of a `[scene]` table."""

    def present(self, stimulus: Stimulus, upcoming: Point | None = None) -> Response:
        """Raise `DeviceError` rather than return an answer that may not belong to this stimulus."""

    def close(self) -> Mapping[str, Any]:
        """Safe in any state. Returns what the device hands over at the end, such as a fixation log."""
