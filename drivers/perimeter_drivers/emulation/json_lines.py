"""An emulator that exchanges one JSON object a line."""

import json
from abc import abstractmethod
from typing import Any

from perimeter_drivers.emulation.base import WireEmulator


class JsonEmulator(WireEmulator):
    initialised = False

    @abstractmethod
    def obey(self, command: str, values: dict[str, Any]) -> dict[str, Any]:
        """The reply's keys beside `error`."""

    def connected(self) -> None:
        self.initialised = False

    def reply_to(self, request: bytes) -> bytes:
        values = json.loads(request)
        command = values["command"]
        if command == "initialize":
            self.initialised = "ip" in values and "port" in values
        if not self.initialised and command != "close":
            raise ValueError("Send initialize first, with an ip and a port.")
        if command == "close":
            self.hang_up_after_reply()
        return self.encoded({"error": False} | self.obey(command, values))

    def failure(self, reason: str) -> bytes:
        return self.encoded({"error": True, "msg": reason})

    def encoded(self, reply: dict[str, Any]) -> bytes:
        return json.dumps(reply, separators=(",", ":")).encode() + b"\n"
