"""All that a decoder must remember to go on after a restart."""

from typing import ClassVar, Self, TypeVar, cast

import msgspec


class ResumeState(msgspec.Struct, omit_defaults=True):
    """What one format remembers from record to record. Each format defines its own."""

    # The name that it is stored under.
    name: ClassVar[str]
    # Whether a sender's next message may need it.
    spans_messages: ClassVar[bool] = False

    def masked(self) -> Self:
        """The state as it may be stored: with no secret in it."""
        return self


State = TypeVar("State", bound=ResumeState)
_NOTHING = msgspec.msgpack.encode({})


class ResumeStates:
    """The resume states of the formats that one input holds."""

    def __init__(self, stored: dict[str, bytes]) -> None:
        self._stored = dict(stored)
        self._in_use: dict[str, ResumeState] = {}

    def of(self, kind: type[State]) -> State:
        """One format's state, which its reader changes in place."""
        state = self._in_use.get(kind.name)
        if state is None:
            stored = self._stored.pop(kind.name, None)
            state = self._in_use[kind.name] = msgspec.msgpack.decode(stored, type=kind) if stored else kind()
        return cast(State, state)

    def stored(self) -> dict[str, bytes]:
        """Each state that holds anything, masked and encoded."""
        encoded = {name: msgspec.msgpack.encode(state.masked()) for name, state in self._in_use.items()}
        return self._stored | {name: state for name, state in encoded.items() if state != _NOTHING}

    def end_message(self) -> bool:
        """Forget what concerned one message only. True if anything is left."""
        in_use = self._in_use.items()
        self._in_use = {name: state for name, state in in_use if state.spans_messages and state != type(state)()}
        return bool(self._in_use or self._stored)


class Trend(msgspec.Struct, omit_defaults=True):
    """How often the times in an input have stepped back and forward: exactly, and by whole seconds."""

    events: int = 0
    first: float = 0.0
    last: float = 0.0
    back: int = 0
    forward: int = 0
    seconds_back: int = 0
    seconds_forward: int = 0


class Checkpoint(msgspec.Struct, omit_defaults=True):
    """A place in an input. A decoder made from it goes on with the bytes from `offset`."""

    offset: int = 0
    line: int = 0
    reader: str = ""
    encoding: str = ""
    # The host of events that name none.
    scope: str = ""
    # True once the rest of the input has been refused.
    refused: bool = False
    # True inside a line that is past the limit.
    discarding: bool = False
    # How much of a log has been looked at to tell which way it runs, and what that showed.
    trend_bytes: int = 0
    trend: Trend = msgspec.field(default_factory=Trend)
    states: dict[str, bytes] = {}
    # Set while an export is being given out in time order: where it ends, and how many of its batches are done.
    export_end: int = 0
    batches_done: int = 0
