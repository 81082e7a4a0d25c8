"""The data that each shipped model is trained on. docs/training.md says where each set is published."""

import csv
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from feature_spec.errors import InputError
from feature_spec.event import Event
from feature_spec.formats.reading import read_path
from feature_spec.process import Process
from feature_spec.spec import load_spec
from trainer.datasets import synthetic_intrusion, synthetic_ransomware
from trainer.datasets.dataset import Dataset
from trainer.datasets.recordings import Collector, Labeller, Recording, read_recording, record_events
from trainer.datasets.sensors import SENSORS
from trainer.labels.derive import LABELS, recordings_in

WORKLOADS = Path(__file__).parent.parent / "workloads"
SYNTHETIC_ATTACKS = 400
SYNTHETIC_LOOK_ALIKES = 500


def data_folder() -> Path:
    folder = Path(os.environ.get("VEDETTE_DATA", "../shared/data"))
    if not (folder / "sysmon" / "radar").is_dir():
        raise InputError(
            f"the public recordings are not in {folder}: set VEDETTE_DATA (see docs/training.md), or name your own data"
        )
    return folder


def load_corpus(detector: str) -> Dataset:
    data, collector = data_folder(), Collector(detector)
    _add_radar(collector, data, detector)
    _add_attack_recordings(collector, data, detector)
    for name, recording in workloads("training", detector):
        collector.add(recording, lambda process: 0, name, "workloads", "workload")
    chance = random.Random(0)
    if detector == "ransomware":
        _add_synthetic_ransomware(collector, chance)
    else:
        for facts, label in synthetic_intrusion.rows(load_spec(detector), chance):
            collector.add_case([facts], label, ("synthetic", "synthetic", "synthetic", ""))
    return collector.dataset()


def radar_labeller(path: Path) -> Labeller:
    """The sample is the executable whose path holds its hash, or Medusa's copy. Their children are left out."""
    sha256 = path.name.partition("-")[2][:64]

    def is_sample(image: str) -> bool:
        return sha256 in image or image.lower().endswith("\\appdata\\roaming\\svhost.exe")

    def label(process: Process) -> int | None:
        if is_sample(process.who.image):
            return 1
        return None if any(is_sample(ancestor.image) for ancestor in process.ancestors) else 0

    return label


def _add_radar(collector: Collector, data: Path, detector: str) -> None:
    for path in sorted((data / "sysmon" / "radar").glob("*.csv*")):
        label = radar_labeller(path)
        recording = read_recording(path, detector)
        if detector == "ransomware":
            collector.add(recording, label, f"radar/{path.name}", path.name.partition("-")[0])
        else:
            # Its Windows 11 background is benign data; the ransomware is the other detector's business.
            collector.add(recording, _benign_only(label), f"radar/{path.name}", "radar")


def _benign_only(label: Callable[[Process], int | None]) -> Callable[[Process], int | None]:
    return lambda process: 0 if label(process) == 0 else None


def process_labels() -> dict[str, dict[str, str]]:
    """By recording and process id: `attack` or `doubtful`. Any other process is benign."""
    labels: dict[str, dict[str, str]] = {}
    with LABELS.open(newline="") as file:
        for row in csv.DictReader(file):
            labels.setdefault(row["recording"], {})[row["process"]] = row["label"]
    return labels


def _add_attack_recordings(collector: Collector, data: Path, detector: str) -> None:
    labels = process_labels()
    classes = {"benign": 0, "attack": 1 if detector == "intrusion" else None, "doubtful": None}
    for name, path in recordings_in(data).items():
        lab = name.partition("/")[0]
        if detector == "intrusion" or lab == "otrf":
            known = labels.get(name, {})
            collector.add(
                read_recording(path, detector),
                lambda process, known=known: classes[known.get(process.who.id, "benign")],  # type: ignore[misc]
                name,
                # Among ransomware families, each OTRF recording is a group of its own.
                lab if detector == "intrusion" else name,
            )


def workloads(part: str, detector: str) -> Iterator[tuple[str, Recording]]:
    """Each workload of `training` or `kept_out`, as each sensor would log it."""
    for name in yaml.safe_load((WORKLOADS / "workloads.yaml").read_text())[part]:
        events = [event for batch in read_path(WORKLOADS / "recordings" / f"{name}.jsonl.xz") for event in batch.events]
        for sensor in SENSORS if detector == "ransomware" else SENSORS[:1]:
            yield f"{name} ({sensor.__name__})", record_events(sensor(events), detector)


def _add_synthetic_ransomware(collector: Collector, chance: random.Random) -> None:
    def add(events: list[Event], label: int) -> None:
        for sensor in chance.sample(SENSORS, 2):
            recording = record_events(sensor(events), "ransomware")
            actor = [one.facts for one in recording.snapshots if one.who.uid == synthetic_ransomware.ACTOR]
            classes = {0: actor}
            if label:
                # Benign programs do a few such things too, so the first steps of an attack teach the policies to wait.
                early = [facts for facts in actor if _evidence(facts) <= 3 and facts.get("note_folders", 0) <= 3]
                classes = {1: [facts for facts in actor if _evidence(facts) >= 4], 0: early[:12]}
            for taught, shown in classes.items():
                collector.add_case(
                    shown[:: max(1, len(shown) // 16)], taught, ("synthetic", "synthetic", "synthetic", "")
                )

    for _ in range(SYNTHETIC_ATTACKS):
        add(synthetic_ransomware.attack(chance), 1)
    for _ in range(SYNTHETIC_LOOK_ALIKES):
        add(synthetic_ransomware.look_alike(chance), 0)


def _evidence(facts: dict[str, float]) -> float:
    """Some sensors see nothing of some methods. Calling such a view an attack would teach noise."""
    direct = max(facts.get(name, 0) for name in ("lone_note_folders", "extension_added", "documents_made_unknown"))
    scrambled = min(facts.get("one_unknown_extension", 0), facts.get("documents_replaced", 0))
    worded = facts.get("note_folders", 0) if facts.get("note_wording") == 2 else 0
    return max(direct, scrambled / 2, worded, 1.5 * facts.get("ransom_note_folders", 0))
