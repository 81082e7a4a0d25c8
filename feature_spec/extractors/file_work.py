"""What a process does to files, and counts of its other routine work to weigh that against."""

from functools import partial
from typing import Any

import msgspec

from feature_spec.clock import LastSeen
from feature_spec.event import FILE_CHANGES, Event
from feature_spec.extractor import Explanation, Extractor, Facts
from feature_spec.file_activity import FILE_MEASURES, FileActivity
from feature_spec.kept_text import keep_text
from feature_spec.observation import Observation, state_of
from feature_spec.process import Process

# A long-lived program's file work is judged burst by burst, so that days of ordinary saves never add up to an attack.
BURST_GAP_SECONDS = 3600
CHANGES_TO_CONFIRM_PAUSE = 64
MAX_PAUSED_BURSTS = 2
STATE_KEY = "file_work"

# These are about one name or extension: the commonest so far.
_HIGHEST_ONLY = frozenset({"repeated_name_folders", "note_folders", "note_wording", "one_unknown_extension"})
_ROUTINE_WORK = {
    "registry_set": "registry_values_set",
    "network_connect": "connections_made",
    "dns_query": "connections_made",
}


class _Measure(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    says: str
    attack: str = ""
    # The count from which it is evidence in itself, or 0 if it never is.
    evidence_at: int = 0


class _Share(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    says: str
    part: str
    whole: list[str]


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    measures: list[_Measure]
    shares: list[_Share] = []


class Burst(msgspec.Struct, array_like=True, gc=False):
    """A stretch of file work without a long pause."""

    activity: FileActivity = msgspec.field(default_factory=FileActivity)
    last_change: LastSeen = msgspec.field(default_factory=LastSeen)


class PausedBurst(msgspec.Struct, array_like=True, gc=False):
    """A burst that seems to have ended. It is counted on for a while, in case the pause was only another clock."""

    burst: Burst
    facts: dict[str, int]
    examples: dict[str, str]
    changes_since: int = 0


class FileWorkState(msgspec.Struct, array_like=True, gc=False):
    """A process's present burst, whose measures are its facts, and those just before it."""

    burst: Burst = msgspec.field(default_factory=Burst)
    paused: tuple[PausedBurst, ...] = ()


class FileWork(Extractor):
    """A measure is a fact and a feature. A share is a feature that divides one measure by others."""

    kinds = frozenset({*FILE_CHANGES, *_ROUTINE_WORK, "process_start"})

    def __init__(self, section: Any) -> None:
        chosen = msgspec.convert(section, _Section)
        self._measures, self._shares = {measure.name: measure for measure in chosen.measures}, chosen.shares
        self.fact_names = frozenset(self._measures)
        self.feature_names = [*self._measures, *(share.name for share in self._shares)]

    def observe(self, event: Event, observation: Observation) -> None:
        if event.kind in _ROUTINE_WORK:
            _add_one(observation.process, _ROUTINE_WORK[event.kind])
        elif event.kind != "process_start":
            _observe_change(event, observation)
        elif not observation.repeated_start:
            for parent in observation.close_ancestors()[:1]:
                _add_one(parent, "children_started")

    def features(self, facts: Facts, acted: bool) -> dict[str, float]:
        features = {name: count for name, count in facts.items() if name in self._measures}
        for share in self._shares:
            if part := facts.get(share.part):
                features[share.name] = part / max(part, sum(facts.get(name, 0) for name in share.whole))
        return features

    def is_behaviour(self, fact: str, count: float) -> bool:
        return fact in self._measures and 0 < self._measures[fact].evidence_at <= count

    def explain(self, fact: str, count: float, example: str) -> Explanation | None:
        measure = self._measures.get(fact)
        if measure is None:
            return None
        text = measure.says.format(n=int(count), example=example)
        if example and "{example}" not in measure.says:
            text += f" (such as {example})"
        return Explanation(text, measure.attack, is_sign=measure.evidence_at > 0)


def _add_one(process: Process, fact: str) -> None:
    process.facts[fact] = process.facts.get(fact, 0) + 1


def _observe_change(event: Event, observation: Observation) -> None:
    process = observation.process
    process.notable = True
    state = state_of(process, STATE_KEY, FileWorkState)
    if not state.burst.last_change.is_recent(event, BURST_GAP_SECONDS):
        _choose_burst(state, event, observation)
    state.burst.last_change.note(event, BURST_GAP_SECONDS)
    state.burst.activity.observe(event, partial(_count, observation))
    if state.paused:
        for paused in state.paused:
            paused.changes_since += 1
            paused.burst.last_change.note(event, BURST_GAP_SECONDS)
            paused.burst.activity.observe(event, partial(_count_paused, paused))
        state.paused = tuple(one for one in state.paused if one.changes_since < CHANGES_TO_CONFIRM_PAUSE)


def _choose_burst(state: FileWorkState, event: Event, observation: Observation) -> None:
    """For a stamp that does not fit the present burst: go back to a paused one, begin a new one, or stay."""
    process = observation.process
    for place, paused in reversed(list(enumerate(state.paused))):
        if paused.burst.last_change.is_recent(event, BURST_GAP_SECONDS):
            _take_measures(process)
            process.facts |= paused.facts
            process.examples |= paused.examples
            observation.news += [(process, name) for name in paused.facts]
            state.burst, state.paused = paused.burst, state.paused[:place]
            return
    if state.burst.last_change.seems_past(event, BURST_GAP_SECONDS):
        if len(state.paused) >= MAX_PAUSED_BURSTS:
            # The oldest is kept, since several wrong stamps may come in a row.
            state.paused = state.paused[:-1]
        state.paused += (PausedBurst(state.burst, *_take_measures(process)),)
        state.burst = Burst()


def _take_measures(process: Process) -> tuple[dict[str, int], dict[str, str]]:
    """Remove the present burst's facts and examples from a process."""
    facts = {name: process.facts.pop(name) for name in FILE_MEASURES if name in process.facts}
    return facts, {name: process.examples.pop(name) for name in facts if name in process.examples}


def _count(observation: Observation, name: str, value: int | None, example: str) -> None:
    process = observation.process
    if name in _HIGHEST_ONLY:
        if (value or 0) <= process.facts.get(name, 0):
            return
        process.examples.pop(name, None)  # Another name may have taken the lead.
    observation.count(process, name, value, example)


def _count_paused(paused: PausedBurst, name: str, value: int | None, example: str) -> None:
    before = paused.facts.get(name, 0)
    value = before + 1 if value is None else value
    if name in _HIGHEST_ONLY and value <= before:
        return
    paused.facts[name] = value
    if example and (not before or name in _HIGHEST_ONLY):
        paused.examples[name] = keep_text(example)
