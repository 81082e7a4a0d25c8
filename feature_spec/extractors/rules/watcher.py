"""Runs the rules in use on each event, and records their matches as facts of its process."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from feature_spec.event import Event
from feature_spec.extractors.indicators.extractor import record_rule_sign
from feature_spec.process import Process, shorten
from feature_spec.processes.observation import Observation
from feature_spec.reading.rule_records import summary_of
from feature_spec.rules.correlation import is_completed
from feature_spec.rules.event_fields import context_of, fields_of, log_of
from feature_spec.rules.facts import ALWAYS_ALERT, RULE, STRONG_LEVELS, example_of, fact_of
from feature_spec.rules.index import NO_MATCHES, Matches
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.rule import Rule, tests_in
from feature_spec.rules.rule_set import RuleSet
from feature_spec.text.kept_text import keep_action, keep_text

# The counter of the processes that each rule has matched.
MATCHED = "matched:"
# Past this, a process takes only high and critical matches, and only as many again.
MAX_MATCHES = 48
# Marks a rule that a process's start has been counted for. No spec reads it.
_COUNTED = "counted:"

# Hears of every match, and whether it is sure.
Listener = Callable[[Rule, Event, Process, bool], None]
Record = Mapping[str, str]


class RuleWatcher:
    """One rule set, on one process table."""

    def __init__(self, rules: RuleSet, counters: Counter[str], listener: Listener | None = None) -> None:
        self._rules, self._counters, self._listener = rules, counters, listener
        self._indicators = rules.indicators
        # Otherwise it need not see an event whose reader has found that no rule can match.
        self.needs_every_event = self._indicators is not None

    def observe(self, event: Event, seen: Event, observation: Observation) -> None:
        """`event` is as its sensor gave it, and `seen` as indicators see it."""
        process = observation.process
        record = self._record_of(seen if seen.staged else event, process) if event.record is None else event.record
        if record and (matches := self._match(record)) is not NO_MATCHES:
            for rule in self._decided(matches, record, event, process):
                self._take(rule, record, event, observation)
        if record and event.part and seen.detail != event.detail:
            self._match_joined({**record, "scriptblocktext": seen.detail}, seen, observation)
        if self._indicators:
            parent = process.ancestors[0].image if process.ancestors else seen.parent_image
            for indicator in self._indicators.shown_by(seen, process.who.image, parent):
                self._take(self._rules.rules[indicator.name], record or {}, event, observation)

    def _record_of(self, event: Event, process: Process) -> Record | None:
        log = log_of(event, process)
        return fields_of(event, process, log) if log and self._rules.index_of[log] else None

    def _match(self, record: Record) -> Matches:
        index = self._rules.index_of[record[LOG]]
        return index.match(record) if index else NO_MATCHES

    def _decided(self, matches: Matches, record: Record, event: Event, process: Process) -> Sequence[Rule]:
        """What is known of the process may decide a filter that the record cannot. If it does not, nothing matches."""
        if not matches.undecided:
            return matches.sure
        decided = self._match(context_of(process) | dict(record))
        for rule in matches.undecided:
            if rule in decided.undecided:
                self._counters["rules.undecided"] += 1
                if self._listener and rule.id not in self._rules.only_counted:
                    self._listener(rule, event, process, False)
        return [*matches.sure, *(rule for rule in matches.undecided if rule in decided.sure)]

    def _match_joined(self, record: Record, seen: Event, observation: Observation) -> None:
        """A script's parts together may match what none does alone."""
        for rule in self._match(record).sure:
            if fact_of(rule) not in observation.process.facts and rule.id not in self._rules.only_counted:
                self._take(rule, record, seen, observation)

    def _take(self, rule: Rule, record: Record, event: Event, observation: Observation) -> None:
        if rule.id not in self._rules.only_counted:
            if self._listener:
                self._listener(rule, event, observation.process, True)
            if fact_of(rule) not in observation.process.facts:
                self._record(rule, record, event, observation)
            if _is_sign(rule) and (rule.listed or event.kind != "process_start"):
                self._note_act(rule, record, event, observation)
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
            if is_completed(windows, correlation, rule.id, record, event.time, self._counters):
                yield correlation

    def _record(self, rule: Rule, record: Record, event: Event, observation: Observation) -> None:
        process, fact = observation.process, fact_of(rule)
        room = MAX_MATCHES * (3 if rule.always_alert else 2 if rule.level in STRONG_LEVELS else 1)
        if len(process.facts) >= room and sum(name.startswith(RULE) for name in process.facts) >= room:
            self._counters["rules.over_cap"] += 1
            return
        self._counters[MATCHED + rule.id] += 1
        observation.count(process, fact, 1)
        process.examples[fact] = example_of(rule, self._seen(rule, record, event))
        if rule.always_alert:
            observation.count(process, ALWAYS_ALERT)
            process.examples.setdefault(ALWAYS_ALERT, process.examples[fact])
        if _is_sign(rule):
            process.notable = observation.keep_event = True
            record_rule_sign(rule, event, observation)

    def _note_act(self, rule: Rule, record: Record, event: Event, observation: Observation) -> None:
        for fact in (fact_of(rule), ALWAYS_ALERT) if rule.always_alert else (fact_of(rule),):
            observation.note_act(fact, event, lambda: example_of(rule, self._seen(rule, record, event)))

    def _seen(self, rule: Rule, record: Record, event: Event) -> str:
        """What met the rule, masked: a list's entry, the fields that it names, or the act."""
        if rule.listed:
            return keep_text(self._rules.lists[rule.id].entry_in_record(record))
        if event.kind == "record" and rule.condition:
            fields = {test.field for test in tests_in(rule.condition) if not test.negated}
            if shown := summary_of({name: value for name, value in record.items() if name in fields}):
                return shorten(f"{event.target}, {shown}")
        return "" if event.kind == "process_start" else keep_action(event).text


def _is_sign(rule: Rule) -> bool:
    return rule.always_alert or rule.level in ("medium", *STRONG_LEVELS)
