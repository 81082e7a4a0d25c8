"""sd_notify: one datagram to the socket that systemd names."""

import os
import socket
from contextlib import suppress


def notify(*assignments: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.setblocking(False)
            sender.sendto("\n".join(assignments).encode(), "\0" + address[1:] if address[0] == "@" else address)
