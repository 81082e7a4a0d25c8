"""Gathers the labelled snapshots of recordings into a dataset."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from agent.presentation import timestamp
from feature_spec.process import Process, Snapshot
from feature_spec.spec import load_spec
from trainer.datasets.dataset import Dataset, from_rows
from trainer.datasets.sources import Source, excerpt_of, reference_to, words_of
from trainer.recordings.reading import Recording, recorded_name

# 1 for an attack, 0 for benign, None to leave the process out of both classes.
Labeller = Callable[[Process], int | None]


class Notes(NamedTuple):
    """What a dataset notes about each row of a case."""

    recording: str
    group: str
    # `real`, `workload` or `synthetic`.
    origin: str = "real"
    # `off`; `on` for a row that rules have added to; or `unsure` for a noisy match, which is only tested on.
    rules: str = "off"
    # For a row that was given a history: the lab whose background its site has. See `trainer.datasets.sites`.
    site: str = ""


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
        # By recording and `recorded_name`.
        self._case_of: dict[tuple[str, str], int] = {}
        self._too_early: list[bool] = []
        self._sources: list[Source | None] = []
        # By case: the id, host, PID and program of a recorded process.
        self._names: dict[int, tuple[str, str, str, str]] = {}
        self._ids_used: Counter[tuple[str, str]] = Counter()
        # By row, where they are known.
        self._times: dict[int, float] = {}
        self._words: dict[int, tuple[int, ...]] = {}
        self._uses: dict[int, str] = {}

    def add(self, recording: Recording, labeller: Labeller, notes: Notes) -> None:
        """Add a case for each process that gets a label. It also has the snapshots that only rules give it."""
        histories = recording.with_rules.histories(self._spec.name) if recording.with_rules else ()
        with_rules = {recorded_name(process): snapshots for process, snapshots in histories}
        for process, snapshots in recording.histories(self._spec.name):
            if (label := labeller(process)) is not None:
                sources = [
                    reference_to(one, notes.recording) if self._is_public else excerpt_of(one) for one in snapshots
                ]
                rows = self._add_process(process, snapshots, label, notes, sources)
                self._words |= {row: words_of(one) for row, one in zip(rows, sources, strict=True) if self._is_public}
                self._case_of[notes.recording, recorded_name(process)] = self._case
                self._add_rows_with_rules(with_rules.get(recorded_name(process), []), label, notes)

    def _add_process(
        self, process: Process, snapshots: list[Snapshot], label: int, notes: Notes, sources: Sequence[Source] = ()
    ) -> range:
        """Returns its rows. A process that is added again, as another sensor saw it, gets a numbered id."""
        rows, who = range(len(self._rows), len(self._rows) + len(snapshots)), process.who
        self.add_case([one.facts for one in snapshots], label, notes, sources)
        self._times |= {row: one.time for row, one in zip(rows, snapshots, strict=True)}
        self._ids_used[notes.recording, who.id] += 1
        id = who.id if (times := self._ids_used[notes.recording, who.id]) == 1 else f"{who.id}-{times}"
        self._names[self._case] = (id, process.host, "" if who.pid is None else str(who.pid), who.image)
        return rows

    def _add_rows_with_rules(self, snapshots: list[Snapshot], label: int, notes: Notes) -> None:
        """These rows get no source, since it would put the text of other people's rules into the model."""
        if rows := [one.facts for one in snapshots if any(map(self._is_imported, one.facts))]:
            # A benign process with a strong match is not trained on. The rule may be noisy, which its level does not
            # tell, or the label wrong, as for a service that loads an attacker's library.
            is_unsure = not label and "strong_signs" in self._spec.features(rows[-1])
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

    def add_at_site(self, process: str, facts: dict[str, float], label: int, notes: Notes) -> None:
        """Add a process as one site saw it. It stays the same case, so that no split has it on both sides."""
        features = self._spec.features(facts)
        # With a strong sign its row is the same at every site. And among people's work, it would teach to excuse them.
        if "strong_signs" not in features:
            if (notes.recording, process) not in self._case_of:
                self._case_of[notes.recording, process] = self._case = self._case + 1
            self._add_row(features, label, self._case_of[notes.recording, process], notes, False)
            self._sources.append(None)

    def _add_rows(
        self, snapshots: Sequence[dict[str, float]], label: int, notes: Notes, sources: Sequence[Source] = ()
    ) -> None:
        is_attacker = label == 1 and notes.origin != "synthetic"
        shown = [self._spec.shows_attack(facts) for facts in snapshots] if is_attacker else []
        # An attacker's process may start like any other. One that never shows an attack is learnt from as it ended.
        early = shown.index(True) if any(shown) else len(shown) - 1
        for place, facts in enumerate(snapshots):
            self._add_row(self._spec.features(facts), label, self._case, notes, place < early)
        self._sources += sources or [None for _ in snapshots]

    def _add_row(self, features: dict[str, float], label: int, case: int, notes: Notes, is_too_early: bool) -> None:
        self._rows.append(features)
        self._labels.append(label)
        self._cases.append(case)
        self._notes.append(notes)
        self._too_early.append(is_too_early)

    def dataset(self, features: list[str] | None = None) -> Dataset:
        """All that was added. By default its features are those that the spec lists, and then any others seen."""
        listed = self._spec.feature_names
        features = features or [*listed, *sorted({name for row in self._rows for name in row}.difference(listed))]
        notes = {name: np.array([getattr(one, name) for one in self._notes], object) for name in Notes._fields}
        notes["too_early"] = np.array(self._too_early, bool)
        notes["source"] = np.fromiter(self._sources, object, len(self._sources))
        names = [self._names.get(case) or (f"case-{case}", "", "", "") for case in self._cases]
        notes |= dict(zip(("id", "host", "pid", "program"), np.array(names, object).reshape(-1, 4).T, strict=True))
        rows = range(len(self._rows))
        notes["time"] = np.array([timestamp(self._times.get(row)) for row in rows], object)
        notes["words"] = np.fromiter((self._words.get(row, ()) for row in rows), object, len(rows))
        notes["use"] = np.array([self._uses.get(row, "all") for row in rows], object)
        labels, cases = np.array(self._labels, np.int8), np.array(self._cases, np.int64)
        return Dataset(features, from_rows(features, self._rows), labels, cases, self._spec.name, notes)
