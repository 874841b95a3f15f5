"""A Kowa AP-7000."""

from perimeter.core.geometry import Point
from perimeter.device.interface import KineticStimulus
from perimeter_drivers.emulation.base import PIXELS_PER_DEG, WireEmulator, apostilbs, text_line, within
from perimeter_drivers.wire.driver import EMULATOR_MARK


class KowaEmulator(WireEmulator):
    def connected(self) -> None:
        self._in_opi_mode = False

    def failure(self, reason: str) -> bytes:
        return b"NG\r\n"

    def reply_to(self, request: bytes) -> bytes:
        command = request.decode("ascii").split()
        self._in_opi_mode |= command == ["OPI-SET-MODE"]
        if not (self._in_opi_mode and request.endswith(b"\r\n")):
            raise ValueError("lines end in CR LF, and the first sets the mode")
        return text_line("OK", *self._obey(command), ending="\r\n")

    def _obey(self, command: list[str]) -> tuple[object, ...]:
        match command:
            case ["OPI-SET-MODE"] | ["OPI-SET-FIXATION", "0" | "1" | "2" | "3"] | ["OPI-SET-BACKGROUND", "0" | "1"]:
                return ()
            case ["OPI-GET-PUPILPOS"]:
                return (*_camera((0, 0)), EMULATOR_MARK)
            case ["OPI-PRESENT-STATIC", x, y, level, size, colour, duration, window]:
                added_asb = apostilbs(_level_db(level, size, colour), 10000)
                answer = self.flash(*_place(x, y), added_asb, within(window, within(duration, 100, 1200), 5000))
                return int(answer.seen), answer.response_ms or 0, *_camera(answer.gaze_deg)
            case ["OPI-PRESENT-KINETIC", x1, y1, x2, y2, level, size, colour, speed]:
                path, level_db = (_place(x1, y1), _place(x2, y2)), _level_db(level, size, colour)
                answer, place = self.move(KineticStimulus(path, (level_db,), (float(size),), (within(speed, 3, 5),)))
                return int(answer.seen), round(place[0], 1), round(place[1], 1)
            case ["OPI-CLOSE"]:
                self.hang_up_after_reply()
                return ()
        raise ValueError("unknown command")


def _place(x: str, y: str) -> Point:
    return within(x, -80, 80), within(y, -70, 65)


def _level_db(level: str, size: str, colour: str) -> float:
    within(int(size), 1, 5)
    within(int(colour), 0, 3)
    return within(level, 0, 50)


def _camera(gaze_deg: Point) -> tuple[int, int, int, int]:
    return 160 + round(PIXELS_PER_DEG * gaze_deg[0]), 120 - round(PIXELS_PER_DEG * gaze_deg[1]), 160, 120
