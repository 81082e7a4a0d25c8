"""Which snapshots teach the ransomware model, and at which sites they are placed."""

import random
from collections.abc import Iterable, Mapping

from feature_spec.event import Event
from feature_spec.extractors.history import HistoryFacts, seen_in
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec
from trainer.datasets import synthetic_ransomware
from trainer.datasets.collector import SYNTHETIC, Collector, Labeller, Notes
from trainer.datasets.ransomware_sites import Past, Work, past_of_attack, past_of_ordinary_work, placed, with_habits
from trainer.datasets.sensors import SENSORS
from trainer.recordings.reading import Recording, record_events, recorded_name

SYNTHETIC_ATTACKS = 9000
SYNTHETIC_LOOK_ALIKES = 4000
# Beside a site with no history, a real process is placed at so many that have one, and a synthetic one at one.
SITES = 6

_SPEC = "ransomware"
_WORTH_A_QUESTION = ("documents_written_over", "documents_renamed_unseen", "bare_note_folders", "bare_copies")
_ASK_FROM, _WAIT_UP_TO = 16, 10
_PLAIN_ABOVE, _ONE_PLAIN_IN = 8, 10
_ROWS_PER_CASE = 16

Facts = Mapping[str, float]


class Cases:
    """Adds each process to a collector as it is with no history, and as it would be at some sites that have one."""

    def __init__(self, collector: Collector, chance: random.Random) -> None:
        self._collector, self._chance = collector, chance
        # The real benign processes so far that a history would count. They are the other jobs at later sites.
        self._jobs: list[Work] = []

    def add(self, recording: Recording, labeller: Labeller, notes: Notes) -> None:
        """Add a real recording."""
        self._collector.add(recording, labeller, notes)
        at_site = notes._replace(site="workloads")
        for process, work in recording.histories(_SPEC):
            if (label := labeller(process)) is not None and with_habits(work):
                for _ in range(SITES):
                    past = past_of_attack(self._chance) if label else past_of_ordinary_work(self._chance)
                    for one in self._at_site(work, past):
                        self._collector.add_at_site(recorded_name(process), one.facts, label, at_site)
                self._jobs += [] if label else [with_habits(work)]

    def add_synthetic(self) -> None:
        """Add the synthetic attacks and look-alikes, each as two sensors would log it."""
        chance = self._chance
        for _ in range(SYNTHETIC_ATTACKS):
            for work in _as_two_sensors_log(synthetic_ransomware.attack(chance), chance):
                sites = work, self._at_site(work, past_of_attack(chance))
                self._add_case((_telling(each) for each in sites), 1)
        for _ in range(SYNTHETIC_LOOK_ALIKES):
            for work in _as_two_sensors_log(synthetic_ransomware.look_alike(chance), chance):
                sites = work, self._at_site(work, past_of_ordinary_work(chance, may_be_loose=True))
                self._add_case(([one for one in each if not _is_like_an_attack(one.facts)] for each in sites), 0)

    def _at_site(self, work: Work, past: Past) -> list[Snapshot]:
        """Those snapshots whose features the site's history changes."""
        spec, of_history = load_spec(_SPEC), set(HistoryFacts.feature_names)
        snapshots = placed(work, past, self._chance, self._jobs) if with_habits(work) else []
        return [one for one in snapshots if not of_history.isdisjoint(spec.features(one.facts))]

    def _add_case(self, sites: Iterable[Work], label: int) -> None:
        """Keeps the first two snapshots, which decide how soon the model alerts, and a spread of the later ones."""
        kept = [one for work in sites for one in (*work[:2], *work[2 :: max(1, (len(work) - 2) // _ROWS_PER_CASE)])]
        self._collector.add_case([one.facts for one in kept], label, SYNTHETIC)


def _as_two_sensors_log(events: list[Event], chance: random.Random) -> list[Work]:
    recordings = (record_events(sensor(events), _SPEC) for sensor in chance.sample(SENSORS, 2))
    return [[one for one in each.snapshots if one.who.pid == synthetic_ransomware.ACTOR_PID] for each in recordings]


def _telling(work: Work) -> Work:
    """An attack's snapshots that show it. Plain ones are many and easy, and would crowd out the doubtful ones."""
    shown = [one for one in work if _shows_attack(one.facts)]
    plain = [one for one in shown if _strength(one.facts) > _PLAIN_ABOVE]
    return [one for one in shown if _strength(one.facts) <= _PLAIN_ABOVE] + plain[::-_ONE_PLAIN_IN]


def _shows_attack(facts: Facts) -> bool:
    return _strength(facts) >= 4 or _doubt(facts) >= _ASK_FROM or _is_beside_a_sign(facts)


def _is_like_an_attack(facts: Facts) -> bool:
    """Recordings show how often such work is benign on its first night, so no synthetic row has a say in that."""
    return (_doubt(facts) > _WAIT_UP_TO and not seen_in(facts).act_days) or _is_beside_a_sign(facts)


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
