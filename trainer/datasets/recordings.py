"""Recordings as training rows, made by the pipeline that the daemon runs."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from feature_spec.event import Event
from feature_spec.formats.reading import read_path
from feature_spec.process import Process, Snapshot
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from trainer.datasets.dataset import Dataset, from_rows

# 1 for an attack, 0 for benign, None to leave the process out of both classes.
Labeller = Callable[[Process], int | None]

_SLICE_EVENTS = 2000


@dataclass
class Recording:
    snapshots: list[Snapshot] = field(default_factory=list)
    processes: dict[str, Process] = field(default_factory=dict)
    # For sandbox reports: the tree of each sample.
    sample_trees: set[str] = field(default_factory=set)

    def observe(self, table: ProcessTable, events: list[Event]) -> None:
        # In slices, so that a process is noted before it can expire.
        for start in range(0, len(events), _SLICE_EVENTS):
            snapshots = table.observe(events[start : start + _SLICE_EVENTS])
            self.snapshots += [snapshot for snapshot in snapshots if not snapshot.destination_only]
            self.processes.update((key, process) for key, process in table.changed.items() if process)
            table.forget_changes()


def record_events(events: list[Event], spec: str) -> Recording:
    recording = Recording()
    recording.observe(ProcessTable([spec]), events)
    return recording


def read_recording(path: Path, spec: str) -> Recording:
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


class Collector:
    """Gathers labelled snapshots into a dataset."""

    def __init__(self, spec: str) -> None:
        self._spec = load_spec(spec)
        self._rows: list[dict[str, float]] = []
        self._notes: list[tuple[str, str, str, str]] = []
        self._labels: list[int] = []
        self._cases: list[int] = []
        self._idle: list[bool] = []

    def add(self, recording: Recording, labeller: Labeller, name: str, group: str, origin: str = "real") -> None:
        by_process: dict[str, list[Snapshot]] = {}
        for snapshot in recording.snapshots:
            by_process.setdefault(snapshot.who.id, []).append(snapshot)
        for key, process in recording.processes.items():
            label = labeller(process) if process.events else None
            if label is not None:
                # A process that never earned a snapshot still counts: as a quiet one, or as a miss.
                facts = [snapshot.facts for snapshot in by_process.get(key, [])] or [{}]
                self.add_case(facts, label, (name, group, origin, key))

    def add_case(self, snapshots: Iterable[dict[str, float]], label: int, notes: tuple[str, str, str, str]) -> None:
        case = self._cases[-1] + 1 if self._cases else 0
        for facts in snapshots:
            self._rows.append(self._spec.features(facts))
            self._labels.append(label)
            self._cases.append(case)
            self._notes.append(notes)
            self._idle.append(bool(label) and notes[2] != "synthetic" and not self._spec.shows_attack(facts))

    def dataset(self, features: list[str] | None = None) -> Dataset:
        features = features or self._spec.feature_names or sorted({name for row in self._rows for name in row})
        columns = np.array(self._notes, dtype=object).reshape(-1, 4).T
        notes = dict(zip(("recording", "group", "origin", "process"), columns, strict=True))
        notes["idle"] = np.array(self._idle, dtype=bool)
        labels, cases = np.array(self._labels, np.int8), np.array(self._cases, np.int64)
        return Dataset(features, from_rows(features, self._rows), labels, cases, self._spec.name, notes)
