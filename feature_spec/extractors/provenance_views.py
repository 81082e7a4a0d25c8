"""EAAMARL's views of a process in a provenance stream: its event types, program, parent and network flows."""

from typing import Any, get_args

import msgspec

from feature_spec.event import Event, Kind, base_name
from feature_spec.extractor import Extractor
from feature_spec.process import MAX_STORED_TEXT, Process
from feature_spec.processes.observation import Observation, state_of
from feature_spec.text.kept_text import keep_text

MAX_FACTS = 512
STATE_KEY = "provenance_views"


class View(msgspec.Struct, forbid_unknown_fields=True):
    """One view, with the name of its ADAPT table and the prefix of its columns in the table of all views."""

    name: str
    says: str
    table: str
    prefix: str


class ProvenanceState(msgspec.Struct, array_like=True, gc=False):
    """How many of a process's facts are views."""

    facts: int = 0


class ProvenanceViews(Extractor):
    """Each fact is named VIEW:VALUE, and is a feature that is 0 or 1."""

    kinds = frozenset(get_args(Kind))

    def __init__(self, section: Any) -> None:
        self.views = {view.name: view for view in msgspec.convert(section, list[View])}
        self.prefixes = tuple(f"{name}:" for name in self.views)

    def observe(self, event: Event, observation: Observation) -> None:
        if not event.operation:
            return
        process = observation.process
        state = state_of(process, STATE_KEY, ProvenanceState)
        if state.facts >= MAX_FACTS:
            return
        for fact in _facts_of(event, process):
            if fact not in process.facts:
                state.facts += 1
                observation.count(process, fact)

    def explain(self, fact: str, count: float, example: str) -> str | None:
        view, _, value = fact.partition(":")
        return self.views[view].says.format(value=value) if self.reads(fact) else None


def _facts_of(event: Event, process: Process) -> list[str]:
    facts = [f"event:{keep_text(event.operation)}"]
    for view, who in (("exec", process.who), *(("parent", parent) for parent in process.ancestors[:1])):
        # ADAPT's tables name a program by its file name on Unix, and by its command line on Windows.
        facts += [
            f"{view}:{name}" for name in (base_name(who.image), who.command_line.lower()[:MAX_STORED_TEXT]) if name
        ]
    if event.target and event.kind in ("network_connect", "other"):
        facts += [f"net:{keep_text(event.target)}", f"net:{keep_text(event.detail)}"]
    return facts
