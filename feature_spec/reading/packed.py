"""Events that must wait, in a twentieth of the memory."""

from typing import TypeVar

import msgspec

from feature_spec.compression import zstd

Value = TypeVar("Value")


def pack(value: object) -> bytes:
    """Some events or a report, compressed."""
    return zstd.compress(msgspec.msgpack.encode(value), level=1)


def unpack(packed: bytes, kind: type[Value]) -> Value:
    """Undo `pack`."""
    return msgspec.msgpack.decode(zstd.decompress(packed), type=kind)
