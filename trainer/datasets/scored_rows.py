"""Gathers all that the agent would score of recordings, beside the rows that a model is trained on."""

from agent.detection.terms import word_keys
from agent.grouping import grouped
from feature_spec.extractors.history import seen_in, without_history
from feature_spec.process import Snapshot
from trainer.datasets.collector import Collector, Labeller, Notes
from trainer.datasets.dataset import UNLABELLED
from trainer.recordings.reading import Recording


class ScoredRows(Collector):
    """It keeps the processes that get no label too, and each row's words in place of its source."""

    def add(self, recording: Recording, labeller: Labeller, notes: Notes) -> None:
        """Without a recording's name in `notes`, each process has that of the file which it first showed in."""
        judged = grouped(recording.judged, lambda one: one.who.id)
        for process, snapshots in recording.histories(self._spec.name):
            label = UNLABELLED if (found := labeller(process)) is None else found
            named = notes._replace(recording=notes.recording or (process.origin.source if process.origin else ""))
            rows = iter(self._add_process(process, snapshots, label, named))
            for one in judged.get(process.who.id, ()):
                self._add_judged(one, None if one.text_only else next(rows), label, named)

    def _add_judged(self, snapshot: Snapshot, plain_row: int | None, label: int, notes: Notes) -> None:
        """An act with a history is scored with it and without, and the higher score counts. So it has two rows.

        For one of the site's jobs only the first counts: see `agent.detection.decision.with_history`.
        """
        features, words = self._spec.features, word_keys(self._spec.words(snapshot))
        anywhere, seen = features(without_history(snapshot.facts)), seen_in(snapshot.facts)
        here = features(snapshot.facts) if seen.days else anywhere
        is_usual = here != anywhere and seen.is_usual
        further = [here] if here != anywhere else []
        if plain_row is not None:
            self._words[plain_row], self._uses[plain_row] = words, "training" if is_usual else "all"
        elif not self._spec.text_kinds:
            return
        elif not is_usual:
            further.append(anywhere)
        for vector in further:
            row = len(self._rows)
            self._add_row(vector, label, self._case, notes, False)
            self._sources.append(None)
            self._times[row], self._words[row] = snapshot.time, words
            self._uses[row] = "words" if snapshot.text_only else "history"
