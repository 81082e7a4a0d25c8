"""All that is told of one incident, whatever it is then written as."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agent.detection.case import Case
from agent.detection.evidence import Trace, decoded_script, kinds_kept_in_part, traces_of
from agent.detection.explanation import further_reasons, main_reasons, program
from agent.presentation import counted, timestamp
from agent.report.overview import ATTACK_STATUSES
from agent.severity import Severity
from agent.store import cases, findings, reports
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord
from agent.triage.incidents.campaigns import MAX_LINKS
from agent.triage.incidents.folding import shown_folds, where_it_ran
from agent.triage.incidents.summary import IncidentSummary, Link, links_with_runs, summary_of
from agent.triage.labels.answer_history import AnswerHistory, GivenAnswer
from agent.triage.samples import summaries
from agent.triage.samples.summaries import ReportSummary
from feature_spec.knowledge.attack import catalogue, tactic_name, technique_name
from feature_spec.sign import Sign

_MOST_TRACES_OF_A_KIND = 30
# In the order of listing.
_TRACE_NOUNS = {
    "source_address": ("source address", "source addresses"),
    "source_computer": ("source computer", "source computers"),
    "hash": ("hash", "hashes"),
    "address": ("address", "addresses"),
    "domain": ("domain", "domains"),
    "url": ("URL", "URLs"),
    "file": ("file", "files"),
    "registry_key": ("registry key", "registry keys"),
}


@dataclass
class Step:
    """One finding, as a line of the timeline, with the later ones that only repeat it."""

    row: FindingRow
    case: Case
    repeats: Sequence[FindingRow] = ()
    # In a rollout: on which hosts.
    where: str = ""

    @property
    def how_often(self) -> str:
        """Nothing, if it has no repeats and its incident has one host."""
        last = self.repeats and timestamp(self.repeats[-1].first_time)
        times = " ".join(filter(None, (f"{len(self.repeats) + 1:,} times", self.where)))
        return f"{times}, the last at {last}" if last else self.where

    @property
    def severity(self) -> str:
        """Its name."""
        return str(Severity(self.row.severity))

    @property
    def standing(self) -> str:
        """Its severity, and its status once that is not `new`."""
        return self.severity if self.row.status == "new" else f"{self.severity}, {self.row.status}"

    @property
    def program(self) -> str:
        """Who acted."""
        return program(self.case.snapshot.who)

    @cached_property
    def reasons(self) -> list[str]:
        """What it did, and what the site's history says of that."""
        return main_reasons(self.case, told_apart=self.further)

    @cached_property
    def signs(self) -> list[Sign]:
        """Its case's."""
        return self.case.signs

    @cached_property
    def further(self) -> list[str]:
        """Each of its other acts, in order, since an answer on the incident is about these too."""
        return further_reasons(self.case)[::-1]

    @cached_property
    def script(self) -> str:
        """What its command or its log gives as its script."""
        return decoded_script(self.case.snapshot)


class Technique(NamedTuple):
    """A cell of the ATT&CK map."""

    id: str
    name: str
    findings: int


@dataclass
class Story:
    """`steps` are in time order. `answers` are all that were not undone, the newest first."""

    incident: IncidentSummary
    steps: list[Step]
    answers: list[GivenAnswer]
    # If it happened in a sandbox.
    sample: ReportSummary | None = None
    # Those of its links that are to or from a sandbox run. The others are in its campaign's picture.
    run_links: Sequence[Link] = ()

    @property
    def sample_facts(self) -> dict[str, str]:
        """What identifies its sample and the run. Nothing for an incident on a host."""
        if not (sample := self.sample):
            return {}
        run = f"{sample.sandbox} task {sample.sandbox_task or sample.task}"
        hashes = {"SHA-256": sample.sha256, "SHA-1": sample.sha1, "MD5": sample.md5}
        theirs = sample.sandbox_verdict.in_words if sample.sandbox_verdict else ""
        facts = hashes | {"Run": run, "The sandbox says": theirs}
        return {name: text for name, text in facts.items() if text}

    @property
    def left_out(self) -> int:
        """How many findings are not among the steps."""
        return len(self.incident.findings) - sum(1 + len(step.repeats) for step in self.steps)

    @cached_property
    def counting(self) -> list[Step]:
        """The steps that give the accounts, techniques and observables: the open ones, or all if none is open."""
        return [step for step in self.steps if step.row.status in OPEN] or self.steps

    @property
    def users(self) -> list[str]:
        """The accounts that its processes ran as. A sandbox's guest has nobody's."""
        steps = [] if self.incident.task else self.counting
        return list(dict.fromkeys(filter(None, (step.case.snapshot.who.user for step in steps))))

    @property
    def is_attack(self) -> bool:
        """False once it is dismissed or suppressed. Its severity then says only what it was raised as."""
        return self.incident.status in ATTACK_STATUSES

    @property
    def severity_in_words(self) -> str:
        """Such as `critical, for credential access`."""
        raised_as = f"{self.incident.severity}, for {self.incident.severity_reason}"
        return raised_as if self.is_attack else f"none now; it was raised as {raised_as}"

    @property
    def verdict_in_words(self) -> str:
        """Its sample's, such as `alert, high`."""
        return f"{self.sample.verdict}, {self.sample.severity}" if self.sample else ""

    @cached_property
    def attack_map(self) -> dict[str, list[Technique]]:
        """By each tactic's name, in the order of ATT&CK's matrix."""
        seen: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for step in self.counting:
            for sign in step.signs:
                if sign.technique:
                    seen[sign.attack_tactic][sign.technique].add(step.case.id)
        return {
            tactic_name(tactic): [
                Technique(one, technique_name(one), len(ids)) for one, ids in sorted(seen[tactic].items())
            ]
            for tactic in catalogue().tactics
            if tactic in seen
        }

    @cached_property
    def scripts(self) -> list[Step]:
        """The first step that shows each distinct script. A parent and its child often show the same."""
        first: dict[str, Step] = {}
        for step in self.steps:
            if step.script:
                first.setdefault(step.script, step)
        return list(first.values())

    @cached_property
    def _all_traces(self) -> dict[str, list[tuple[Trace, str]]]:
        found: dict[tuple[str, str], tuple[Trace, str]] = {}
        # A sample has its own list, of what is safe to block.
        for step in [] if self.sample else self.counting:
            for trace in traces_of(step.case.snapshot):
                found.setdefault((trace.kind, trace.value.lower()), (trace, step.program))
        return {kind: [one for one in found.values() if one[0].kind == kind] for kind in _TRACE_NOUNS}

    @property
    def traces(self) -> list[tuple[Trace, str]]:
        """Its observables, each with the first program that showed it."""
        return [one for of_kind in self._all_traces.values() for one in of_kind[:_MOST_TRACES_OF_A_KIND]]

    @property
    def gaps_in_traces(self) -> list[str]:
        """Sentences on what `traces` lacks: what was past the limit on its kind, and what was never kept."""
        excess = {kind: len(found) - _MOST_TRACES_OF_A_KIND for kind, found in self._all_traces.items()}
        cut = [
            counted(count, *(f"more {noun}" for noun in _TRACE_NOUNS[kind]))
            for kind, count in excess.items()
            if count > 0
        ]
        partial = {kind for step in self.counting for kind in kinds_kept_in_part(step.case.snapshot)}
        kinds = " and ".join(plural for kind, (_, plural) in _TRACE_NOUNS.items() if kind in partial)
        return [
            *([f"Left out of this list: {', '.join(cut)}."] if cut else []),
            *([f"Vedette keeps only some {kinds} of a process, so the logs may have many more."] if kinds else []),
        ]


def story_of(database: Database, record: IncidentRecord, history: AnswerHistory | None = None) -> Story:
    """Gather an incident's story. The stories of one report share a `history`."""
    rows = findings.of_incident(database, record.id)
    steps = []
    for row, *repeats in shown_folds(rows):
        if case := cases.body(database, row.case_id):
            steps.append(Step(row, case, repeats, where_it_ran([row, *repeats]) if record.is_rollout else ""))
    answers = (history or AnswerHistory(database)).on(row.case_id for row in rows)
    story = Story(summary_of(database, record, rows), steps, [one for one in answers if one.standing != "undone"])
    story.run_links = links_with_runs(database, record)[:MAX_LINKS]
    if record.task and (report := reports.find(database, record.task)):
        story.sample = summaries.summary_of(database, report)
    return story
