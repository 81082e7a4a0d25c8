"""The data that each shipped model is trained on. `trainer.datasets.public` says where each set is published."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from agent.config import RulesPath
from agent.rules.files import default_cache_folder
from agent.rules.loading import link, read_paths
from feature_spec.errors import InputError
from feature_spec.event import STAND_IN
from feature_spec.process import Process
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import load_spec
from trainer.datasets import ransomware_cases, synthetic_intrusion
from trainer.datasets.collector import Collector, Labeller, Notes
from trainer.datasets.dataset import Dataset
from trainer.datasets.public import data_folder
from trainer.datasets.sensors import SENSORS, Sensor, every_call
from trainer.datasets.sites import add_sites
from trainer.datasets.stock import Piece, pieces_of, stock_of
from trainer.recordings.labels.table import match_labels, read_labels, recordings_in
from trainer.recordings.linux.index import load_recordings
from trainer.recordings.reading import Recording, read_recording, read_with_and_without, record_events
from trainer.recordings.workloads.index import workload_events, workload_names


def load_corpus(detector: str) -> Dataset:
    """All the training data of a shipped model."""
    collector = Collector(detector, is_public=True)
    _CORPORA[detector](collector, data_folder(), detector)
    return collector.dataset()


def _add_ransomware_corpus(collector: Collector, data: Path, spec: str) -> None:
    cases = ransomware_cases.Cases(collector, random.Random(0))
    for name, path in _radar_runs(data).items():
        cases.add(read_recording(path, spec), radar_labeller(path), Notes(name, path.name.partition("-")[0]))
    for name, recording, label in attack_recordings(data, partial(read_recording, spec=spec), "otrf/"):
        # A ransomware family stays in one fold. These recordings have no family, so each is a group of its own.
        cases.add(recording, partial(_benign_only, label), Notes(name, name))
    for name, recording in (*workloads("training", spec), *workloads("look_alikes_training", spec)):
        cases.add(recording, lambda process: 0, Notes(name, "workloads", "workload"))
    for work in load_recordings("train"):
        notes = Notes(f"linux/{work.name}", "linux", "workload")
        cases.add(read_recording(work.path, spec), lambda process: 0, notes)
    cases.add_synthetic()


def _add_intrusion_corpus(collector: Collector, data: Path, spec: str) -> None:
    rules, pieces = public_rules(data), list[Piece]()
    for recording, label, notes in _intrusion_recordings(data, partial(read_with_and_without, spec=spec, rules=rules)):
        collector.add(recording, label, notes)
        pieces += pieces_of(recording, label, notes)
    _add_workloads(collector, spec, [every_call])
    histories = add_sites(collector, stock_of(pieces, rules, random.Random(0)), random.Random(0))
    synthetic_intrusion.add_rows(collector, load_spec(spec), histories, random.Random(0))


def _intrusion_recordings(data: Path, read: Callable[[Path], Recording]) -> Iterator[tuple[Recording, Labeller, Notes]]:
    for name, path in _radar_runs(data).items():
        # Only its ordinary Windows 11 processes are used. The ransomware itself trains the other detector.
        yield read(path), partial(_benign_only, radar_labeller(path)), Notes(name, "radar")
    for name, recording, label in attack_recordings(data, read):
        yield recording, label, Notes(name, name.partition("/")[0])
    for one in load_recordings("train", "attack_dev"):
        yield read(one.path), partial(_is_among, one.pids), Notes(f"linux/{one.name}", "linux", "workload")


def _is_among(pids: frozenset[int], process: Process) -> int:
    return int(process.who.pid in pids)


_CORPORA = {"ransomware": _add_ransomware_corpus, "intrusion": _add_intrusion_corpus}


def public_rules(data: Path) -> RuleSet:
    """SigmaHQ's rules. Only the levels of their matches reach a model."""
    return link(read_paths([RulesPath(path=str(data / "sigma" / "rules.tar.xz"))], default_cache_folder())).rules


def _radar_runs(data: Path) -> dict[str, Path]:
    return {f"radar/{path.name}": path for path in sorted((data / "sysmon" / "radar").glob("*.csv*"))}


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


def _benign_only(label: Labeller, process: Process) -> int | None:
    return 0 if label(process) == 0 else None


def attack_recordings(
    data: Path, read: Callable[[Path], Recording], prefix: str = ""
) -> Iterator[tuple[str, Recording, Labeller]]:
    labels, paths = read_labels(), recordings_in(data)
    if missing := sorted(name for name in labels.keys() - paths.keys() if name.startswith(prefix)):
        raise InputError(f"{data} lacks {len(missing)} of the labelled recordings, such as sysmon/{missing[0]}")
    for name, path in paths.items():
        if name.startswith(prefix):
            recording = read(path)
            known = match_labels(name, labels.get(name, {}), recording.processes.values())
            yield name, recording, partial(class_of, known)


def class_of(labels: dict[str, str], process: Process) -> int | None:
    """The label of a process in a labelled recording, given those that `match_labels` found."""
    if not process.who.image and not process.start_times and process.who.id not in labels:
        # An account's stand-in, or a script's process that is known only by its PID, has no lineage to be labelled by.
        return None if process.who.uid.startswith(STAND_IN) or "script_block" in process.sampled else 0
    return {"benign": 0, "attack": 1, "doubtful": None}[labels.get(process.who.id, "benign")]


def workloads(part: str, spec: str, sensors: list[Sensor] = SENSORS) -> Iterator[tuple[str, Recording]]:
    """Each workload of one part, such as `training` or `kept_out`, as each sensor would log it."""
    for name in workload_names(part):
        events = workload_events(name)
        for sensor in sensors:
            yield f"{name} ({sensor.__name__})", record_events(sensor(events), spec)


def _add_workloads(collector: Collector, spec: str, sensors: list[Sensor]) -> None:
    for name, recording in workloads("training", spec, sensors):
        collector.add(recording, lambda process: 0, Notes(name, "workloads", "workload"))
