"""Stray replies at each awkward moment, on a scripted Octopus with a clock of its own."""

import pytest

from perimeter.core.geometry import Eye
from perimeter.device.interface import DeviceError, StaticStimulus
from tests.device.support import scripted, transcript

SPOT = StaticStimulus(9, 9, 25)
REQUEST = "OPI_PRESENT_STATIC 90 90 250 3 200 1500 18 90 90\n"
MARKER = ("OPI_GET_CONSTANT BG_100\n", "10000\n")
SEEN, MISSED = "0|||1|||400\n", "0|||0|||0\n"


def octopus_after(count, reply, after_s):
    device, script = scripted("octopus900", "octopus900_static_right")
    for index in range(count):
        script.says(REQUEST, reply if index == count - 1 else f"0|||1|||{300 + index}\n", after_s)
        device.present(SPOT)
    return device, script


@pytest.mark.parametrize("after_s", [0, 0.45], ids=["instant", "real time"])
def test_a_copy_that_arrives_just_after_the_next_request_is_not_its_answer(after_s):
    device, script = octopus_after(4, SEEN, after_s)
    script.says(REQUEST, SEEN, 0.01).says(MARKER[0], MISSED + MARKER[1], 1.5)
    assert not device.present(SPOT).seen
    script.require_finished()


def test_a_copy_of_a_press_is_caught_even_at_a_believable_moment():
    device, script = octopus_after(4, SEEN, 0.45)
    script.says(REQUEST, SEEN, 0.5).says(MARKER[0], MISSED + MARKER[1], 1)
    assert not device.present(SPOT).seen


def test_a_dead_device_is_not_given_the_long_wait_for_start_up_again():
    device, script = octopus_after(0, None, 0)
    script.then("send", MARKER[0]).then("client_close", after_s=10)
    script.play(transcript("octopus900_static_right")["steps"][0]["wire"][:4])
    with pytest.raises(DeviceError, match="no reply in time"):
        device.initialise(Eye.OD)
    assert script.now_s() == pytest.approx(20)


def test_an_instant_device_may_give_the_same_reply_twice():
    device, script = octopus_after(1, SEEN, 0)
    script.says(REQUEST, SEEN).says(*MARKER)
    assert device.present(SPOT).seen


def test_a_real_time_device_is_sent_no_marker_for_a_timely_repeat():
    device, script = octopus_after(1, MISSED, 1.5)
    script.says(REQUEST, MISSED, 1.5)
    assert not device.present(SPOT).seen


def test_a_copy_is_no_answer_even_if_the_real_one_never_comes():
    device, script = octopus_after(4, MISSED, 1.5)
    script.says(REQUEST, MISSED, 0.01).says(*MARKER)
    with pytest.raises(DeviceError, match="another stimulus"):
        device.present(SPOT)


def test_a_true_reply_that_was_taken_for_a_copy_counts_the_second_time():
    device, script = octopus_after(4, MISSED, 1.5)
    script.says(REQUEST, MISSED, 0.01).says(*MARKER)
    with pytest.raises(DeviceError, match="another stimulus"):
        device.present(SPOT)
    script.says(*MARKER).says(REQUEST, MISSED, 0.01).says(*MARKER)
    assert not device.present(SPOT).seen


def test_an_unsolicited_reply_that_comes_too_soon_is_a_fault():
    device, script = octopus_after(1, SEEN, 0.45)
    script.says(REQUEST, MISSED, 0.01).says(MARKER[0], "0|||1|||512\n" + MARKER[1], 0.6)
    with pytest.raises(DeviceError, match="another stimulus"):
        device.present(SPOT)


def test_a_reply_that_arrives_between_stimuli_is_thrown_away():
    device, script = octopus_after(1, SEEN, 0.45)
    script.then("reply", "0|||1|||77").says(MARKER[0], "7\n" + MARKER[1]).says(REQUEST, MISSED, 1.5)
    assert not device.present(SPOT).seen


def test_a_late_reply_is_drained_even_if_the_caller_just_presents_again():
    device, script = octopus_after(1, MISSED, 1.5)
    script.then("send", REQUEST)
    with pytest.raises(DeviceError, match="no reply in time"):
        device.present(SPOT)
    script.says(MARKER[0], SEEN + MARKER[1], 7).says(REQUEST, MISSED, 1.5)
    assert not device.present(SPOT).seen


@pytest.mark.parametrize(
    "reply",
    ["", "\n", "0\n", "0|||\n", "0|||0\n", "0|||0|||\n", "0|||3|||0\n", "0|||NA|||0\n", "1|||0|||0\n", "0|||0|||0"],
)
def test_no_broken_reply_is_not_seen(reply):
    device, script = octopus_after(0, None, 0)
    script.says(REQUEST, reply, 1.5)
    with pytest.raises(DeviceError):
        device.present(SPOT)


def test_an_endless_line_is_refused_at_the_limit():
    device, script = octopus_after(0, None, 0)
    script.says(REQUEST, "0" * 2**20)
    with pytest.raises(DeviceError, match="limit of 1 MB"):
        device.present(SPOT)
