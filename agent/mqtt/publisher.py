"""Publishes on one connection after another, and finds out a message that makes the broker hang up."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from agent.mqtt.connection import Connection

CONNECTION_LOST = "connection lost"
HANGS_UP = "it hangs up when it is sent this"
# So many connections must end with one and the same message unanswered, and no other.
_LOSSES_TO_BLAME = 3


@dataclass(eq=False)
class Outgoing:
    """`answer` is called exactly once, with the reason that the message was not delivered, or an empty string."""

    # The same each time that the message is sent.
    key: int | str
    topic: str
    payload: bytes
    retain: bool
    answer: Callable[[str], None]


class Publisher:
    """What was unanswered when a connection ended is under suspicion, and is sent alone the next time."""

    def __init__(self) -> None:
        self.connection: Connection | None = None
        self._queue: deque[Outgoing] = deque()
        self._unanswered: list[Outgoing] = []
        # The key of each suspect, with how many connections have ended while it was alone.
        self._suspects: dict[int | str, int] = {}

    def publish(self, message: Outgoing) -> None:
        """Send it in its turn."""
        if self.connection is None:
            message.answer(CONNECTION_LOST)
        else:
            self._queue.append(message)
            self._send_queued()

    def _send_queued(self) -> None:
        while self.connection and self._queue:
            if self._unanswered and (self._queue[0].key in self._suspects or self._unanswered[0].key in self._suspects):
                return
            message = self._queue.popleft()
            self._unanswered.append(message)
            reply = self.connection.publish(message.topic, message.payload, message.retain)
            reply.add_done_callback(partial(self._take_reply, message))

    def _take_reply(self, message: Outgoing, reply: "asyncio.Future[str]") -> None:
        if message in self._unanswered:
            self._unanswered.remove(message)
            self._suspects.pop(message.key, None)
            message.answer(reply.result())
            self._send_queued()

    def lose_connection(self) -> None:
        """Answer all that is still open."""
        for message in self._unanswered:
            losses = self._suspects.pop(message.key, 0) + (len(self._unanswered) == 1)
            if losses < _LOSSES_TO_BLAME:
                self._suspects[message.key] = losses
            message.answer(CONNECTION_LOST if losses < _LOSSES_TO_BLAME else HANGS_UP)
        for message in self._queue:
            message.answer(CONNECTION_LOST)
        self.connection, self._queue, self._unanswered = None, deque(), []
