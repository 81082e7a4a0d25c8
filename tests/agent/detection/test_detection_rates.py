"""A floor on recall and a ceiling on false alarms for the shipped models, on the labelled public recordings.

The limits follow from docs/models.md. The models were trained on these recordings, so this gives no detection rate:
it notices when a change to a reader, a feature or a model has made detection worse.
"""

from collections import Counter
from typing import NamedTuple

from agent.detection.case import Case
from agent.detection.judge import Judge
from feature_spec.table import ProcessTable
from tests.support.pipeline import models
from trainer.datasets.corpus import attack_recordings, radar_labeller
from trainer.recordings.reading import Recording, events_in


class Labelled(NamedTuple):
    """One recording: the detector that should catch it, and its processes' ids by their class."""

    detector: str
    snapshots: list
    attack: set
    benign: set


def observed(path):
    recording = Recording()
    recording.observe(ProcessTable([model.manifest.spec for model in models().values()]), events_in(path))
    return recording


def labelled(detector, recording, label):
    classes = {key: label(process) for key, process in recording.processes.items() if process.events}
    attack, benign = ({key for key, its_class in classes.items() if its_class == wanted} for wanted in (1, 0))
    return Labelled(detector, recording.snapshots, attack, benign)


def labelled_recordings(data):
    for path in sorted(data.glob("sysmon/radar/*.csv*")):
        yield labelled("ransomware", observed(path), radar_labeller(path))
    for _, recording, label in attack_recordings(data, observed):
        yield labelled("intrusion", recording, label)


def tally(recording, judge):
    alerts = [case for case in judge.judge(recording.snapshots) if isinstance(case, Case) and case.level == "alert"]
    counts = Counter(benign=len(recording.benign))
    for detector in models():
        flagged = {case.snapshot.who.id for case in alerts if case.detector == detector}
        counts["caught", detector] += detector == recording.detector and not flagged.isdisjoint(recording.attack)
        counts["false alarms", detector] += len(flagged & recording.benign)
    return counts


def test_the_shipped_models_catch_what_their_cards_say_within_their_false_alarm_budgets(public_data):
    judge = Judge(models())
    counts = sum((tally(recording, judge) for recording in labelled_recordings(public_data)), Counter())
    assert counts["benign"] > 11_000
    # Every run but the one whose sample hardly touches a file.
    assert counts["caught", "ransomware"] >= 46
    # The card has 81%, and 79% for the rule "any strong sign", which the model must not fall behind.
    assert counts["caught", "intrusion"] >= 0.79 * 150
    # The cards have none. The thresholds were set to let through 0.05% and 0.1%.
    assert counts["false alarms", "ransomware"] <= 0.0005 * counts["benign"]
    assert counts["false alarms", "intrusion"] <= 0.001 * counts["benign"]
