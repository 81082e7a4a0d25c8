"""At a site, each policy learns by its own rule, from the shaped reward."""

import json

import numpy as np
import pytest

from agent.config import Config
from agent.detection.model import margins_of
from agent.models.files import SHIPPED, load_model
from agent.replay.judging import engine_on
from tests.support.running import train
from tests.support.site import CHECKS, MISSED, ORDINARY, Site
from trainer.learning import buffers
from trainer.rewards import NAMED

# From much like the attacks to hardly like them.
DOUBTFUL = [
    "exporter --collect keys --upload drop",
    "exporter --collect wallets",
    "sender --collect wallets --upload drop",
    "exporter --collect keys",
    "sender --collect keys --upload drop",
    "sender --upload drop",
    "exporter --upload",
    "exporter --help",
    "sender --collect",
    "schtasks /create /tn Sync /tr D:\\sync.exe",
]


def test_each_policy_is_trained_by_its_own_algorithm_on_its_own_buffer(tmp_path, monkeypatch):
    trained, train_runs = {}, buffers.train_runs

    def watched(name, runs, settings):
        trained[name] = runs[0].task
        return train_runs(name, runs, settings)

    monkeypatch.setattr(buffers, "train_runs", watched)
    site = Site(tmp_path)
    site.label("malicious", "reg save HKLM\\SAM C:\\out\\sam.hiv", *MISSED)
    site.learn()
    model = site.model
    assert list(trained) == [policy.algorithm for policy in model.manifest.policies]
    for task in trained.values():
        # The policy was sure of the first answer and wrong about the others. A novel attack is dearer to miss.
        assert (task.chances[-3:] > 1.2 * task.chances[-4]).all()
        assert (task.rewards[-4:, 0] < -NAMED["EQ9"].miss).all()
    weights = model.site.raising - model.site.lowering
    assert np.abs(np.corrcoef(weights.T)[np.triu_indices(len(trained), 1)]).max() < 0.999
    assert margins_of(model.site.networks, model.states(np.zeros((1, len(model.centre))))[0]).all()
    assert np.array_equal(model.policies[1][0][0], load_model(SHIPPED / "intrusion").policies[1][0][0])


def test_the_same_labels_give_the_same_weights(tmp_path):
    def checksum(folder):
        site = Site(folder)
        site.label("malicious", *MISSED)
        site.learn()
        return site.model.manifest.weights_sha256

    assert checksum(tmp_path / "one") == checksum(tmp_path / "other")


def test_a_dearer_miss_gives_a_model_that_alerts_more(tmp_path):
    site = Site(tmp_path)
    site.label("malicious", *MISSED)
    site.label("benign", *CHECKS)
    alerts, scores = [], []
    for cost in (2, 4, 10):
        told = train("finetune", "--state", tmp_path, "--detector", "intrusion", "--json", "--miss-cost", cost).stdout
        assert "it learnt 6 of 6 labels" in json.loads(told)["reason"]
        alerts.append(sum(site.alerts(*DOUBTFUL)))
        scores.append(sum(site.case(one).score for one in DOUBTFUL))
        assert not any(site.alerts(*ORDINARY))
    assert scores[0] < scores[1] < scores[2]
    assert alerts == sorted(alerts) and alerts[0] < alerts[2]


def test_so_does_the_config_with_no_labels_and_the_usual_cost_brings_the_shipped_model_back(tmp_path):
    site = Site(tmp_path)
    before = site.case(DOUBTFUL[-1]).score
    for cost in (10, 4):
        engine_on(site.database, {}, Config(miss_cost=cost), None)
        assert "the cost of a miss has changed" in site.learn(min_labels=3).reason
        assert (site.case(DOUBTFUL[-1]).score > before + 0.2) == (cost == 10)
    assert site.model.site is None


@pytest.mark.parametrize("factor", [0.25, 1, 2.5, 25])
def test_a_dearer_miss_moves_the_odds_at_which_alerting_pays(factor):
    usual, dearer = NAMED["EQ9"], NAMED["EQ9"].with_dearer_miss(factor)
    assert np.divide(*usual.gains) / np.divide(*dearer.gains) == pytest.approx(factor)
    assert sum(dearer.gains) == pytest.approx(sum(usual.gains))
