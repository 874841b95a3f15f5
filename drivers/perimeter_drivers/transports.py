"""TCP and serial links, which only move bytes."""

import socket
import time
from contextlib import suppress

import serial

from perimeter.core.errors import InputError
from perimeter.device.address import Endpoint, tcp_endpoint
from perimeter.device.plugin import Transport
from perimeter.device.profile import Profile

CHUNK_BYTES = 65536
SEND_TIMEOUT_S = 5


class TcpTransport:
    _socket: socket.socket

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def open(self, timeout_s: float) -> None:
        self._socket = socket.create_connection(self._endpoint, timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data: bytes) -> None:
        self._socket.settimeout(SEND_TIMEOUT_S)
        self._socket.sendall(data)

    def receive(self, timeout_s: float) -> bytes:
        self._socket.settimeout(timeout_s)
        try:
            data = self._socket.recv(CHUNK_BYTES)
        except (TimeoutError, BlockingIOError):
            return b""
        if not data:
            raise ConnectionResetError("the device closed it")
        return data

    def close(self) -> None:
        self._socket.close()

    def now_s(self) -> float:
        return time.perf_counter()


class SerialTransport:
    """Eight data bits, no parity and one stop bit, on any port or URL that pyserial opens."""

    _port: serial.Serial

    def __init__(self, url: str, baud: int) -> None:
        self._url, self._baud = url, baud

    def open(self, timeout_s: float) -> None:
        try:
            self._port = serial.serial_for_url(self._url, self._baud)
        except ValueError as error:
            raise OSError(str(error)) from error

    def send(self, data: bytes) -> None:
        self._port.write(data)

    def receive(self, timeout_s: float) -> bytes:
        if self._port.timeout != timeout_s:  # each change configures the port afresh
            self._port.timeout = timeout_s
        data = self._port.read(1)
        with suppress(OSError):  # a link that closes after its last reply is noticed at the next read
            while data and len(data) < CHUNK_BYTES and (waiting := self._port.in_waiting):
                data += self._port.read(waiting)
        return data

    def close(self) -> None:
        self._port.close()

    def now_s(self) -> float:
        return time.perf_counter()


def transport_for(profile: Profile) -> Transport:
    if profile.address is None:
        raise InputError(f"The profile {profile.name} has no address. Give one as HOST:PORT.")
    endpoint = tcp_endpoint(profile.address)
    return TcpTransport(endpoint) if endpoint else SerialTransport(profile.address, profile.serial_baud)
