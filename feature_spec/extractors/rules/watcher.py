"""Runs one table's rules on each event, and shows their matches as signs of its process."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import get_args

from msgspec.structs import replace

from feature_spec.event import Event, Kind
from feature_spec.extractor import Listener, Watcher
from feature_spec.process import Process, shorten
from feature_spec.processes.observation import Observation
from feature_spec.processes.signs import show
from feature_spec.reading.rule_records import summary_of
from feature_spec.rules.correlation import Counting, SharedWindows
from feature_spec.rules.event_fields import context_of, fields_of, log_of
from feature_spec.rules.index import NO_MATCHES, Matches
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.rule import HOST_FIELDS, Rule, tests_in
from feature_spec.rules.rule_set import RuleSet
from feature_spec.sign import Sign, imported_sign
from feature_spec.text.kept_text import keep_text

SOURCE = "rule"
# Marks a rule that a process's start has been counted for. No spec reads it.
_COUNTED = "counted:"

Record = Mapping[str, str]


class RuleWatcher(Watcher):
    """One rule set, on one process table."""

    kinds = frozenset(get_args(Kind))

    def __init__(self, rules: RuleSet, listener: Listener | None, shared: SharedWindows) -> None:
        self._rules, self._listener, self._indicators = rules, listener, rules.indicators
        self._shared, self._sign_of = shared, cache(_sign_of)

    def observe(self, event: Event, observation: Observation) -> None:
        # Sigma rules are written for a sensor's own spelling of paths, and indicators for ours.
        logged, process = observation.logged, observation.process
        record: Record | None = logged.record
        if record is None or (record and LOG not in record):
            record = self._record_of(event if event.staged else logged, process)
        met: list[Rule] = []
        if record and (matches := self._match(record)) is not NO_MATCHES:
            decided = self._decided(matches, record, logged, observation)
            met += (rule for rule in decided if not self._has_expired(rule, record))
            for rule in met:
                self._take(rule, record, logged, observation)
        if record and logged.part and event.detail != logged.detail:
            met += self._match_joined({**record, "scriptblocktext": event.detail}, event, observation)
        if self._indicators:
            for indicator in self._indicators.shown_by(event, process):
                met.append(self._rules.rules[indicator.name])
                self._take(met[-1], record or {}, logged, observation)
        if met and (counted := {rule.id for rule in met if rule.id in self._rules.correlations}):
            self._correlate(counted, record or {}, logged, observation)

    def _record_of(self, event: Event, process: Process) -> Record | None:
        log = log_of(event, process)
        return fields_of(event, process, log) | (event.record or {}) if log and self._rules.index_of[log] else None

    def _match(self, record: Record) -> Matches:
        index = self._rules.index_of[record[LOG]]
        return index.match(record) if index else NO_MATCHES

    def _decided(self, matches: Matches, record: Record, event: Event, observation: Observation) -> Sequence[Rule]:
        """What is known of the process may decide a filter that the record cannot. If it does not, nothing matches."""
        if not matches.undecided:
            return matches.sure
        process = observation.process
        decided = self._match(context_of(process) | dict(record))
        for rule in matches.undecided:
            if rule in decided.undecided:
                observation.counters["rules.undecided"] += 1
                if self._listener and rule.id not in self._rules.only_counted:
                    self._listener(rule, event, process, False)
        return [*matches.sure, *(rule for rule in matches.undecided if rule in decided.sure)]

    def _has_expired(self, rule: Rule, record: Record) -> bool:
        """A match is remembered, and a list's entry may have expired since."""
        return bool(rule.listed and rule.listed.expiry) and not self._rules.lists[rule.id].entry_in_record(record)

    def _match_joined(self, record: Record, seen: Event, observation: Observation) -> Iterator[Rule]:
        """Take what a script's parts match together, and none does alone."""
        for rule in self._match(record).sure:
            if self._sign_of(rule).fact not in observation.process.facts and rule.id not in self._rules.only_counted:
                self._take(rule, record, seen, observation)
                yield rule

    def _take(self, rule: Rule, record: Record, event: Event, observation: Observation) -> None:
        if rule.id not in self._rules.only_counted:
            if self._listener:
                self._listener(rule, event, observation.process, True)
            sign = self._sign_of(rule)
            # A low rule may match every event of a process, and only its first needs an example.
            if sign.is_dual_use or sign.always_alerts or sign.fact not in observation.process.facts:
                show([replace(sign, example=self._example(rule, record, event))], event, observation)

    def _correlate(self, matched: set[str], record: Record, event: Event, observation: Observation) -> None:
        """Each correlation hears of a record once, with all the rules and other correlations that it met."""
        rules, earlier = self._rules, set[str]()
        if event.kind == "process_start":
            facts = observation.process.facts
            # Two sensors may log one start.
            if observation.repeated_start:
                earlier = {fact.removeprefix(_COUNTED) for fact in facts if fact.startswith(_COUNTED)}
            facts.update({_COUNTED + rule_id: 1 for rule_id in sorted(matched)})
            matched -= earlier
        counting = Counting(observation.host.state.correlations, self._shared, observation.counters)
        record = dict.fromkeys(HOST_FIELDS, event.host) | dict(record)
        waiting = {rule.id for rule_id in matched for rule in rules.correlations[rule_id]}
        while waiting:
            rule = rules.rules[min(waiting, key=rules.place_of.__getitem__)]
            waiting.remove(rule.id)
            assert rule.correlation is not None
            is_counted = rule.correlation.kind == "event_count" and not earlier.isdisjoint(rule.correlation.rules)
            if not is_counted and counting.completes(rule, matched, record, event.time):
                self._take(rule, record, event, observation)
                matched.add(rule.id)
                waiting.update(outer.id for outer in rules.correlations.get(rule.id, ()))

    def _example(self, rule: Rule, record: Record, event: Event) -> str:
        """What met the rule, masked, where the event's own text does not say: a list's entry, or a record's fields."""
        if rule.listed:
            return keep_text(self._rules.lists[rule.id].entry_in_record(record))
        if event.kind == "record" and rule.condition:
            fields = {test.field for test in tests_in(rule.condition) if not test.negated}
            if shown := summary_of({name: value for name, value in record.items() if name in fields}):
                return shorten(f"{event.target}, {shown}")
        return ""


def _sign_of(rule: Rule) -> Sign:
    sign = imported_sign(SOURCE, rule.level, rule.tactic, rule.id, rule.title, rule.author, rule.techniques)
    return replace(sign, always_alerts=rule.always_alert)
