"""Moves messages from the outbox to the broker. One leaves the outbox only on the broker's success code."""

import logging
import time
from collections import Counter

from agent.mqtt.connection import TOO_LARGE
from agent.mqtt.link import CONNECTION_LOST, Link
from agent.store import counters, outbox
from agent.store.database import Database

log = logging.getLogger("vedette")

IN_FLIGHT = 64
RETRY_REFUSED_SECONDS = 10.0
_MAX_RESTING_LANES = 500


class Courier:
    """Keeps a window of outbox messages on their way."""

    def __init__(self, database: Database, link: Link) -> None:
        self._database, self._link = database, link
        self._in_flight: dict[int, tuple[str, str]] = {}
        # Lanes that the broker refused, and when to try each again. The other lanes go on meanwhile.
        self._resting: dict[str, float] = {}
        self.problem = ""

    @property
    def busy(self) -> bool:
        """Whether any message waits for the broker's reply."""
        return bool(self._in_flight)

    def run(self) -> None:
        """Take in the broker's replies, and send what there is room for."""
        if self._link.replies:
            self._settle()
        now = time.monotonic()
        self._resting = {lane: until for lane, until in self._resting.items() if until > now}
        if self._link.connected and len(self._in_flight) < IN_FLIGHT and len(self._resting) < _MAX_RESTING_LANES:
            room = IN_FLIGHT - len(self._in_flight)
            for message in outbox.next_messages(self._database, room, self._in_flight, self._resting):
                self._in_flight[message.id] = (message.lane, message.topic)
                self._link.send(message.id, message.topic, message.payload, message.retain)

    def _settle(self) -> None:
        replies = [self._link.replies.popleft() for _ in range(len(self._link.replies))]
        for number, refusal in replies:
            lane, topic = self._in_flight.pop(number)
            if refusal and refusal != CONNECTION_LOST:
                self._resting[lane] = time.monotonic() + RETRY_REFUSED_SECONDS
                problem = f"the broker refused {topic} ({refusal})"
                if problem != self.problem:
                    log.error("%s; it %s", problem, "is dropped" if refusal == TOO_LARGE else "stays in the outbox")
                self.problem = problem
            elif not refusal and not self._resting:
                self.problem = ""
        names = {"": "outbox.delivered", TOO_LARGE: "outbox.too_large", CONNECTION_LOST: "outbox.retried"}
        with self._database.transaction():
            outbox.remove(self._database, (number for number, refusal in replies if refusal in ("", TOO_LARGE)))
            counters.add(self._database, Counter(names.get(refusal, "outbox.refused") for _, refusal in replies))
