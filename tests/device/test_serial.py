import os
import select
import socket
import threading
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

import perimeter
from perimeter.device.address import tcp_endpoint
from perimeter.device.interface import DeviceError, StaticStimulus
from perimeter.device.registry import build_emulator
from perimeter_drivers.virtual.button import PressDecoder

DOWN, UP = b"*ONN#", b"*OFF#"


@pytest.fixture
def terminal():
    """The far end of a pseudo-terminal, and the name of its near end."""
    far, near = pytest.importorskip("pty").openpty()
    yield far, os.ttyname(near)
    os.close(far)
    os.close(near)


@contextmanager
def bridge(far, address):
    def copy():
        while link not in (readable := select.select([far, link], [], [])[0]) or (data := link.recv(4096)):
            if link in readable:
                os.write(far, data)
            else:
                link.sendall(os.read(far, 4096))

    with socket.create_connection(tcp_endpoint(address)) as link:
        copier = threading.Thread(target=copy, daemon=True)
        copier.start()
        yield
        copier.join(5)


@pytest.mark.parametrize("name", ["octopus900", "imo", "compass"])
def test_drivers_work_through_a_serial_bridge(name, terminal):
    far, port = terminal
    with build_emulator(name, seed=1) as emulator, bridge(far, emulator.address):
        with perimeter.open_device(name, eye="OD", address=port) as device:
            answers = [device.present(StaticStimulus(3, -3, db)).seen for db in range(20, 45)]
        assert answers == [shown.seen for shown in emulator.record]
        assert set(answers) == {True, False}


def test_a_pyserial_url_is_an_address():
    with build_emulator("compass") as emulator:
        address = f"socket://{emulator.address}"
        with perimeter.open_device("compass", eye="OD", address=address) as device:
            assert device.query().simulated


@pytest.mark.parametrize("port", ["/no/such/port", "nonsense://"])
def test_a_missing_port_is_named(port):
    for name, where in [("imo", {"address": port}), ("sim-henson", {"overrides": {"options": {"button": port}}})]:
        with pytest.raises(DeviceError, match=port.strip(":/")), perimeter.open_device(name, eye="OD", **where):
            pass


def test_two_presses_or_a_held_button_give_one_answer(terminal):
    far, port = terminal

    def seen_with(during, window_ms):
        pressing = threading.Timer(0.1, os.write, (far, during))
        pressing.start()
        response = device.present(StaticStimulus(3, 3, 20, window_ms=window_ms))
        pressing.join()
        return response.seen

    with perimeter.open_device("sim-no", eye="OD", overrides={"options": {"button": port}}) as device:
        assert seen_with((DOWN + UP) * 2, 5000)
        assert not seen_with(b"", 200)
        assert seen_with(DOWN, 5000)
        assert not seen_with(DOWN * 3, 200)
        os.write(far, UP + DOWN + UP)  # between stimuli
        device.pause(0.05)
        assert not seen_with(b"", 200)
        assert seen_with(DOWN, 5000)


@given(st.lists(st.sampled_from([DOWN + UP, DOWN * 3 + UP, b"\0", b"*O", b"N#"])), st.integers(1, 7))
def test_presses_are_counted_through_noise_in_any_pieces(chunks, size):
    stream, decoder = b"".join(chunks), PressDecoder()
    presses = sum(decoder.presses_in(stream[start : start + size]) for start in range(0, len(stream), size))
    assert presses == sum(UP in chunk for chunk in chunks)
