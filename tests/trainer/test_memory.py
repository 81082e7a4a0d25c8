"""`format_1/` is a small model that release 0.1.0 trained and fine-tuned on made-up events."""

import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from agent.detection.model_files import MEMORY, SHIPPED, load_model, require_runnable
from feature_spec.errors import InputError
from feature_spec.rereading import kept_events
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from tests.support.stories import Story
from trainer.datasets.corpus import look_up
from trainer.datasets.recordings import Collector, Notes, record_events
from trainer.datasets.sources import Reference
from trainer.learning import memory
from trainer.learning.gate import fine_tune
from trainer.learning.memory import load_learner, save_learner
from trainer.learning.training import train_models
from trainer.recipe import Member, Recipe

OLD_MODEL = Path(__file__).with_name("format_1")
RECIPE = Recipe("intrusion", [Member("q_learning", settings={"steps": 300})])


def recordings(is_public=False):
    collector = Collector("intrusion", is_public)
    for number in range(30):
        for label, command in enumerate(
            [f"backup --job {number} --password hunter2", f"vssadmin delete shadows {number}"]
        ):
            story = Story("secret-host").run(command, through_shell=False)
            story.events[0].user = "CORP\\secret-user"
            collector.add(record_events(story.events, "intrusion"), lambda _, label=label: label, Notes("a", "a"))
    return collector.dataset()


def saved_and_loaded(learner, folder):
    save_learner(learner, folder)
    return load_learner(folder)[0]


def rows_with_sources(learner):
    examples, validation = learner.examples, learner.validation
    rehearsed = [(row, one) for row, sources in zip(examples.matrix, examples.sources, strict=True) for one in sources]
    held = zip(validation.matrix.toarray(), validation.notes["source"], strict=True)
    return rehearsed + [(row, source) for row, source in held if source]


def vector_of(snapshot, model):
    return model.matrix([load_spec(snapshot.spec).features(snapshot.facts)])[0]


@pytest.mark.parametrize("active_rounds", [0, 1])
def test_a_memory_keeps_the_masked_events_behind_its_vectors(active_rounds, tmp_path):
    recipe = msgspec.structs.replace(RECIPE, active_rounds=active_rounds)
    learner = saved_and_loaded(train_models(recipe, [(recordings(), 0)], True)[0], tmp_path)
    kept = rows_with_sources(learner)
    assert len(kept) >= (30 if active_rounds else 60)
    for row, source in kept:
        (again,) = ProcessTable(["intrusion"]).observe(kept_events(source.snapshot))
        assert vector_of(again, learner.model).tolist() == row.tolist()
    text = msgspec.json.encode([source for _, source in kept])
    assert b"--password ***" in text
    assert not any(word in text for word in (b"hunter2", b"secret-host", b"secret-user"))


def test_sources_outlast_fine_tuning(tmp_path):
    data = recordings()
    running = saved_and_loaded(train_models(RECIPE, [(data, 0)], True)[0], tmp_path / "first")
    candidate = fine_tune(running, RECIPE, data.take(np.arange(4)), np.ones(4, bool)).candidate
    tuned = saved_and_loaded(candidate, tmp_path / "second")
    assert [source for _, source in rows_with_sources(tuned)] == [source for _, source in rows_with_sources(running)]


def test_sources_are_bounded_and_every_row_keeps_some(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MAX_REHEARSAL_SOURCES", 7)
    monkeypatch.setattr(memory, "MAX_VALIDATION_SOURCES", 4)
    learner = saved_and_loaded(train_models(RECIPE, [(recordings(), 0)], True)[0], tmp_path)
    assert [len(sources) for sources in learner.examples.sources] == [3, 3]
    assert [bool(source) for source in learner.validation.notes["source"]] == (learner.validation.labels == 1).tolist()


def test_public_data_leaves_only_references(tmp_path):
    learner = saved_and_loaded(train_models(RECIPE, [(recordings(is_public=True), 0)], True)[0], tmp_path)
    sources = [source for _, source in rows_with_sources(learner)]
    assert [type(source) for source in sources] == [Reference] * 60


@pytest.mark.parametrize("name", ["ransomware", "intrusion"])
def test_a_shipped_memory_holds_only_references(name):
    assert {type(source) for _, source in rows_with_sources(load_learner(SHIPPED / name)[0])} == {Reference}


@pytest.mark.parametrize("name", ["ransomware", "intrusion"])
@pytest.mark.parametrize("recording", ["gzip_tree (every_call)", "radar/Akira", "otrf/atomic/collection"])
def test_a_shipped_reference_leads_to_the_snapshot_behind_its_vector(name, recording, public_data, monkeypatch):
    monkeypatch.setenv("VEDETTE_DATA", str(public_data))
    learner = load_learner(SHIPPED / name)[0]
    kept = [(row, source) for row, source in rows_with_sources(learner) if source.recording.startswith(recording)]
    kept = [(row, source) for row, source in kept if source.recording == kept[0][1].recording]
    snapshots = look_up([source for _, source in kept], name)
    assert kept
    for row, source in kept:
        assert vector_of(snapshots[source], learner.model) == pytest.approx(row)


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: data[::-1].copy()], ids=["cut", "garbled"])
def test_damaged_sources_are_named(damage, tmp_path):
    folder = shutil.copytree(SHIPPED / "intrusion", tmp_path / "model")
    tensors = load_file(folder / MEMORY)
    save_file(tensors | {"sources": damage(tensors["sources"])}, folder / MEMORY)
    with pytest.raises(InputError, match="damaged"):
        load_learner(folder)


def test_a_model_of_the_first_release_scores_as_it_did():
    model, stories = require_runnable(load_model(OLD_MODEL)), (Story().encrypt(32), Story().compress(32))
    rows = [vector_of(ProcessTable(["ransomware"]).observe(story.events)[-1], model) for story in stories]
    assert model.assess(np.array(rows)).scores == pytest.approx([0.97886, 0.021668], abs=1e-6)


def test_a_model_of_the_first_release_can_be_fine_tuned(tmp_path):
    running, recipe = load_learner(OLD_MODEL)
    assert recipe.policies[0].settings == {"hidden": [4], "steps": 3000, "learning_rate": 0.01}
    candidate = fine_tune(running, recipe, running.validation.take(np.arange(4)), np.ones(4, bool)).candidate
    tuned = saved_and_loaded(candidate, tmp_path)
    assert tuned.examples.matrix.tolist() == running.examples.matrix.tolist()
    assert rows_with_sources(tuned) == []
