"""`processes.csv`: the attackers' processes in the public recordings, named as the recordings name them."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from feature_spec.errors import InputError
from feature_spec.process import Process
from trainer.recordings.reading import recorded_name

LABELS = Path(__file__).with_name("processes.csv")
LABELLED_SETS = ("otrf/atomic", "otrf/compound", "splunk", "eqllib")


def recordings_in(data: Path) -> dict[str, Path]:
    """The recordings that the labels cover, by their name in the table."""
    paths = (path for name in LABELLED_SETS for path in sorted((data / "sysmon" / name).rglob("*.xz")))
    return {path.relative_to(data / "sysmon").as_posix(): path for path in paths}


def read_labels() -> dict[str, dict[str, str]]:
    """By recording and `recorded_name`: `attack` or `doubtful`. Any other process is benign."""
    labels: dict[str, dict[str, str]] = {}
    with LABELS.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            labels.setdefault(row["recording"], {})[row["process"]] = row["label"]
    return labels


def match_labels(recording: str, labels: Mapping[str, str], processes: Iterable[Process]) -> dict[str, str]:
    """One recording's labels by process id. A label that matches nothing would leave its attack to count as benign."""
    names = {process.who.id: recorded_name(process) for process in processes if process.events}
    if unmatched := sorted(labels.keys() - names.values()):
        raise InputError(
            f"{LABELS.name} labels processes that {recording} does not hold ({len(unmatched)}, such as "
            f"{unmatched[0]!r}); `python -m trainer.recordings.labels.derive FOLDER` rebuilds it"
        )
    return {key: labels[name] for key, name in names.items() if name in labels}
