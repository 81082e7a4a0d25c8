"""Moves notices and verdicts from the outbox to their targets. One leaves it only when its target has accepted it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import msgspec

from agent.outputs.notices import Notice, digest_of
from agent.outputs.target import Target
from agent.outputs.verdict_hook import VerdictHook
from agent.store import counters, outbox
from agent.store.database import Database

log = logging.getLogger("vedette")

# The findings of one act come within moments, and their notices replace each other meanwhile.
SETTLE_SECONDS = 2.0
MESSAGES_A_MINUTE = 5
# More than this many that wait are sent as one digest.
MOST_SENT_SINGLY = 3
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 120.0
_MOST_IN_DIGEST = 10_000
_VERDICTS_IN_A_ROW = 50


class _Message(NamedTuple):
    """The outbox's ids of what one call delivers, and the call. It returns why the target refused, or nothing."""

    ids: list[int]
    send: Callable[[], str]


class _Line:
    """The state of the sending to one target."""

    def __init__(self, target: Target | VerdictHook) -> None:
        self.target = target
        # Of the messages that are on their way: those that the target accepts, and why it refuses the next.
        self.sending: Future[tuple[list[_Message], str]] | None = None
        self.sent_at: deque[float] = deque(maxlen=MESSAGES_A_MINUTE)
        self.next_try, self.failures, self.problem = 0.0, 0, ""

    @property
    def is_free(self) -> bool:
        now = time.monotonic()
        has_used_its_share = len(self.sent_at) == MESSAGES_A_MINUTE and now - self.sent_at[0] < 60
        return self.sending is None and now >= self.next_try and not has_used_its_share


class Notifier:
    """Each target is called from a thread of its own, so a slow one holds up neither detection nor another."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lines: dict[str, _Line] = {}

    def use(self, targets: list[Target | VerdictHook]) -> None:
        """Send to these from now on. What is on its way to one of the same name is not sent again."""
        lines = {target.name: self._lines.get(target.name) or _Line(target) for target in targets}
        for target in targets:
            lines[target.name].target, lines[target.name].next_try = target, 0.0
        self._lines = lines

    @property
    def busy(self) -> bool:
        """Whether a notice waits for a target's reply."""
        return any(line.sending for line in self._lines.values())

    def problems(self) -> list[str]:
        """The targets that are failing."""
        return [line.problem for line in self._lines.values() if line.problem]

    def run(self) -> None:
        """Take in the replies, and send what is due."""
        for line in self._lines.values():
            if line.sending and line.sending.done():
                self._settle(line, *line.sending.result())
            if line.is_free:
                self._send(line)

    def _due(self, target: Target | VerdictHook) -> list[_Message]:
        """A program is sent every verdict at once. People are sent one notice, or a digest."""
        if isinstance(target, VerdictHook):
            waiting = outbox.notices_for(self._database, target.name, time.time(), _VERDICTS_IN_A_ROW)
            return [_Message([one.id], partial(target.send, one.payload)) for one in waiting]
        waiting = outbox.notices_for(self._database, target.name, time.time() - SETTLE_SECONDS, _MOST_IN_DIGEST)
        if not waiting:
            return []
        waiting = waiting if len(waiting) > MOST_SENT_SINGLY else waiting[:1]
        notices = [msgspec.json.decode(one.payload, type=Notice) for one in waiting]
        notice = digest_of(notices) if notices[1:] else notices[0]
        return [_Message([one.id for one in waiting], partial(target.send, notice))]

    def _send(self, line: _Line) -> None:
        if messages := self._due(line.target):
            reply = line.sending = Future()
            threading.Thread(target=lambda: reply.set_result(_send_in_order(messages)), daemon=True).start()

    def _settle(self, line: _Line, accepted: list[_Message], refusal: str) -> None:
        ids, digests = [one for message in accepted for one in message.ids], sum(len(one.ids) > 1 for one in accepted)
        with self._database.transaction():
            outbox.remove(self._database, ids)
            counts = {"notify.sent": len(ids), "notify.digests": digests, "notify.failed": int(bool(refusal))}
            counters.add(self._database, counts)
        line.sending = None
        if accepted:
            line.failures = 0
        if not refusal:
            if isinstance(line.target, Target):
                line.sent_at.append(time.monotonic())
            line.problem = ""
            return
        if not line.problem:
            log.error("the notify target %s failed (%s); its messages wait", line.target.name, refusal)
        line.problem = f"the notify target {line.target.name} is failing ({refusal})"
        line.next_try = time.monotonic() + min(_FIRST_RETRY_SECONDS * 2 ** min(line.failures, 10), _LAST_RETRY_SECONDS)
        line.failures += 1


def _send_in_order(messages: list[_Message]) -> tuple[list[_Message], str]:
    """Those that were accepted, up to the first that was not, and why that was refused."""
    for place, message in enumerate(messages):
        try:
            refusal = message.send()
        except Exception as error:  # Any of Apprise's many plug-ins may raise, and its text may hold the URL.
            refusal = f"sending failed with {type(error).__name__}"
        if refusal:
            return messages[:place], refusal
    return messages, ""
