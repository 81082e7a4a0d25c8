"""Moves messages from the outbox to the broker. One leaves the outbox only on the broker's success code."""

from collections import Counter, deque

from agent.mqtt.connection import TOO_LARGE
from agent.mqtt.link import Link
from agent.mqtt.publisher import CONNECTION_LOST, HANGS_UP, Outgoing
from agent.outputs.line import Line
from agent.outputs.refusals import Fault, Refusal
from agent.store import counters, outbox
from agent.store.database import Database
from agent.store.outbox import OutboxMessage

IN_FLIGHT = 64
# Any other reason, such as an ACL's, holds for the whole topic.
_FAULTS = {
    TOO_LARGE: Fault.MESSAGE,
    "Payload format invalid": Fault.MESSAGE,
    "Unspecified error": Fault.UNCLEAR,
    "Implementation specific error": Fault.UNCLEAR,
    HANGS_UP: Fault.SILENCE,
}
_COUNTERS = {"": "outbox.delivered", TOO_LARGE: "outbox.too_large", CONNECTION_LOST: "outbox.retried"}


class Courier:
    """Keeps a window of outbox messages on their way."""

    def __init__(self, database: Database, link: Link) -> None:
        self._database, self._link, self._line = database, link, Line(database, outbox.BROKER)
        self._in_flight: set[int] = set()
        # The link's thread adds each message with the reason that it was not delivered, or an empty string.
        self._replies: deque[tuple[OutboxMessage, str]] = deque()

    @property
    def busy(self) -> bool:
        """Whether any message waits for the broker's reply."""
        return bool(self._in_flight)

    def run(self) -> None:
        """Take in the broker's replies, and send what there is room for."""
        if self._replies:
            self._settle()
        if self._link.connected and len(self._in_flight) < IN_FLIGHT:
            for message in self._line.due_again(IN_FLIGHT):
                self._send(message)
            room = max(0, IN_FLIGHT - len(self._in_flight))
            for message in outbox.next_messages(self._database, room, self._in_flight):
                self._send(message)

    def _send(self, message: OutboxMessage) -> None:
        def answer(reason: str) -> None:
            self._replies.append((message, reason))

        if message.id not in self._in_flight:
            self._in_flight.add(message.id)
            self._link.send(Outgoing(message.id, message.topic, message.payload, message.retain, answer))

    def _settle(self) -> None:
        replies = [self._replies.popleft() for _ in range(len(self._replies))]
        self._in_flight -= {message.id for message, _ in replies}
        with self._database.transaction():
            for message, reason in replies:
                if reason not in ("", CONNECTION_LOST):
                    self._line.refused([message], Refusal(reason, _FAULTS.get(reason, Fault.TOPIC)))
            self._line.accepted([message for message, reason in replies if not reason])
            counters.add(self._database, Counter(_COUNTERS.get(reason, "outbox.refused") for _, reason in replies))
