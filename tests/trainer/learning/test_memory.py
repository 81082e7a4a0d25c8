"""`format_1/` is a small model that release 0.1.0 trained and fine-tuned on made-up events."""

import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from agent.models import versions as model_versions
from agent.models.files import MEMORY, SHIPPED, load_model, require_runnable
from agent.models.gate.memory import read_memory, unpack_matrix, validation_in
from feature_spec.errors import InputError
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from tests.support.pipeline import Bench
from tests.support.stories import Story
from trainer.datasets.collector import Collector, Notes
from trainer.datasets.sensors import every_call
from trainer.datasets.sources import Reference, reference_to, unpack_sources
from trainer.learning import memory
from trainer.learning.memory import save_learner
from trainer.learning.training import train_models
from trainer.recipe import Member, Recipe
from trainer.recordings.reading import read_recording, record_events
from trainer.recordings.workloads.index import workload_events
from trainer.site.finetune import finetune
from trainer.site.rows import read_base_memory

OLD_MODEL = Path(__file__).with_name("format_1")
RECIPE = Recipe("intrusion", [Member("q_learning", settings={"steps": 300})])


def recordings(is_public=False):
    collector = Collector("intrusion", is_public)
    for number in range(30):
        for label, command in enumerate(
            [
                f"backup --job {number} --password hunter2 secret-host C:\\Users\\secret-user\\a",
                f"vssadmin delete shadows {number}",
            ]
        ):
            story = Story("secret-host").run(command, through_shell=False)
            story.events[0].user = "CORP\\secret-user"
            collector.add(record_events(story.events, "intrusion"), lambda _, label=label: label, Notes("a", "a"))
    return collector.dataset()


def rows_with_sources(folder):
    tensors, width = read_memory(folder), len(load_model(folder).manifest.features)
    sources, validation = unpack_sources(tensors), validation_in(tensors, width)
    rehearsed = zip(unpack_matrix(tensors, "rehearsal", width), sources.rehearsal, strict=True)
    held = zip(validation.matrix[validation.rows], sources.validation, strict=True)
    return [(row, one) for row, found in rehearsed for one in found] + [(row, one) for row, one in held if one]


def vector_of(snapshot, model):
    return model.matrix([load_spec(snapshot.spec).features(snapshot.facts)])[0]


@pytest.mark.parametrize("active_rounds", [0, 1])
def test_a_memory_keeps_the_masked_events_behind_its_vectors(active_rounds, tmp_path):
    recipe = msgspec.structs.replace(RECIPE, active_rounds=active_rounds)
    (learner,) = train_models(recipe, [(recordings(), 0)], True)
    save_learner(learner, tmp_path)
    kept = rows_with_sources(tmp_path)
    assert len(kept) >= (30 if active_rounds else 60)
    for row, source in kept:
        assert vector_of(source.snapshot, learner.model).tolist() == row.tolist()
    text = msgspec.json.encode([source for _, source in kept])
    assert b"--password ***" in text
    assert not any(word in text for word in (b"hunter2", b"secret-host", b"secret-user"))


def test_sources_are_bounded_and_every_row_keeps_some(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MAX_REHEARSAL_SOURCES", 7)
    monkeypatch.setattr(memory, "MAX_VALIDATION_SOURCES", 4)
    save_learner(train_models(RECIPE, [(recordings(), 0)], True)[0], tmp_path)
    tensors = read_memory(tmp_path)
    assert [len(found) for found in unpack_sources(tensors).rehearsal] == [3, 3]
    assert list(map(bool, unpack_sources(tensors).validation)) == (tensors["validation.labels"] == 1).tolist()


def test_public_data_leaves_only_references(tmp_path):
    save_learner(train_models(RECIPE, [(recordings(is_public=True), 0)], True)[0], tmp_path)
    sources = [source for _, source in rows_with_sources(tmp_path)]
    assert [type(source) for source in sources] == [Reference] * 60


@pytest.mark.parametrize("name", ["ransomware", "intrusion"])
def test_a_shipped_memory_holds_only_references(name):
    assert {type(source) for _, source in rows_with_sources(SHIPPED / name)} == {Reference}


@pytest.mark.parametrize("name", ["ransomware", "intrusion"])
@pytest.mark.parametrize("start", ["gzip_tree (every_call)", "radar/Akira", "otrf/atomic/collection"])
def test_a_shipped_memory_holds_the_vectors_and_words_that_its_recordings_give_today(name, start, public_data):
    model, kept = load_model(SHIPPED / name), rows_with_sources(SHIPPED / name)
    first = next(source.recording for _, source in kept if source.recording.startswith(start))
    if "/" in first:
        recording = read_recording(public_data / "sysmon" / first, name)
    else:
        recording = record_events(every_call(workload_events("gzip_tree")), name)
    today = {
        (reference_to(snapshot, first), *vector_of(snapshot, model).astype(np.float32))
        for _, snapshots in recording.histories(name)
        for snapshot in snapshots
    }
    assert {(source, *row) for row, source in kept if source.recording == first} <= today


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: data[::-1].copy()], ids=["cut", "garbled"])
def test_damaged_sources_are_named(damage, tmp_path):
    folder = shutil.copytree(SHIPPED / "intrusion", tmp_path / "model")
    tensors = load_file(folder / MEMORY)
    save_file(tensors | {"sources": damage(tensors["sources"])}, folder / MEMORY)
    with pytest.raises(InputError, match="damaged"):
        read_base_memory(load_model(folder), folder)


def test_a_model_of_the_first_release_scores_as_it_did():
    model, stories = require_runnable(load_model(OLD_MODEL)), (Story().encrypt(32), Story().compress(32))
    rows = [vector_of(ProcessTable(["ransomware"]).observe(story.events)[-1], model) for story in stories]
    assert model.assess(np.array(rows)).scores == pytest.approx([0.97886, 0.021668], abs=1e-6)


def test_a_model_of_the_first_release_can_be_fine_tuned(tmp_path):
    bench = Bench(tmp_path)
    old = model_versions.install(bench.database, OLD_MODEL, "install", "")
    bench.answer(bench.feed(Story().encrypt(9)).finding_ids[0], "malicious")
    assert finetune(bench.database, 1, "ransomware")[0].decision == "promoted"
    tuned = model_versions.running_models(bench.database)["ransomware"].manifest
    assert (tuned.base.version, tuned.base.is_shipped) == (old.manifest.version, False)
