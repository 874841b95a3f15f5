import json
from contextlib import closing, contextmanager
from pathlib import Path

from perimeter.core.geometry import Eye
from perimeter.device.interface import StaticStimulus
from perimeter.device.profile import load_profile
from perimeter.device.registry import build_device, build_emulator
from perimeter.device.replay import ScriptedTransport
from perimeter.device.trace import TraceEvent

HERE = Path(__file__).parent
WIRED = ["octopus900", "octopus900-4000", "imo", "compass", "maia", "kowa", "envision", "octopus600"]
STATED_SCALES = {"maia": 1000, "envision": 10000, "display": 10000, "phonehmd": 10000, "picovr": 10000}
IMPATIENT = {"presentation_s": 0.25, "command_s": 2, "start_s": 2}


def profile_for(name, address=None, **overrides):
    scale = {"scale_asb": STATED_SCALES[name]} if name in STATED_SCALES else {}
    return load_profile(name, address=address, overrides=scale | overrides)


def ready(device, eye=Eye.OD):
    device.initialise(eye)
    device.setup()
    return device.query()


def spot(device, x=9, y=9, db=25, **changes):
    standard = device.profile.stimulus
    return StaticStimulus(x, y, db, **{"size_deg": standard.size_deg, "duration_ms": standard.duration_ms} | changes)


@contextmanager
def emulated(name, eye=Eye.OD, settings=None, trace=None, **overrides):
    """A ready device, and the emulator at its other end."""
    with build_emulator(name, eye=eye, seed=1, settings=settings) as emulator:
        profile = profile_for(name, emulator.address, **overrides)
        with closing(build_device(profile, trace=trace)) as device:
            ready(device, eye)
            yield device, emulator


def transcript(name):
    return json.loads((HERE / "transcripts" / f"{name}.json").read_text("utf-8"))


def same_request(sent, recorded):
    return json.loads(sent) == json.loads(recorded) if recorded.startswith(b"{") else sent == recorded


class Script(ScriptedTransport):
    """A device that says exactly what a test tells it to, on a clock of its own."""

    def __init__(self):
        super().__init__(same_request)
        self._end_s = 0

    def then(self, kind, data=b"", after_s=0):
        self._end_s += after_s
        self.expect([TraceEvent(kind, self._end_s, data.encode() if isinstance(data, str) else data)])
        return self

    def says(self, request, reply, after_s=0):
        return self.then("send", request).then("reply", reply, after_s)

    def play(self, wire, piece_bytes=None, after_s=0):
        """Events as the transcripts write them."""
        for event in wire:
            data = TraceEvent.from_json(event | {"at_s": 0}).data
            if event["event"] != "reply":
                self.then(event["event"], data)
                continue
            size = piece_bytes or len(data)
            for start in range(0, len(data), size):
                self.then("reply", data[start : start + size], 0 if start else after_s)
        return self


def scripted(name, opening, eye=Eye.OD, **overrides):
    """A device that has been initialised as in a transcript, and its script."""
    script = Script().play(transcript(opening)["steps"][0]["wire"])
    device = build_device(profile_for(name, **overrides), instant=True, transport=script)
    device.initialise(eye)
    return device, script
