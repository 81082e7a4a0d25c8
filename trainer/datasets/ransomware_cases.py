"""Which snapshots teach the ransomware model what: to alert, to ask, or to wait.

A snapshot without evidence cannot alert, so one that is taught as an attack becomes a question.
"""

import random
from collections.abc import Mapping

from feature_spec.event import Event
from feature_spec.spec import load_spec
from trainer.datasets import synthetic_ransomware
from trainer.datasets.collector import SYNTHETIC, Collector, Notes
from trainer.datasets.sensors import SENSORS
from trainer.recordings.reading import Recording, record_events

SYNTHETIC_ATTACKS = 600
SYNTHETIC_LOOK_ALIKES = 700

_SPEC = "ransomware"
_WORTH_A_QUESTION = ("documents_written_over", "documents_renamed_unseen", "bare_note_folders", "bare_copies")
_ASK_FROM, _WAIT_UP_TO = 16, 10
_ROWS_PER_CASE = 16

Facts = Mapping[str, float]


def add_ordinary_work(collector: Collector, recording: Recording, notes: Notes) -> None:
    """Add a benign recording, except processes that should be asked about, such as one that restores a backup."""
    doubtful = {one.who.id for one in recording.snapshots if _doubt(one.facts) > _WAIT_UP_TO}
    collector.add(recording, lambda process: None if process.who.id in doubtful else 0, notes)


def add_synthetic(collector: Collector, chance: random.Random) -> None:
    """Add the synthetic attacks and look-alikes, each as two sensors would log it."""
    for _ in range(SYNTHETIC_ATTACKS):
        for history in _histories(synthetic_ransomware.attack(chance), chance):
            _add(collector, [facts for facts in history if _shows_attack(facts)], 1)
            # Benign programs do a few such things too, so the first steps of an attack teach the policies to wait.
            _add(collector, [facts for facts in history if _is_early(facts)][:12], 0)
    for _ in range(SYNTHETIC_LOOK_ALIKES):
        for history in _histories(synthetic_ransomware.look_alike(chance), chance):
            _add(collector, [facts for facts in history if not _is_like_an_attack(facts)], 0)


def _histories(events: list[Event], chance: random.Random) -> list[list[dict[str, float]]]:
    recordings = (record_events(sensor(events), _SPEC) for sensor in chance.sample(SENSORS, 2))
    return [
        [one.facts for one in each.snapshots if one.who.pid == synthetic_ransomware.ACTOR_PID] for each in recordings
    ]


def _add(collector: Collector, history: list[dict[str, float]], label: int) -> None:
    """Keeps the first two snapshots, which decide how soon the model alerts, and a spread of the later ones."""
    later = history[2:]
    collector.add_case(history[:2] + later[:: max(1, len(later) // _ROWS_PER_CASE)], label, SYNTHETIC)


def _shows_attack(facts: Facts) -> bool:
    return _strength(facts) >= 4 or _doubt(facts) >= _ASK_FROM or _is_beside_a_sign(facts)


def _is_early(facts: Facts) -> bool:
    return _strength(facts) <= 3 and facts.get("note_folders", 0) <= 3 and not _is_like_an_attack(facts)


def _is_like_an_attack(facts: Facts) -> bool:
    return _doubt(facts) > _WAIT_UP_TO or _is_beside_a_sign(facts)


def _doubt(facts: Facts) -> float:
    return max(facts.get(name, 0) for name in _WORTH_A_QUESTION)


def _is_beside_a_sign(facts: Facts) -> bool:
    return load_spec(_SPEC).has_paired_evidence(facts)


def _strength(facts: Facts) -> float:
    """How much of an attack the facts show. A sensor may log nothing of a method, and such rows would teach noise."""
    direct = max(facts.get(name, 0) for name in ("lone_note_folders", "extension_added", "documents_made_unknown"))
    scrambled = min(facts.get("one_unknown_extension", 0), facts.get("documents_replaced", 0))
    worded = facts.get("note_folders", 0) if facts.get("note_wording") == 2 else 0
    renamed = facts.get("documents_overwritten_and_renamed", 0)
    return max(direct, scrambled / 2, worded, renamed, 1.5 * facts.get("ransom_note_folders", 0))
