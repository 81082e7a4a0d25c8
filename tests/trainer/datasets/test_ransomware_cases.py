"""File work is placed at sites through the real history, and keeps its label there."""

import random

import numpy as np

from agent.detection.pipeline import Pipeline
from feature_spec.extractors.history import seen_in
from feature_spec.reading.batch import Batch
from tests.support.history import day_on, work
from tests.support.pipeline import models
from trainer.datasets.collector import Collector, Notes
from trainer.datasets.ransomware_cases import Cases
from trainer.datasets.ransomware_sites import Past, placed
from trainer.recordings.reading import record_events
from trainer.recordings.workloads.index import workload_events


def restore(day):
    story = day_on(day, minute=5)
    job = story.start("C:\\Tools\\restore.exe")
    for path in story.documents(16):
        story.act(job, "file_write", path)
    return story.events


def test_placed_work_gets_the_facts_that_the_agent_gives_it_after_living_through_those_days():
    pipeline = Pipeline(models())
    for day in range(6):
        pipeline.run(Batch([*work(day, "edit"), *restore(day)]))
    lived = pipeline.table.observe(restore(6))
    pipeline.history.take(lived)
    recorded = record_events(restore(6), "ransomware").snapshots
    at_site = placed(recorded, Past(6, nights=6), random.Random(0))
    assert at_site[-1].facts == [one for one in lived if one.spec == "ransomware"][-1].facts
    assert (seen_in(at_site[-1].facts).act_days, seen_in(recorded[-1].facts).days) == (6, 0)


def test_a_restore_is_learnt_from_as_benign_with_and_without_a_history_and_stays_one_case():
    collector = Collector("ransomware", is_public=True)
    recording = record_events(workload_events("copy_over_old_copy"), "ransomware")
    Cases(collector, random.Random(0)).add(recording, lambda process: 0, Notes("restore", "workloads"))
    data = collector.dataset()
    overwritten, usual, rare = data.columns(["documents_written_over", "usual_at_site", "start_rarity"]).toarray().T
    doubtful = overwritten >= 16
    assert {True, False} == set((usual + rare)[doubtful] > 0)
    assert (len(np.unique(data.cases[doubtful])), data.labels.any()) == (1, False)
