"""Damaged replies give a `DeviceError` or a well-formed result, and nothing else."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perimeter.core.errors import PerimeterError
from perimeter.device.registry import build_device
from perimeter.device.replay import ReplayError, ScriptedTransport
from perimeter.device.trace import as_json_values
from perimeter_drivers.wire import text
from tests.device.support import WIRED, emulated, ready, spot

SPLICES = st.binary(max_size=6) | st.sampled_from(
    [
        b"\n",
        b" ",
        b"|||",
        b"-",
        b"null",
        b"NaN",
        b"1e999",
        b"9" * 400,
        b'""',
        b"[]",
        b"{}",
        b"[" * 3000,
        b"\x7f\xff\xff\xff",
        "²".encode(),
    ]
)


@cache
def recording(name):
    events = []
    with emulated(name, trace=events.append) as (device, _):
        device.present(spot(device))
    return device.profile, [event for event in events if event.details is None and event.kind != "returned"]


@pytest.mark.parametrize("name", WIRED)
@settings(max_examples=120)
@given(which=st.integers(0, 4), where=st.floats(0, 1), cut=st.integers(0, 5), splice=SPLICES)
def test_a_damaged_reply_never_escapes_as_another_error(name, which, where, cut, splice):
    profile, events = recording(name)
    replies = [index for index, event in enumerate(events) if event.kind == "reply"]
    index = replies[-which % len(replies)]
    start = int(where * min(len(data := events[index].data), 700))
    damaged = replace(events[index], data=data[:start] + splice + data[start + cut :])
    transport = ScriptedTransport(lambda *_: True)
    transport.expect([*events[:index], damaged, *events[index + 1 :]])
    device, results = build_device(profile, instant=True, transport=transport), []
    with suppress(PerimeterError, ReplayError):
        results.append(ready(device))
        results.append(device.present(spot(device)))
        results.append(device.close())
    assert not {'"NaN"', '"Infinity"', '"-Infinity"'} & set(
        json.dumps(as_json_values(results), separators=" " * 2).split()
    )


@given(st.floats(-1e6, 1e6).map(lambda value: round(value, 6)))
def test_numbers_are_spelt_plainly_and_read_back(value):
    spelt = text.spell(value)
    assert text.number(spelt) == value
    assert "e" not in spelt.lower() and not spelt.endswith(".0") and spelt != "-0"
