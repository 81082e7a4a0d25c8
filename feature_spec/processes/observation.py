"""What an extractor may read and change while it observes one event."""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from typing import TypeVar

import msgspec

from feature_spec.event import Event
from feature_spec.process import Process
from feature_spec.processes.host import Host, is_session_root
from feature_spec.sign import Sign
from feature_spec.text.kept_text import keep_text, kept_event

State = TypeVar("State", bound=msgspec.Struct)

# A count is scored when it reaches one of these: often while an alert can still save files, then ever more rarely.
STEPS = frozenset({1, 2, 4, 6, 8, 10, 12, 16, 20, 24} | {base << power for base in (32, 48) for power in range(24)})


class Observation:
    """The process that acted, its relatives, and what is new about them.

    A sign is recorded with `feature_spec.processes.signs.show`. Any other fact that is set through `count` has
    its process scored again. One that is only context is written straight to `Process.facts`, and is there when
    something else calls for a score.
    """

    host: Host
    process: Process
    # Whether the event is one more record of a start that has been observed already.
    repeated_start: bool
    # The event as its sensor gave it. Extractors are given it with each path in one spelling.
    logged: Event
    # The file or topic that it was read from.
    source = ""
    # `close_ancestors`, once they have been found for this event.
    known_ancestors: list[Process] | None = None

    def __init__(self, signs: Collection[Sign], counters: Counter[str]) -> None:
        self.counters = counters
        # The facts that are a dual-use act or worse, and those that a process's descendants hear of. A shell and what
        # it starts often match two medium rules for one act, so of imported signs they hear only of strong ones.
        self.dual_use = frozenset(sign.fact for sign in signs if sign.is_dual_use)
        self.inherited = frozenset(
            sign.fact for sign in signs if (sign.grade == "strong" if sign.level else sign.grade != "context")
        )
        # The facts that call for a new score, each with its process.
        self.news: list[tuple[Process, str]] = []
        # An extractor sets this to keep the event in the timeline for good, because a fact rests on it alone.
        self.keep_event = False
        # The processes with a sign that have planted something new, or whose logon has only now been read.
        self.with_contacts: list[Process] = []

    def count(self, process: Process, fact: str, value: int | None = None, example: str | Event = "") -> None:
        """Set a fact, or add one to it. The first example is kept, masked."""
        before = process.facts.get(fact, 0)
        value = before + 1 if value is None else value
        if value == before:
            return
        process.facts[fact] = value
        if example and (not before or fact not in process.examples):
            process.examples[fact] = keep_text(example) if isinstance(example, str) else kept_event(example).text
        if value > before and (value in STEPS or not before):
            self.news.append((process, fact))

    def close_ancestors(self) -> list[Process]:
        """The parent and grandparent, since work is often handed on through a shell. They may be changed."""
        if self.known_ancestors is None:
            self.known_ancestors = self._find_close_ancestors()
        return self.known_ancestors

    def _find_close_ancestors(self) -> list[Process]:
        found, line = [], self.process.ancestors
        if len(line) > 2 and (line[0].image == line[1].image or line[1].image == line[2].image):
            # A fork that never became another program, such as a subshell, is no step of its own.
            line = (*(who for who, above in pairwise(line) if who.started or who.image != above.image), line[-1])
        for who in line[:2]:
            ancestor = self.host.with_id(who.id)
            if ancestor is None or is_session_root(who):
                break
            self.host.mark_changed(ancestor)
            found.append(ancestor)
        return found


def state_of(process: Process, key: str, kind: type[State]) -> State:
    """An extractor's own state in a process, made on first use. It is stored with the process, so keep it bounded."""
    state = process.states.get(key)
    if not isinstance(state, kind):
        # A process that was read from the store holds plain lists and dicts here.
        state = process.states[key] = kind() if state is None else msgspec.convert(state, kind)
    return state
