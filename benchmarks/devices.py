"""CPU time of one presentation through a driver and its emulator, against a bare exchange of lines on loopback."""

import socket
import threading
import time
from collections.abc import Callable

from perimeter.device.interface import StaticStimulus
from perimeter.device.registry import build_emulator, open_device

DEVICES = {
    **{name: {} for name in ("octopus900", "imo", "compass", "kowa", "octopus600")},
    "maia": {"scale_asb": 1000},
    "envision": {"scale_asb": 10000},
}
COUNTS = (300, 3000)


def client_us(action: Callable[[int], object], count: int) -> float:
    """The calling thread's own time, so the server's share is left out."""
    started_s = time.thread_time()
    for index in range(count):
        action(index)
    return 1e6 * (time.thread_time() - started_s) / count


def bare_us(count: int) -> float:
    def echo(server: socket.socket) -> None:
        with server.accept()[0] as peer:
            while data := peer.recv(4096):
                peer.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=echo, args=(server,), daemon=True).start()
        with socket.create_connection(server.getsockname()) as client:
            return client_us(lambda _: (client.sendall(b"90 90 250 3 200 1500\n"), client.recv(4096)), count)


def driver_us(name: str, count: int) -> float:
    with (
        build_emulator(name, seed=1) as emulator,
        open_device(name, eye="OD", address=emulator.address, overrides=DEVICES[name]) as device,
    ):
        able = device.query()
        stimuli = [StaticStimulus(9, -9, 15 + index, able.size_deg, able.duration_ms) for index in range(20)]
        return client_us(lambda index: device.present(stimuli[index % len(stimuli)]), count)


def main() -> None:
    for count in COUNTS:
        baseline_us = bare_us(count)
        print(f"{count} presentations; a bare exchange takes {baseline_us:.0f} µs")
        for name in DEVICES:
            taken_us = driver_us(name, count)
            shares = f"{taken_us / baseline_us:5.1f} × bare {taken_us / 300_000:7.2%} of a 300 ms gap"
            print(f"  {name:<12}{taken_us:5.0f} µs {shares}")


if __name__ == "__main__":
    main()
