import threading
import time

from perimeter.core.geometry import Eye
from perimeter.core.patterns import Pattern
from perimeter.core.units import GOLDMANN_DEG, Levels
from perimeter.device.interface import Capabilities, Response
from perimeter.device.profile import load_profile
from perimeter.examination.order import Order

FOUR_POINTS = Pattern("custom four", ((-9, 9), (9, 9), (-9, -9), (9, -9)))


def order(device="sim-henson", *, address=None, overrides=None, **changes):
    profile = load_profile(device, address=address, overrides=overrides)
    return Order(**{"patient": "P1", "eye": Eye.OD, "age_years": 60, "seed": 1, "profile": profile} | changes)


class ScriptedDevice:
    """Sees whatever is 28 dB or brighter, unless `script` gives a reply or an error for that presentation."""

    def __init__(self, script=lambda number, stimulus: None, *, simulated=False, blank_db=60):
        self.script, self.simulated, self.blank_db = script, simulated, blank_db
        self.stimuli, self.hints, self.calls = [], [], []

    def initialise(self, eye):
        self.calls.append(eye)
        return {}

    def setup(self, scene=None):
        pass

    def query(self):
        reach = (-30, 30)
        size_deg = GOLDMANN_DEG["III"]
        return Capabilities(
            Levels(), self.blank_db, reach, reach, (0, 2680), 1e4, 10, size_deg, 200, self.simulated, True
        )

    def present(self, stimulus, upcoming=None):
        self.stimuli.append(stimulus)
        self.hints.append(upcoming)
        reply = self.script(len(self.stimuli), stimulus)
        if isinstance(reply, Exception):
            raise reply
        seen = stimulus.level_db <= 28 and (abs(stimulus.x_deg), stimulus.y_deg) != (15, -1.5)
        return reply if isinstance(reply, Response) else Response(seen, 400 if seen else None)

    def close(self):
        self.calls.append("close")
        return {}


def in_background(examination):
    thread = threading.Thread(target=examination.run, daemon=True)
    thread.start()
    return thread


def wait_until(condition, limit_s=120):
    deadline_s = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.005)
