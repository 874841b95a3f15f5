"""What the drivers of the two fundus perimeters share."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from perimeter.core.settings import Settings
from perimeter.core.units import GOLDMANN_DEG
from perimeter.device.interface import StaticStimulus
from perimeter_drivers.base import SceneT
from perimeter_drivers.compass import codec
from perimeter_drivers.wire.conversation import Marker
from perimeter_drivers.wire.driver import EMULATOR_MARK, FAREWELL_GRACE_S, WiredDriver


class FundusPerimeter(WiredDriver[Settings, SceneT]):
    Options = Settings
    dialect: codec.Dialect
    reports_eye = False
    closes_each_test = True
    markers_before_redialling = 2  # a new link costs the fixation log, and the eye may only be lost for a while
    _tracking: bool | None = None

    def marker(self) -> Marker:
        tracking = self.profile.scene.get("tracking", False) if self._tracking is None else self._tracking
        return Marker(codec.tracking_request(bool(tracking)), codec.is_acknowledgement)

    def farewell(self) -> Mapping[str, Any]:
        if not self.conversation.in_step:
            self.conversation.resynchronise(min(FAREWELL_GRACE_S, self.profile.timing.command_s))
        return {"fixation_log": self.conversation.ask(codec.CLOSE, self.dialect.parse_log, framing=self.dialect.block)}

    def set(self, what: str, request: bytes) -> None:
        reply = self.conversation.ask(request, partial(codec.parse_acknowledgement, what=what))
        self.simulated |= EMULATOR_MARK in reply

    def set_tracking(self, tracking: bool | None) -> None:
        if tracking is not None:
            self.set("tracking", codec.tracking_request(tracking))
            self._tracking = tracking
            self.conversation.marker = self.marker()

    def require_size_three(self, stimulus: StaticStimulus) -> None:
        """The instrument would show size III whatever we asked for."""
        self.choose_size(stimulus.size_deg, {GOLDMANN_DEG["III"]: 3})
