"""The one pipeline from events to cases. It is synchronous and touches no database."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from agent.detection.case import Case, Contacts, Examined, ReportOutcome
from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.detection.sampler import Sampler
from feature_spec.day import Day
from feature_spec.event import FILE_CHANGES, Event, Report
from feature_spec.extractors.signatures import SOURCE as SIGNATURE
from feature_spec.history.habits import Habit, habits_of, is_of_a_logon
from feature_spec.history.history import History
from feature_spec.process import Snapshot
from feature_spec.processes.logged_kinds import Logged
from feature_spec.reading.batch import Batch
from feature_spec.rules.rule_set import RuleSet
from feature_spec.table import MAX_PROCESSES, ProcessTable
from feature_spec.text.kept_text import keep_text

# A finished export arrives whole. Slices bound the snapshots that are held at once.
_SLICE_EVENTS = 20_000
_LONGEST_SOURCE = 1024

Result = TypeVar("Result")


@dataclass
class Outcome:
    """All that came of one batch."""

    cases: list[Case | Contacts] = field(default_factory=list)
    reports: list[ReportOutcome] = field(default_factory=list)
    examined: list[Examined] = field(default_factory=list)
    counters: Counter[str] = field(default_factory=Counter)
    explanations: list[str] = field(default_factory=list)
    # How many of the events were starts of processes.
    starts: int = 0


@dataclass(slots=True)
class Judged(Batch):
    """Stands for batches that have been through the pipeline in another process."""

    outcomes: list[Outcome] = field(default_factory=list)


@dataclass
class HalfJudged:
    """What can be made of some of one host's events without the site's history."""

    starts: list[tuple[Habit, Day]] = field(default_factory=list)
    logged: set[Logged] = field(default_factory=set)
    # In their order: what the judge has found, and the snapshots on which the history has a say.
    items: list[Case | Contacts | Snapshot] = field(default_factory=list)
    uncut_commands: dict[str, str] = field(default_factory=dict)


_NEED_A_TARGET = FILE_CHANGES | {"registry_set", "registry_create", "registry_delete", "process_access"}
_NEED_A_TARGET |= {"module_load", "network_connect"}


def tally(batch: Batch) -> Outcome:
    """What reading alone has to say about a batch."""
    outcome = Outcome(explanations=batch.explanations)
    outcome.counters["events"] = len(batch.events) + sum(len(report.events) for report in batch.reports)
    # Provenance sensors name many files and programs by an id alone, and their model needs no more.
    to_check = [one for one in batch.events if (not one.target or one.kind == "process_start") and not one.operation]
    starts = [event for event in to_check if event.kind == "process_start"]
    outcome.starts = len(starts)
    lacking = {
        "image": [event for event in starts if not event.image],
        "command_line": [event for event in starts if not event.command_line],
        "target": [event for event in to_check if event.kind in _NEED_A_TARGET],
    }
    outcome.counters.update({f"incomplete.{name}": len(events) for name, events in lacking.items() if events})
    if batch.bad_bytes:
        outcome.counters["replaced.bad_bytes"] = batch.bad_bytes
    if batch.without_year:
        outcome.counters["incomplete.year"] = batch.without_year
    for prefix, counts in (("skipped", batch.skipped), ("rejected", batch.rejected)):
        outcome.counters.update({f"{prefix}.{name}": count for name, count in counts.items()})
    return outcome


class Pipeline:
    """A process table, the site's history, and the judge of the table's snapshots."""

    def __init__(
        self,
        models: Mapping[str, Model],
        max_processes: int = MAX_PROCESSES,
        sampler: Sampler | None = None,
        rules: RuleSet | None = None,
        history: History | None = None,
    ) -> None:
        self.sampler, self.history = sampler, history or History()
        self.table = ProcessTable((), max_processes)
        self.match_with(rules)
        self.use_models(models)

    def match_with(self, rules: RuleSet | None) -> None:
        """Match these rules from now on."""
        self.table.match_with(rules)
        self.history.watch(rules)

    def use_models(self, models: Mapping[str, Model]) -> None:
        """Judge with these from now on."""
        self.models = dict(models)
        self.judge = Judge(models)
        self.table.use_specs({model.manifest.spec for model in models.values()})

    def run(self, batch: Batch, source: str = "") -> Outcome:
        """Observe and judge a batch from the file or topic `source`."""
        outcome, source = tally(batch), kept_source(source)
        for snapshots in self._observe(batch.events, source):
            self.history.take(snapshots, self.table.take_logged())
            outcome.cases += self.judge.judge(_without_floods(snapshots), self.sampler)
        for case in outcome.cases:
            if isinstance(case, Case):
                case.uncut_commands = self.table.uncut_commands(case.snapshot)
        # Sandbox runs stay out of the sample and the history: they are not what the site ordinarily does.
        outcome.reports = [self._judge_report(report, source) for report in batch.reports]
        return self.with_sample_and_counters(outcome)

    def begin(self, events: list[Event], source: str) -> HalfJudged:
        """The part of `run` that a worker can do, which has some hosts' processes and no history."""
        half, starts = HalfJudged(), History()
        for snapshots in self._observe(events, kept_source(source)):
            waiting = {id(one): one for one in snapshots if habits_of(one) or is_of_a_logon(one)}
            plain = [one for one in snapshots if id(one) not in waiting]
            starts.take(plain)
            judged = self.judge.judge_each(_without_floods(plain), self.sampler)
            half.items += _in_order(snapshots, [*judged, *((one, one) for one in waiting.values())])
            for one in (*waiting.values(), *(snapshot for snapshot, _ in judged)):
                half.uncut_commands |= self.table.uncut_commands(one)
        half.starts = [(habit, day) for habit in starts.habits for day in starts.days_of(habit)]
        half.logged = self.table.take_logged()
        return half

    def finish(self, half: HalfJudged) -> list[Case | Contacts]:
        """The rest of `run`. Halves of different days must come in the order of their events."""
        for habit, day in half.starts:
            self.history.add(habit, day)
        waiting = [one for one in half.items if isinstance(one, Snapshot)]
        self.history.take(waiting, half.logged)
        judged = self.judge.judge_each(_without_floods(waiting), self.sampler) if waiting else []
        found = _in_order(half.items, [*judged, *((one, one) for one in half.items if not isinstance(one, Snapshot))])
        for case in found:
            if isinstance(case, Case):
                ids, uncut = (who.id for who in case.snapshot.ancestors), half.uncut_commands
                case.uncut_commands = {id: uncut[id] for id in ids if id in uncut}
        return found

    def with_sample_and_counters(self, outcome: Outcome) -> Outcome:
        """Move what has been drawn and counted so far into an outcome."""
        outcome.examined = self.sampler.take() if self.sampler else []
        for counters in filter(None, (self.table.counters, self.history.counters)):
            outcome.counters += counters
            counters.clear()
        return outcome

    def _observe(self, events: list[Event], source: str) -> Iterator[list[Snapshot]]:
        for start in range(0, len(events), _SLICE_EVENTS):
            yield self.table.observe(events[start : start + _SLICE_EVENTS], source)

    def _judge_report(self, report: Report, source: str) -> ReportOutcome:
        snapshots, last = self.table.observe_report(report, source)
        tree, cases = self.judge.cases_of(last), self.judge.judge(_signatures_together(_without_floods(snapshots)))
        if report.overview.is_called_malicious and (doubted := _most_doubted(cases, tree)):
            asked = self.judge.cases_of([doubted.snapshot], is_disputed=True)
            cases += [case for case in asked if case.slot == doubted.slot]
        return ReportOutcome(report.sample, report.time, cases, tree, report.overview, source)


def kept_source(source: str) -> str:
    """A file's name need not be valid Unicode, but stored text must be."""
    return keep_text(source.encode(errors="backslashreplace").decode(), _LONGEST_SOURCE)


def _in_order(causes: Sequence[object], results: list[tuple[object, Result]]) -> list[Result]:
    """Each result comes with its cause."""
    places = {id(cause): place for place, cause in enumerate(causes)}
    return [result for _, result in sorted(results, key=lambda pair: places[id(pair[0])])]


def _without_floods(snapshots: list[Snapshot]) -> list[Snapshot]:
    """Of the snapshots in which a process only adds to more acts than it can keep, the first and the last say all."""
    floods: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for place, one in enumerate(snapshots):
        if one.has_lost_acts and not one.text_only:
            floods[one.who.id, one.spec, *one.facts.items()].append(place)
    between = {place for places in floods.values() for place in places[1:-1]}
    return [one for place, one in enumerate(snapshots) if place not in between] if between else snapshots


def _signatures_together(snapshots: list[Snapshot]) -> list[Snapshot]:
    """A process may match dozens of signatures. Of the snapshots that they cause, the last has them all."""
    caused = {id(one): one for one in snapshots if one.news and one.news[0].startswith(f"{SIGNATURE}:")}
    last = {(one.who.id, one.spec): one for one in caused.values()}
    return [one for one in snapshots if id(one) not in caused or last[one.who.id, one.spec] is one]


def _most_doubted(found: list[Case | Contacts], tree: list[Case]) -> Case | None:
    """The process to ask about where a sandbox says malicious. None if we say so too."""
    judged = [case for case in found if isinstance(case, Case)]
    if any(case.level == "alert" for case in judged):
        return None
    doubted = {case.id for case in judged if case.level == "unsure"}

    def doubt(case: Case) -> tuple[bool, int, bool]:
        # Any attack is an intrusion, so with nothing to go on the answer goes to that detector.
        return case.id in doubted, len(case.evidence), case.detector == "intrusion"

    return max(tree, key=doubt, default=None)
