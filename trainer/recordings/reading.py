"""A recording's processes and snapshots, from the same readers and process table that the daemon runs."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from agent.grouping import grouped
from feature_spec.decoding.files import read_path
from feature_spec.event import Event, base_name, names_a_host
from feature_spec.observer import snapshot_of
from feature_spec.process import Process, Snapshot
from feature_spec.rules.kept_fields import fields_for
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable

SLICE_EVENTS = 2000


@dataclass
class Recording:
    """The snapshots that the agent would score, and the last state of each process by its id."""

    snapshots: list[Snapshot] = field(default_factory=list)
    processes: dict[str, Process] = field(default_factory=dict)
    # For sandbox reports: the tree of each sample.
    sample_trees: set[str] = field(default_factory=set)
    # From `replaying`: all that the judge was given. Unlike `snapshots`, these have their history, or only new text.
    judged: list[Snapshot] = field(default_factory=list)
    # The same events, as some rules see them.
    with_rules: "Recording | None" = None

    def observe(self, table: ProcessTable, events: list[Event]) -> None:
        """Add what a table makes of some more events."""
        # In slices, so that a process is noted before it can expire.
        for start in range(0, len(events), SLICE_EVENTS):
            snapshots = table.observe(events[start : start + SLICE_EVENTS])
            self.snapshots += [snapshot for snapshot in snapshots if not snapshot.text_only]
            self.processes.update((key, process) for key, process in table.changed.items() if process)
            table.forget_changes()

    def histories(self, spec: str) -> Iterator[tuple[Process, list[Snapshot]]]:
        """Each process that acted, with its snapshots. One that was never worth scoring has one without facts."""
        by_process = grouped(self.snapshots, lambda snapshot: snapshot.who.id)
        for key, process in self.processes.items():
            if key in by_process:
                yield process, by_process[key]
            elif process.events:
                yield process, [replace(snapshot_of(process, spec, process.last_time), facts={})]


def record_events(events: list[Event], spec: str, rules: RuleSet | None = None) -> Recording:
    """Some events as one spec sees them."""
    recording = Recording()
    recording.observe(ProcessTable([spec], rules=rules), events)
    return recording


def events_in(path: Path, rules: RuleSet | None = None) -> list[Event]:
    """All the events of a file."""
    return [event for batch in read_path(path, fields_for(rules)) for event in batch.events]


def read_recording(path: Path, spec: str) -> Recording:
    """A file as one spec sees it. What cannot be read is told on standard error."""
    recording, table = Recording(), ProcessTable([spec])
    for batch in read_path(path):
        for explanation in batch.explanations:
            print(f"{path}: {explanation!r}", file=sys.stderr)
        recording.observe(table, batch.events)
        for report in batch.reports:
            snapshots, last = table.observe_report(report)
            recording.sample_trees.update(snapshot.tree for snapshot in last)
            if load_spec(spec).whole_report:
                recording.snapshots += snapshots
                recording.processes |= {one.who.id: Process(one.who, one.host, one.tree, events=1) for one in snapshots}
            else:
                recording.observe(ProcessTable([spec]), report.events)
    return recording


def read_with_and_without(path: Path, spec: str, rules: RuleSet) -> Recording:
    """An endpoint's log without rules, and with them as its `with_rules`. It is read only once."""
    events = events_in(path, rules)
    with_rules = record_events(events, spec, rules)
    recording = record_events([event for event in events if event.kind != "record"], spec)
    recording.with_rules = with_rules
    return recording


def recorded_name(process: Process | Snapshot) -> str:
    """A process as its recording names it: by GUID and PID, or else by host, PID and program."""
    who = process.who
    host = process.host if names_a_host(process.host) else ""
    parts = (who.uid, who.pid) if who.uid else (host, who.pid, base_name(who.image))
    return " ".join(str(part).lower() for part in parts if part not in ("", None))
