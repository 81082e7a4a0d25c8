"""What becomes of the outbox's messages once they are tried: the same for the broker, people and programs.

No one message holds up the others. One that is refused is set aside, and unless it can never be taken, it is tried
again between them.
"""

import logging
import time

from agent.outputs.refusals import Fault, Refusal
from agent.pace import Backoff
from agent.store import outbox, set_aside
from agent.store.database import Database
from agent.store.outbox import OutboxMessage
from feature_spec.day import DAY_SECONDS

log = logging.getLogger("vedette")

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 2.0, 120.0
# Between rounds of tries of what is set aside, while they fail.
ROUND_SECONDS = 10.0
# A wrong `Retry-After` must not silence a target for long.
LONGEST_REST_SECONDS = 3600.0
_LONGEST_WAIT_AFTER_SILENCE = DAY_SECONDS


class Line:
    """The messages that are owed to one destination, which the outbox knows as `target`."""

    def __init__(self, database: Database, target: str) -> None:
        self._database, self.target = database, target
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, patience=1)
        self._rests_until = self._next_round = 0.0
        self._logged = ""

    @property
    def is_ready(self) -> bool:
        """Whether the destination may be sent anything now."""
        return self._backoff.is_over and time.monotonic() >= self._rests_until

    @property
    def failure(self) -> str:
        """Why the whole line waits, if it does."""
        return self._backoff.problem

    def try_at_once(self) -> None:
        """After a change of the config. A rest that the destination has asked for still holds."""
        self._backoff.succeed()
        self._next_round = 0.0

    def due_again(self, most: int) -> list[OutboxMessage]:
        """What is set aside and is to be tried again now."""
        if time.monotonic() < self._next_round:
            return []
        self._next_round = time.monotonic() + ROUND_SECONDS
        return set_aside.due_again(self._database, self.target, time.time(), most)

    def accepted(self, messages: list[OutboxMessage]) -> None:
        """The destination has these. Call it in a transaction."""
        outbox.remove(self._database, [message.id for message in messages])
        outbox.remove_outdated(self._database, self.target, messages)
        self._backoff.succeed()
        for message in messages:
            if message.fault:
                self._next_round, self._logged = 0.0, ""
            if message.fault == Fault.TOPIC:
                set_aside.release_topic(self._database, message.topic)

    def refused(self, messages: list[OutboxMessage], refusal: Refusal) -> None:
        """The destination has refused these, which were sent as one. Call it in a transaction."""
        self._rests_until = time.monotonic() + min(refusal.rest_seconds, LONGEST_REST_SECONDS)
        if messages[0].fault:
            self._next_round = time.monotonic() + ROUND_SECONDS
        if refusal.fault == Fault.DESTINATION:
            self._wait(refusal)
        elif not messages[0].fault and min(message.tries for message in messages) < refusal.patience:
            if not any(message.tries for message in messages):
                # The long waits of an outage that went before are not this message's.
                self._backoff.succeed()
            outbox.count_try(self._database, [message.id for message in messages])
            self._wait(refusal)
        else:
            self._set_aside(messages, refusal)

    def _wait(self, refusal: Refusal) -> None:
        self._backoff.fail(refusal.why)
        self._log(f"messages for {self.target} wait: {refusal.why}")

    def _set_aside(self, messages: list[OutboxMessage], refusal: Refusal) -> None:
        if refusal.fault == Fault.TOPIC:
            set_aside.put_topic(self._database, messages[0].topic, refusal.why)
        # One time for all, so that a digest is tried again as a digest.
        due = _next_try(refusal.fault, time.time() - max(message.time for message in messages))
        for message in messages:
            reached = refusal.reached or message.reached
            set_aside.put(self._database, message.id, refusal.fault, refusal.why, due, reached)
        if not messages[0].fault:
            self._backoff.succeed()
            self._log(f"a message for {self.target or 'the broker'} is set aside: {refusal.why}")

    def _log(self, text: str) -> None:
        if text != self._logged:
            log.error("%s", text)
        self._logged = text


def _next_try(fault: Fault, age: float) -> float | None:
    """The older a message is, the longer it waits. None if it is of no use to try."""
    if fault == Fault.MESSAGE:
        return None
    if fault == Fault.SILENCE:
        return time.time() + min(3 * max(age, ROUND_SECONDS), _LONGEST_WAIT_AFTER_SILENCE)
    return time.time() + (0 if fault == Fault.TOPIC else min(age, LAST_RETRY_SECONDS))
