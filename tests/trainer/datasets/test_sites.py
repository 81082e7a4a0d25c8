"""The rows of assembled sites: true labels, real histories, and nothing that teaches to excuse a strong sign."""

import random

import msgspec
import numpy as np
import pytest

from feature_spec.extractors.history import HistoryFacts
from tests.support.history import work
from tests.support.rules import rules_of, sigma
from trainer.datasets.collector import Collector, Notes
from trainer.datasets.dataset import hold_out
from trainer.datasets.sites import add_sites
from trainer.datasets.stock import Stock, pieces_of
from trainer.learning.buffers import Buffer, task_for
from trainer.learning.fitting import new_learner
from trainer.recipe import load_recipe
from trainer.recordings.reading import record_events


@pytest.fixture(scope="module")
def data():
    collector, pieces = Collector("intrusion"), {0: [], 1: []}
    for number in range(25):
        for label, acts in ((0, ("edit", "users", "dump")), (1, ("edit", "service"))):
            recording = record_events(work(0, *acts, host=f"host{number}"), "intrusion")
            notes = Notes(f"{label} {number}", "attacked" if label else "lab")
            collector.add(recording, lambda process, label=label: label, notes)
            pieces[label] += pieces_of(recording, lambda process, label=label: label, notes)
    rules = rules_of(sigma({"CommandLine|contains": "Sync"}, "sync", "medium"))
    add_sites(collector, [Stock({"lab": pieces[0]}, pieces[0], pieces[1], pieces[1], rules)], random.Random(0))
    return collector.dataset()


def column(data, name):
    return data.columns([name]).toarray()[:, 0]


def test_each_row_keeps_its_label_and_gets_the_history_of_its_site(data):
    at_sites = data.take(np.flatnonzero(data.notes["site"] == "lab"))
    assert ((column(at_sites, "persistence_signs") > 0) == at_sites.labels).all()
    is_usual, is_new = column(at_sites, "usual_at_site") > 0.8, column(at_sites, "dual_use_sign_rarity") > 0.7
    assert (set(at_sites.labels[is_usual]), set(at_sites.labels[is_new])) == ({0}, {1})
    assert column(data, "strong_signs").any()
    assert not column(at_sites, "strong_signs").any()


def test_an_attack_that_shows_nothing_is_still_learnt_from(data):
    kept = data.as_recorded().without_early_rows()
    assert ((kept.labels == 1) & (column(kept, "evidence") == 0)).sum() == 25


def test_a_process_is_on_one_side_of_a_split_at_all_its_sites(data):
    training, validation = hold_out(data, 0.3, 0)
    assert set(data.cases) == set(data.as_recorded().cases)
    assert set(training.cases).isdisjoint(validation.cases)


def test_a_lab_that_is_left_out_takes_its_sites_with_it(data):
    assert set(data.without_groups(["lab"]).notes["site"]) == {""}


def test_policies_that_never_met_a_history_are_not_given_one(data):
    def inputs(rows):
        return set(new_learner(load_recipe("intrusion"), rows, rows, 0).model.manifest.policy_inputs)

    assert inputs(data) >= set(HistoryFacts.feature_names)
    assert inputs(data.as_recorded()).isdisjoint(HistoryFacts.feature_names)
    assert ("service_created" in inputs(data), "service_created" in inputs(data.as_recorded())) == (False, True)


def test_synthetic_rows_do_not_outvote_real_ones():
    labels, synthetic = np.array([0, 0, 1, 1]), np.array([False, True, False, True])
    buffer = Buffer(np.eye(4), np.zeros(4), labels, np.array([90, 10, 1, 99.0]), synthetic, 0, [])
    recipe = msgspec.structs.replace(load_recipe("intrusion").for_sites(), shaping="none")
    chances = task_for(recipe, recipe.policies[0], buffer).chances
    assert (chances[1] / chances[0], chances[3] / chances[2]) == pytest.approx((1 / 9, 1))
