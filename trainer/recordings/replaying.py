"""A user's recordings, put through the pipeline that `vedette replay` runs. What it would score is kept."""

from collections.abc import Iterable

from msgspec.structs import replace

from agent.cli.inputs import Inputs
from agent.detection.case import Case, Contacts
from agent.detection.judge import Judge
from agent.detection.pipeline import Pipeline, tally
from agent.detection.sampler import Sampler
from feature_spec.extractors.history import without_history
from feature_spec.process import Process, Snapshot
from feature_spec.reading.batch import Batch
from feature_spec.spec import load_spec
from trainer.recordings.reading import SLICE_EVENTS, Recording


class _Listener(Judge):
    """Takes the judge's place in a pipeline, and notes what it is given."""

    def __init__(self, recording: Recording) -> None:
        super().__init__({})
        self._recording = recording

    def judge(self, snapshots: Iterable[Snapshot], sampler: Sampler | None = None) -> list[Case | Contacts]:
        for one in snapshots:
            self._note_process(one)
            self._recording.judged.append(one)
            if not one.text_only:
                self._recording.snapshots.append(replace(one, facts=without_history(one.facts)))
        return []

    def cases_of(self, snapshots: Iterable[Snapshot], is_disputed: bool = False) -> list[Case]:
        """It is given the last state of each process of a sandbox's sample."""
        for one in snapshots:
            self._note_process(one)
            self._recording.sample_trees.add(one.tree)
        return []

    def _note_process(self, one: Snapshot) -> None:
        """The table does not list a report's processes."""
        if one.who.id not in self._recording.processes:
            self._recording.processes[one.who.id] = Process(
                one.who, one.host, one.tree, one.ancestors, last_time=one.time, events=1, origin=one.origin
            )


def replay(inputs: Inputs, spec_name: str) -> Recording:
    """Some files as one stream. Processes whose sensor the spec cannot judge are left out."""
    spec, recording, pipeline = load_spec(spec_name), Recording(), Pipeline({})
    pipeline.table.use_specs({spec_name})
    pipeline.judge = _Listener(recording)
    for path, source, batch in inputs.read(None, lambda size: None):
        inputs.note(path, source, tally(batch))
        for start in range(0, 0 if spec.whole_report else len(batch.events), SLICE_EVENTS):
            pipeline.run(Batch(batch.events[start : start + SLICE_EVENTS]), source)
            changed = pipeline.table.changed.items()
            recording.processes |= {key: one for key, one in changed if one and spec.applies_to(one.facts)}
            pipeline.table.forget_changes()
        pipeline.run(Batch(reports=batch.reports), source)
    return recording
