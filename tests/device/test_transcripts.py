"""Each driver against the bytes of the real R OPI client, with replies whole and one byte at a time."""

from base64 import b64decode
from itertools import pairwise
from math import pi

import pytest
from pydantic.alias_generators import to_snake

from perimeter.core.errors import InputError
from perimeter.core.geometry import Eye
from perimeter.core.units import cd_m2_to_db, rescale_db
from perimeter.device.interface import DeviceError, FlickerStimulus, KineticStimulus, StaticStimulus
from perimeter.device.registry import build_device
from perimeter_drivers.imo import codec as imo_codec
from perimeter_drivers.kowa.driver import COLOURS as KOWA_COLOURS
from perimeter_drivers.octopus900.driver import BACKGROUNDS, PAIRS
from tests.device.support import HERE, Script, profile_for, transcript

NAMES = sorted(path.stem for path in (HERE / "transcripts").glob("*.json"))
PATIENT = {"command_s": 3600, "start_s": 3600, "presentation_s": 3600}
REAL_TIME_S = 100

# R OPI sends these and lets the device misread or reject them. We refuse them before anything is sent.
REFUSED_HERE = {
    "compass_static": {11},  # size V, which the Compass would show as III
    "imovifa_errors": {3, 4, 6, 7, 8, 9, 10, 11, 12},
}
FILLED_IN_HERE = {"imovifa_errors": {2}}  # a setup with no eye
# Our only extra request. It makes sure that no other reply is on its way after a failed presentation, and after a
# press that repeats the last reply to the byte, as the transcripts' constructed replies do.
MARKERS = {
    "imovifa": ('{"command":"query"}', transcript("imovifa_static")["steps"][2]["wire"][1]["text"]),
    "octopus900": ("OPI_GET_CONSTANT BG_100\n", "10000\n"),
    "compass": ("OPI-SET-TRACKING 1\n", "0\n"),
    "maia": ("OPI-SET-TRACKING 1\n", "0\n"),
}


def inverse(mapping):
    return {value: key for key, value in mapping.items()}


def profile_of(run):
    start, name = run["steps"][0]["args"], run["device"]
    overrides = {"timing": PATIENT}
    if name == "octopus900":
        overrides["scale_asb"] = start["zero_db_asb"]
        overrides["limits"] = {"x_deg": [-90, 90]}
        overrides["options"] = {
            "settings_folder": start["settings_dir"],
            "stimulus_beep": start["presentation_buzzer"],
            "press_beep": start["response_buzzer"],
            "gaze_folder": start["gaze_dir"],
            "big_wheel": start["big_wheel"],
            "snap_size": not start["big_wheel"],
        }
    elif name == "imovifa":
        name, overrides["options"] = "imo", {"redraw_after_s": 0, "ready_attempts": 1}
    elif name == "octopus600":
        overrides["options"] = {key: value for key, value in start.items() if key != "eye"}
    return profile_for(name, **overrides)


def scene_of(name, args):
    marker = args.get("fixation")
    if name == "octopus900":
        return {
            "background_cd_m2": inverse(BACKGROUNDS).get(args.get("background")),
            "colours": inverse(PAIRS).get(args.get("colors")),
            "marker": marker and marker.removeprefix("FIX_").lower(),
            "marker_percent": args.get("fixation_percent"),
        }
    if name == "kowa":
        return {"marker": ["centre"][marker], "background_cd_m2": [10, 100][args["background"]]}
    if name == "imovifa":
        return {"background_cd_m2" if key == "bgLum" else to_snake(key): value for key, value in args.items()}
    if name == "envision":
        return {key: value.upper() if key == "fixeye" else value for key, value in args.items()}
    scene = {"tracking": args.get("tracking")}
    if name == "compass" and marker:
        scene |= {"marker": ["spot", "square"][marker["type"]], "marker_x_deg": marker["x_deg"]}
        scene |= {"marker_y_deg": marker["y_deg"]} if marker["y_deg"] else {}
    if name == "maia":
        scene |= {"picture": args.get("open", False), "background_cd_m2": 1.27 if args.get("background") else None}
        if marker:
            scene |= {"marker": ["small-circle", "large-circle"][marker["type"]], "marker_power": marker["power"]}
            scene |= {"marker_x_deg": marker["x_deg"], "marker_y_deg": marker["y_deg"]}
    return scene


def stimulus_of(device, call, args):
    def level(own_db):
        return rescale_db(own_db, from_asb=device.scale_asb, to_asb=10000)

    colour = args.get("color", 0)
    colour = inverse(KOWA_COLOURS).get(colour) or colour.removeprefix("STIM_").lower()
    if call == "present_kinetic":
        path = tuple(zip(args["x_deg"], args["y_deg"], strict=True))
        return KineticStimulus(path, tuple(map(level, args["level_db"])), args["size_deg"], args["speed_deg_s"], colour)
    place, rest = (args["x_deg"], args["y_deg"]), (args.get("size_deg", 0.43), args["duration_ms"], args["window_ms"])
    if call == "present_temporal":
        return FlickerStimulus(*place, args["rate_hz"], *rest)
    return StaticStimulus(*place, level(args["level_db"]), *rest, colour)


def present_on_screen(device, name, args):
    if name == "envision":
        renamed = {"x": "cx", "y": "cy", "sx": "dx", "sy": "dy"}
        return device.present_ellipse(
            {"dy": args["sx"]} | {renamed.get(key, key): value for key, value in args.items()}
        )
    columns = {
        key if key.startswith("color") else to_snake(key): args[key] for key in args.keys() - {"stim.length", "w"}
    }
    if any(not isinstance(column, list) for column in columns.values()) or isinstance(args["w"], list):
        raise InputError("our interface takes one mapping for each part, so it cannot say this")
    parts = [{key: column[index] for key, column in columns.items()} for index in range(args["stim.length"])]
    return device.present_parts([part | {"eye": part["eye"].lower()} for part in parts], args["w"])


def perform(device, name, step):
    call, args = step["call"], step["args"]
    if call == "initialise":
        return device.initialise(Eye.parse(args.get("eye", "right")))
    if call == "setup":
        return device.setup(scene_of(name, args))
    if call in ("query", "close"):
        return getattr(device, call)()
    if call == "present":
        return present_on_screen(device, name, args)
    if "f310" in args:
        device.options = device.options.model_copy(update={"game_pad": True})
    upcoming = args.get("next") and (args["next"]["x_deg"], args["next"]["y_deg"])
    return device.present(stimulus_of(device, call, args), upcoming)


def compare(result, step):
    expected = step["returned"] or {}
    if "seen" in expected:
        assert result.seen == bool(expected["seen"])
        offset_ms = 30 if "eyexStart" in expected else 0
        assert result.response_ms == (expected["time"] + offset_ms if result.seen and expected["time"] else None)
        assert all(result.extras[key] == value for key, value in expected.items() if key.startswith(("time_", "loc_")))
        if "x" in expected:
            assert result.position_deg == ((expected["x"], expected["y"]) if result.seen else None)
        if expected.get("pupilX") is not None:
            assert (result.gaze.x, result.gaze.y) == (expected["pupilX"], expected["pupilY"])
        if "eyedStart" in expected:
            assert result.gaze.found == (expected["eyedStart"] > 0)
    if "fixations" in expected:
        assert [list(record.values()) for record in result["fixation_log"]] == expected["fixations"]
    if "prl" in expected and step["call"] == "initialise":
        assert (result["prl_deg"], result["onh_deg"]) == (expected["prl"], expected["onh"])
        assert result.get("fundus.jpg", b"") == b64decode(expected["image"])


def has_failed(step):
    return step["call"] != "close" and ("raised" in step or bool((step["returned"] or {}).get("err")))


def repeats_a_press(step, previous):
    return previous and (step.get("returned") or {}).get("seen") and step["wire"][-1:] == previous["wire"][-1:]


@pytest.mark.parametrize("piece_bytes", [None, 1])
@pytest.mark.parametrize("name", NAMES)
def test_requests_match_r_opi(name, piece_bytes):
    run, script = transcript(name), Script()
    kind, out_of_step, previous = run["device"], False, None
    device = build_device(profile_of(run), instant=True, transport=script)

    def expect(step, wire):
        if out_of_step and kind in MARKERS:
            script.says(*MARKERS[kind])
        script.play(wire, piece_bytes, REAL_TIME_S if step["call"].startswith("present") else 0)
        if repeats_a_press(step, previous):
            script.says(*MARKERS[kind])

    for index, step in enumerate(run["steps"]):
        if step.get("client_fault") or index in FILLED_IN_HERE.get(name, ()):
            continue
        wire = [
            event | {"text": event["text"].replace("LEFT", "left")} if "text" in event else event
            for event in step["wire"]
        ]
        if name == "octopus900_init_refused":
            wire = wire[:5]  # R OPI goes on to read the constants
        if index in REFUSED_HERE.get(name, ()) or (has_failed(step) and not wire):
            with pytest.raises(InputError):
                perform(device, kind, step)
            continue
        while step["call"] == "present_static" and len(wire) > 2:  # R OPI hides these failures
            expect(step, wire[:2])
            with pytest.raises(DeviceError, match="lost track"):
                perform(device, kind, step)
            wire, out_of_step = wire[2:], True
        if kind in ("envision", "octopus600") and out_of_step and step["call"] == "close":
            wire = [event for event in wire if event["event"] != "reply"]  # not waited for after a failure
        expect(step, wire)
        if has_failed(step):
            with pytest.raises(DeviceError):
                perform(device, kind, step)
        else:
            compare(perform(device, kind, step), step)
        out_of_step = has_failed(step) and step["call"].startswith("present")
        previous = step
        script.require_finished()


def test_levels_in_db_become_the_imo_transcripts_luminances():
    run, script = transcript("imovifa_static"), Script()
    device = build_device(profile_of(run), transport=script)
    script.play(run["steps"][0]["wire"] + run["steps"][1]["wire"])
    device.initialise(Eye.OD)
    device.setup()
    steps = [step for step in run["steps"] if step["args"].get("eye") == ["right"] and step["args"]["x"] != [90]]
    for previous, step in pairwise([None, *steps]):
        x, y, size_deg, cd_m2 = (step["args"][key][0] for key in ("x", "y", "sx", "lum"))
        script.play(step["wire"], after_s=REAL_TIME_S)
        if repeats_a_press(step, previous):
            script.says(*MARKERS["imovifa"])
        compare(device.present(StaticStimulus(x, y, round(cd_m2_to_db(cd_m2 - 10)), size_deg)), step)
    assert len(steps) == 6


def test_flicker_on_the_imo_is_the_transcripts_run_of_parts():
    run, script = transcript("imovifa_sequences"), Script()
    device = build_device(
        profile_for(
            "imo",
            timing=PATIENT,
            limits={"step_db": 0.01},
            scale_asb=9000 * pi,
            options={"redraw_after_s": 0},
        ),
        transport=script,
    )
    for step in run["steps"][:2]:
        script.play(step["wire"])
        perform(device, "imovifa", step)
    script.play(run["steps"][2]["wire"], after_s=REAL_TIME_S)
    assert device.present(FlickerStimulus(9, 9, 10, 0.43, duration_ms=200, level_db=cd_m2_to_db(90))).seen


def test_each_refusal_of_the_monitor_is_a_fault_in_its_own_words():
    steps = [step for step in transcript("imovifa_errors")["steps"] if has_failed(step) and step["wire"]]
    for step in steps:
        with pytest.raises(DeviceError) as refusal:
            imo_codec.parse_answer(step["wire"][-1]["text"].encode())
        assert step["returned"]["err"][:40] in str(refusal.value)
    assert len(steps) == 11
