"""Moves notices from the outbox to their targets. One leaves the outbox only when its target has accepted it."""

import logging
import threading
import time
from collections import deque
from concurrent.futures import Future

import msgspec

from agent.outputs.notices import Notice, digest_of
from agent.outputs.target import Target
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


class _Line:
    """The state of the sending to one target."""

    def __init__(self, target: Target) -> None:
        self.target = target
        # The outbox's ids of what is on its way, and the target's reply.
        self.sending: tuple[list[int], Future[str]] | None = None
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

    def use(self, targets: list[Target]) -> None:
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
            if line.sending and line.sending[1].done():
                self._settle(line, line.sending[0], line.sending[1].result())
            if line.is_free:
                self._send(line)

    def _send(self, line: _Line) -> None:
        waiting = outbox.notices_for(self._database, line.target.name, time.time() - SETTLE_SECONDS, _MOST_IN_DIGEST)
        if not waiting:
            return
        waiting = waiting if len(waiting) > MOST_SENT_SINGLY else waiting[:1]
        notices = [msgspec.json.decode(message.payload, type=Notice) for message in waiting]
        notice, reply, target = digest_of(notices) if notices[1:] else notices[0], Future[str](), line.target

        def call() -> None:
            try:
                reply.set_result(target.send(notice))
            except Exception as error:  # Any of Apprise's many plug-ins may raise, and its text may hold the URL.
                reply.set_result(f"Apprise failed with {type(error).__name__}")

        line.sending = ([message.id for message in waiting], reply)
        threading.Thread(target=call, daemon=True).start()

    def _settle(self, line: _Line, ids: list[int], refusal: str) -> None:
        with self._database.transaction():
            outbox.remove(self._database, () if refusal else ids)
            sent = {"notify.sent": len(ids), "notify.digests": int(len(ids) > 1)}
            counters.add(self._database, {"notify.failed": 1} if refusal else sent)
        line.sending = None
        if not refusal:
            line.sent_at.append(time.monotonic())
            line.failures, line.problem = 0, ""
            return
        if not line.problem:
            log.error("the notify target %s failed (%s); its notices wait", line.target.name, refusal)
        line.problem = f"the notify target {line.target.name} is failing ({refusal})"
        line.next_try = time.monotonic() + min(_FIRST_RETRY_SECONDS * 2 ** min(line.failures, 10), _LAST_RETRY_SECONDS)
        line.failures += 1
