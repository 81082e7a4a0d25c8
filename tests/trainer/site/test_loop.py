"""Labels change the running model only for the better, and drift is noticed."""

import json

import numpy as np
import pytest

from agent.models import versions as model_versions
from agent.store import scores
from agent.store.database import Database
from agent.triage.cases.queue import ranked_cases
from agent.triage.labels import answers
from agent.triage.labels.targets import Target, find_target
from tests.support.running import command, json_lines
from tests.support.stories import Story
from trainer.site.drift import watch_drift
from trainer.site.finetune import finetune


def replayed(tmp_path, story):
    (tmp_path / "events.jsonl").write_bytes(story.lines())
    found = json_lines(command("replay", tmp_path / "events.jsonl", "--state", tmp_path / "state", "--json").stdout)
    database = Database(tmp_path / "state")
    return database, [find_target(database, one["finding_info"]["uid"]).cases[0] for one in found]


def version(database, slot="intrusion"):
    return model_versions.running_models(database)[slot].manifest.version


def test_a_right_label_is_promoted_with_its_history_and_rollback_undoes_it(tmp_path):
    database, _ = replayed(tmp_path, Story().doubtful())
    before = version(database)
    answers.give(database, Target(ranked_cases(database, 1)), "malicious", "ann", "")
    assert [one.decision for one in finetune(database, 3)] == ["skipped", "skipped"]
    (result,) = finetune(database, 1, "intrusion")
    assert result.decision == "promoted", result.reason
    manifest = model_versions.running_models(database)["intrusion"].manifest
    assert (manifest.parent, len(manifest.labels), result.labels[0].fate) == (before, 1, "learnt")
    command("models", "rollback", "intrusion", "--state", tmp_path / "state")
    assert version(database) == before
    assert finetune(database, 1, "intrusion")[0].decision == "skipped"


@pytest.mark.parametrize(("later", "drifting"), [(0.02, False), (0.4, True)])
def test_a_lasting_shift_in_scores_is_drift_and_brings_fine_tuning_forward(later, drifting, tmp_path):
    database, _ = replayed(tmp_path, Story().doubtful())
    chance = np.random.default_rng(0)
    for share in [0.02, 0.02, later, later]:
        scores.add(database, version(database), (chance.random(1500) < share).tolist())
    assert watch_drift(database)["intrusion"].drifting == drifting
    status = json.loads(command("status", "--json", "--state", tmp_path / "state").stdout)
    assert status["drift"]["intrusion"]["drifting"] == drifting
    assert finetune(database, 3, "intrusion")[0].reason.endswith(f"{1 if drifting else 3} needed")
