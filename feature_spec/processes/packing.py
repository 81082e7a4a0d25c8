"""Most live processes do nothing for hours. Packed into bytes, one that has worked takes a quarter of the memory."""

from typing import final

import msgspec

from feature_spec.event import Sensor
from feature_spec.process import Identity, Logon, Process

_encode = msgspec.msgpack.Encoder().encode_into
_decode = msgspec.msgpack.Decoder(Process).decode
_NOBODY = Identity("")


@final
class Packed(msgspec.Struct, frozen=True, gc=False):
    """A process that must be unpacked before it changes. What decides when it is forgotten can be read as it is."""

    who: Identity
    tree: str
    ancestors: tuple[Identity, ...]
    exited: bool
    last_time: float
    last_sensor: Sensor
    seen: int
    notable: bool
    logon: Logon | None
    is_unpaired: bool
    rest: bytes

    def unpacked(self) -> Process:
        """The process as it was. Its extractors' states are plain values, as when it comes from the store."""
        process = _decode(self.rest)
        process.who, process.tree, process.ancestors = self.who, self.tree, self.ancestors
        return process


def pack(process: Process) -> Packed:
    """The process in little memory."""
    rest = bytearray()
    _encode(msgspec.structs.replace(process, who=_NOBODY, tree="", ancestors=()), rest)
    return Packed(
        process.who,
        process.tree,
        process.ancestors,
        process.exited,
        process.last_time,
        process.last_sensor,
        process.seen,
        process.notable,
        process.logon,
        process.is_unpaired,
        bytes(rest),
    )


def whole(process: Process | Packed) -> Process:
    """The process, or an unpacked copy of it."""
    return process.unpacked() if isinstance(process, Packed) else process
