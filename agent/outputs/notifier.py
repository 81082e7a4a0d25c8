"""Moves notices and verdicts from the outbox to their targets. One leaves it only when its target has accepted it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import msgspec

from agent.outputs.line import Line
from agent.outputs.notices import Notice
from agent.outputs.refusals import UNANSWERED, Refusal, unclear
from agent.outputs.target import Target
from agent.outputs.verdict_hook import VerdictHook
from agent.store import counters, outbox
from agent.store.database import Database
from agent.store.outbox import OutboxMessage

# The findings of one act come within moments, and their notices replace each other meanwhile.
SETTLE_SECONDS = 2.0
MESSAGES_A_MINUTE = 5
# More than this many that wait are sent as one digest.
MOST_SENT_SINGLY = 3
# A target that answers a byte at a time trips no socket's time limit.
LONGEST_CALL_SECONDS = 300.0
_MOST_IN_DIGEST = 10_000
_VERDICTS_IN_A_ROW = 50


class _Call(NamedTuple):
    """The outbox's messages that one call delivers, and the call."""

    messages: list[OutboxMessage]
    send: Callable[[], Refusal | None]


class _Calls:
    """Calls that a thread makes in order, up to the first that is refused."""

    def __init__(self, calls: list[_Call]) -> None:
        # Each call that is not yet settled, and the answers to the first of them.
        self.open, self.answers = deque(calls), deque[Refusal | None]()
        self.last_heard = time.monotonic()
        threading.Thread(target=self._make, args=(calls,), daemon=True).start()

    def _make(self, calls: list[_Call]) -> None:
        for call in calls:
            try:
                refusal = call.send()
            except Exception as error:  # Any of Apprise's many plug-ins may raise, and its text may hold the URL.
                refusal = unclear(f"sending failed with {type(error).__name__}")
            self.last_heard = time.monotonic()
            self.answers.append(refusal)
            if refusal or not self.open:
                return


class _Sender:
    """The sending to one target."""

    def __init__(self, database: Database, target: Target | VerdictHook) -> None:
        self._database, self.target, self.line = database, target, Line(database, target.name)
        self.calls: _Calls | None = None
        self._sent_at: deque[float] = deque(maxlen=MESSAGES_A_MINUTE)

    def run(self) -> None:
        if self.calls:
            self._take_answers(self.calls)
        has_used_its_share = len(self._sent_at) == MESSAGES_A_MINUTE and time.monotonic() - self._sent_at[0] < 60
        if not self.calls and self.line.is_ready and not has_used_its_share and (due := self._due()):
            self.calls = _Calls(due)

    def _due(self) -> list[_Call]:
        """A program is sent every verdict at once. People are sent one notice, or a digest."""
        target = self.target
        if isinstance(target, VerdictHook):
            verdicts = self._waiting(time.time(), _VERDICTS_IN_A_ROW)
            # A refusal ends the calls, so they begin with the one that has been due for the longest.
            first = min(range(len(verdicts)), key=lambda place: verdicts[place].due or 0, default=0)
            return [_Call([one], partial(target.send, one.payload)) for one in verdicts[first:]]
        waiting = self._waiting(time.time() - SETTLE_SECONDS, _MOST_IN_DIGEST)
        if not waiting:
            return []
        reached = waiting[0].reached
        waiting = [one for one in waiting if one.reached == reached]
        notices = [msgspec.json.decode(one.payload, type=Notice) for one in waiting]
        if len(waiting) > MOST_SENT_SINGLY:
            tries = min(one.tries for one in waiting)
            return [_Call(waiting, partial(target.send_digest, notices, reached, tries))]
        first = min(range(len(waiting)), key=lambda place: (waiting[place].due, -notices[place].severity))
        return [_Call([waiting[first]], partial(target.send, notices[first], reached))]

    def _waiting(self, settled_before: float, most: int) -> list[OutboxMessage]:
        return self.line.due_again(most) or outbox.notices_for(self._database, self.target.name, settled_before, most)

    def _take_answers(self, calls: _Calls) -> None:
        answers = list(calls.answers)
        if not answers and time.monotonic() - calls.last_heard > LONGEST_CALL_SECONDS:
            answers = [UNANSWERED]
        if not answers:
            return
        with self._database.transaction():
            for call, refusal in zip(calls.open, answers, strict=False):
                self._settle(call.messages, refusal)
        # Only now, so that no answer is lost if the state cannot be written.
        for _ in answers:
            calls.open.popleft()
            if calls.answers:
                calls.answers.popleft()
        if answers[-1] or not calls.open:
            calls.open.clear()
            self.calls = None

    def _settle(self, messages: list[OutboxMessage], refusal: Refusal | None) -> None:
        if refusal:
            self.line.refused(messages, refusal)
            counters.add(self._database, {"notify.failed": 1})
        else:
            self.line.accepted(messages)
            counters.add(self._database, {"notify.sent": len(messages), "notify.digests": len(messages) > 1})
        was_heard = not refusal or refusal.reached not in ("", messages[0].reached)
        if was_heard and isinstance(self.target, Target):
            self._sent_at.append(time.monotonic())


class Notifier:
    """Each target is called from a thread of its own, so a slow one holds up neither detection nor another."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._senders: list[_Sender] = []

    def use(self, targets: list[Target | VerdictHook], former_names: Mapping[str, str]) -> None:
        """Send to these from now on. One that has a former name goes on where it was, and sends nothing twice."""
        former = {sender.target.name: sender for sender in self._senders}
        self._senders = []
        for target in targets:
            sender = former.get(former_names.get(target.name, "")) or _Sender(self._database, target)
            sender.target, sender.line.target = target, target.name
            sender.line.try_at_once()
            self._senders.append(sender)

    @property
    def busy(self) -> bool:
        """Whether a notice waits for a target's reply."""
        return any(sender.calls for sender in self._senders)

    def problems(self) -> list[str]:
        """The targets that are failing."""
        lines = [sender.line for sender in self._senders]
        return [f"the notify target {line.target} is failing ({line.failure})" for line in lines if line.failure]

    def run(self) -> None:
        """Take in the replies, and send what is due."""
        for sender in self._senders:
            sender.run()
