"""Recordings as training rows, made by the pipeline that the daemon runs."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from feature_spec.decoding.files import read_path
from feature_spec.event import Event
from feature_spec.observer import snapshot_of
from feature_spec.process import Process, Snapshot
from feature_spec.rules.kept_fields import fields_for
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from feature_spec.weighing.chains import STRONG_ACT
from trainer.datasets.dataset import Dataset, from_rows
from trainer.datasets.sources import Source, excerpt_of, recorded_name, reference_to

# 1 for an attack, 0 for benign, None to leave the process out of both classes.
Labeller = Callable[[Process], int | None]

_SLICE_EVENTS = 2000


@dataclass
class Recording:
    """The snapshots that the agent would score, and the last state of each process by its id."""

    snapshots: list[Snapshot] = field(default_factory=list)
    processes: dict[str, Process] = field(default_factory=dict)
    # For sandbox reports: the tree of each sample.
    sample_trees: set[str] = field(default_factory=set)
    # The same events, as some rules see them.
    with_rules: "Recording | None" = None

    def observe(self, table: ProcessTable, events: list[Event]) -> None:
        """Add what a table makes of some more events."""
        # In slices, so that a process is noted before it can expire.
        for start in range(0, len(events), _SLICE_EVENTS):
            snapshots = table.observe(events[start : start + _SLICE_EVENTS])
            self.snapshots += [snapshot for snapshot in snapshots if not snapshot.text_only]
            self.processes.update((key, process) for key, process in table.changed.items() if process)
            table.forget_changes()

    def histories(self, spec: str) -> Iterator[tuple[Process, list[Snapshot]]]:
        """Each process that acted, with its snapshots. One that was never worth scoring has one without facts."""
        by_process: dict[str, list[Snapshot]] = {}
        for snapshot in self.snapshots:
            by_process.setdefault(snapshot.who.id, []).append(snapshot)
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


class Notes(NamedTuple):
    """What a dataset notes about each row of a case."""

    recording: str
    group: str
    # `real`, `workload` or `synthetic`.
    origin: str = "real"
    # `off`; `on` for a row that rules have added to; or `unsure` for a noisy match, which is only tested on.
    rules: str = "off"


SYNTHETIC = Notes("synthetic", "synthetic", "synthetic")


class Collector:
    """Gathers labelled snapshots into a dataset. Rows of public data get references to their source, not its text."""

    def __init__(self, spec: str, is_public: bool = False) -> None:
        self._spec, self._is_public = load_spec(spec), is_public
        self._rows: list[dict[str, float]] = []
        self._notes: list[Notes] = []
        self._labels: list[int] = []
        self._cases: list[int] = []
        self._case = -1
        self._too_early: list[bool] = []
        self._sources: list[Source | None] = []

    def add(self, recording: Recording, labeller: Labeller, notes: Notes) -> None:
        """Add a case for each process that gets a label. It also has the snapshots that only rules give it."""
        histories = recording.with_rules.histories(self._spec.name) if recording.with_rules else ()
        with_rules = {recorded_name(process): snapshots for process, snapshots in histories}
        for process, snapshots in recording.histories(self._spec.name):
            if (label := labeller(process)) is not None:
                sources = [
                    reference_to(one, notes.recording) if self._is_public else excerpt_of(one) for one in snapshots
                ]
                self.add_case([one.facts for one in snapshots], label, notes, sources)
                self._add_rows_with_rules(with_rules.get(recorded_name(process), []), label, notes)

    def _add_rows_with_rules(self, snapshots: list[Snapshot], label: int, notes: Notes) -> None:
        """These rows get no source, since it would put the text of other people's rules into the model."""
        if rows := [one.facts for one in snapshots if any(map(self._is_imported, one.facts))]:
            # A benign process with a strong match is not trained on. The rule may be noisy, which its level does not
            # tell, or the label wrong, as for a service that loads an attacker's library.
            is_unsure = not label and STRONG_ACT in self._spec.features(rows[-1])
            self._add_rows(rows, label, notes._replace(rules="unsure" if is_unsure else "on"))

    def _is_imported(self, fact: str) -> bool:
        sign = self._spec.sign_named(fact)
        return sign is not None and sign.level is not None

    def add_case(
        self, snapshots: Sequence[dict[str, float]], label: int, notes: Notes, sources: Sequence[Source] = ()
    ) -> None:
        """Add the facts of one process's snapshots."""
        self._case += 1
        self._add_rows(snapshots, label, notes, sources)

    def _add_rows(
        self, snapshots: Sequence[dict[str, float]], label: int, notes: Notes, sources: Sequence[Source] = ()
    ) -> None:
        for facts in snapshots:
            self._rows.append(self._spec.features(facts))
            self._labels.append(label)
            self._cases.append(self._case)
            self._notes.append(notes)
            self._too_early.append(label == 1 and notes.origin != "synthetic" and not self._spec.shows_attack(facts))
        self._sources += sources or [None for _ in snapshots]

    def dataset(self, features: list[str] | None = None) -> Dataset:
        """All that was added. By default its features are those that the spec lists, and then any others seen."""
        listed = self._spec.feature_names
        features = features or [*listed, *sorted({name for row in self._rows for name in row}.difference(listed))]
        notes = {name: np.array([getattr(one, name) for one in self._notes], object) for name in Notes._fields}
        notes["too_early"] = np.array(self._too_early, bool)
        notes["source"] = np.fromiter(self._sources, object, len(self._sources))
        labels, cases = np.array(self._labels, np.int8), np.array(self._cases, np.int64)
        return Dataset(features, from_rows(features, self._rows), labels, cases, self._spec.name, notes)
