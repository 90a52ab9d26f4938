"""The bytes to and from an autopilot, by UDP, TCP or a serial line. Reading never waits."""

import re
import socket
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from xfly_core.errors import InputError, require

DEFAULT_BAUD = 921_600
FORMS = "udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/DEVICE:BAUD"
READ_SIZE = 65_536
MAX_PEERS = 8
MAX_DATAGRAMS = 1000  # in one read, so that a flood cannot stop the setpoints


@dataclass(frozen=True)
class Address:
    kind: str  # udpin, udpout, tcp or serial
    place: str  # a host, or a device
    number: int  # its port, or its baud rate

    @classmethod
    def parse(cls, text: str) -> "Address":
        if match := re.fullmatch(r"(udpin|udpout|tcp):([\w.-]+):([0-9]{1,5})", text):
            require(0 < int(match[3]) < 65_536, f"the port of the link {text!r} must be from 1 to 65535")
            return cls(match[1], match[2], int(match[3]))
        if match := re.fullmatch(r"(/.+?)(?:[:,]([1-9][0-9]{3,6}))?", text):
            return cls("serial", match[1], int(match[2] or DEFAULT_BAUD))
        raise InputError(f"the link must be {FORMS}, not {text!r}")


class Port(Protocol):
    """Each method may raise `OSError`."""

    def read(self, size: int, /) -> bytes: ...

    def write(self, data: bytes, /) -> object: ...

    def close(self) -> None: ...


class UdpPort:
    """`udpin` listens, and answers whoever has spoken. `udpout` speaks first, and hears only its peer."""

    def __init__(self, address: Address) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._peers: deque[tuple[str, int]] = deque(maxlen=MAX_PEERS)
        if address.kind == "udpin":
            self._socket.bind((address.place, address.number))
        else:
            self._socket.connect((address.place, address.number))
            self._peers.append(self._socket.getpeername())

    def read(self, size: int) -> bytes:
        datagrams = []
        with suppress(BlockingIOError, ConnectionRefusedError):
            for _ in range(MAX_DATAGRAMS):
                datagram, peer = self._socket.recvfrom(size)
                if peer not in self._peers:
                    self._peers.append(peer)
                datagrams.append(datagram)
        return b"".join(datagrams)

    def write(self, data: bytes) -> None:
        for peer in self._peers:
            with suppress(BlockingIOError, ConnectionRefusedError):
                self._socket.sendto(data, peer)

    def close(self) -> None:
        self._socket.close()


def open_port(address: Address) -> Port:
    import serial  # `ros2 launch` parses addresses under the system's Python, which may lack it

    if address.kind == "serial":
        return serial.Serial(address.place, address.number, timeout=0, write_timeout=0.05, exclusive=True)
    if address.kind == "tcp":
        return serial.serial_for_url(
            f"socket://{address.place}:{address.number}", timeout=0, write_timeout=0.05
        )
    return UdpPort(address)


class Connection:
    """A port that outlives a pulled cable or a restarted autopilot."""

    def __init__(self, text: str) -> None:
        self.name, self._address = text, Address.parse(text)
        self._port: Port | None
        try:
            self._port = open_port(self._address)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open the link {text}: {error}") from None

    def read(self) -> bytes:
        try:
            return self._port.read(READ_SIZE) if self._port else b""
        except OSError:
            self.close()
            return b""

    def write(self, data: bytes) -> None:
        if self._port:
            with suppress(OSError):  # the next read finds out whether the port is lost
                self._port.write(data)

    def reopen_if_lost(self) -> None:
        if self._port is None:
            with suppress(OSError):
                self._port = open_port(self._address)

    def close(self) -> None:
        if self._port:
            self._port.close()
            self._port = None
