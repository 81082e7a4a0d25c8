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
from feature_spec.rules.correlation import is_completed
from feature_spec.rules.event_fields import context_of, fields_of, log_of
from feature_spec.rules.index import NO_MATCHES, Matches
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.rule import Rule, tests_in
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

    def __init__(self, rules: RuleSet, listener: Listener | None) -> None:
        self._rules, self._listener, self._indicators = rules, listener, rules.indicators
        self._sign_of = cache(_sign_of)

    def observe(self, event: Event, observation: Observation) -> None:
        # Sigma rules are written for a sensor's own spelling of paths, and indicators for ours.
        logged, process = observation.logged, observation.process
        record: Record | None = logged.record
        if record is None:
            record = self._record_of(event if event.staged else logged, process)
        if record and (matches := self._match(record)) is not NO_MATCHES:
            for rule in self._decided(matches, record, logged, observation):
                self._take(rule, record, logged, observation)
        if record and logged.part and event.detail != logged.detail:
            self._match_joined({**record, "scriptblocktext": event.detail}, event, observation)
        if self._indicators:
            for indicator in self._indicators.shown_by(event, process):
                self._take(self._rules.rules[indicator.name], record or {}, logged, observation)

    def _record_of(self, event: Event, process: Process) -> Record | None:
        log = log_of(event, process)
        return fields_of(event, process, log) if log and self._rules.index_of[log] else None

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

    def _match_joined(self, record: Record, seen: Event, observation: Observation) -> None:
        """A script's parts together may match what none does alone."""
        for rule in self._match(record).sure:
            if self._sign_of(rule).fact not in observation.process.facts and rule.id not in self._rules.only_counted:
                self._take(rule, record, seen, observation)

    def _take(self, rule: Rule, record: Record, event: Event, observation: Observation) -> None:
        if rule.id not in self._rules.only_counted:
            if self._listener:
                self._listener(rule, event, observation.process, True)
            sign = self._sign_of(rule)
            # A low rule may match every event of a process, and only its first needs an example.
            if sign.is_dual_use or sign.always_alerts or sign.fact not in observation.process.facts:
                show([replace(sign, example=self._example(rule, record, event))], event, observation)
        if rule.id in self._rules.correlations:
            for correlation in self._completed(rule, record, event, observation):
                self._take(correlation, record, event, observation)

    def _completed(self, rule: Rule, record: Record, event: Event, observation: Observation) -> Iterator[Rule]:
        if event.kind == "process_start":
            # Two sensors may log one start.
            if observation.repeated_start and _COUNTED + rule.id in observation.process.facts:
                return
            observation.process.facts[_COUNTED + rule.id] = 1
        windows, record = observation.host.state.correlations, {"computer": event.host, **record}
        for correlation in self._rules.correlations[rule.id]:
            if is_completed(windows, correlation, rule.id, record, event.time, observation.counters):
                yield correlation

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
