"""What the running daemon says of itself, each second.

It is a file of fixed size that is overwritten in place, so it can still be written when the disk is full. The daemon
holds a lock on it for as long as it lives.
"""

import os
import struct
import time
import zlib
from pathlib import Path

import msgspec

from agent.store import private_files

HEARTBEAT_FILE = "heartbeat"
_FILE_BYTES = 64 << 10
_MAX_PROBLEMS = 20
_MAX_PROBLEM_CHARACTERS = 500
# The length and checksum of the JSON that follows, by which a reader knows a half-written one.
_HEADER = struct.Struct("<II")


class Heartbeat(msgspec.Struct, kw_only=True):
    """The daemon's condition at `time`."""

    time: float
    stopped_cleanly: bool = False
    # Why the state cannot be used, if it cannot.
    storage_problem: str = ""
    problems: list[str] = []
    events_per_second: float = 0.0
    folder_lag_bytes: int = 0
    broker_lag_bytes: int = 0
    broker_connected: bool = False
    processes: int = 0
    models: dict[str, str] = {}


class HeartbeatWriter:
    """The daemon's end."""

    def __init__(self, folder: Path) -> None:
        self._descriptor = private_files.lock(folder / HEARTBEAT_FILE, "daemon")
        os.posix_fallocate(self._descriptor, 0, _FILE_BYTES)
        self.write(Heartbeat(time=time.time()))

    def write(self, heartbeat: Heartbeat) -> None:
        """Replace the last heartbeat."""
        problems = [problem[:_MAX_PROBLEM_CHARACTERS] for problem in heartbeat.problems[:_MAX_PROBLEMS]]
        if len(heartbeat.problems) > _MAX_PROBLEMS:
            problems.append(f"and {len(heartbeat.problems) - _MAX_PROBLEMS:,} more problems")
        body = msgspec.json.encode(msgspec.structs.replace(heartbeat, problems=problems))
        os.pwrite(self._descriptor, _HEADER.pack(len(body), zlib.crc32(body)) + body, 0)

    def close(self) -> None:
        """Give up the lock."""
        os.close(self._descriptor)


def daemon_is_alive(folder: Path) -> bool:
    """Whether a daemon's process exists, frozen or not."""
    return private_files.is_locked(folder / HEARTBEAT_FILE)


def last_heartbeat(folder: Path) -> Heartbeat | None:
    """None if no daemon has written one."""
    for _ in range(3):
        try:
            data = (folder / HEARTBEAT_FILE).read_bytes().ljust(_HEADER.size, b"\0")
        except FileNotFoundError:
            return None
        length, checksum = _HEADER.unpack_from(data)
        body = data[_HEADER.size : _HEADER.size + length]
        if body and zlib.crc32(body) == checksum:
            return msgspec.json.decode(body, type=Heartbeat)
        time.sleep(0.01)
    return None
