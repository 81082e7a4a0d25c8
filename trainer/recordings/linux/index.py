"""The recordings that are committed, each with its scenario's split and technique."""

from pathlib import Path
from typing import NamedTuple

from trainer.recordings.linux.scenarios import Split, read_scenarios

SCENARIOS = Path(__file__).with_name("scenarios")
RECORDINGS = Path(__file__).with_name("logs")


class Recording(NamedTuple):
    """One scenario as auditd logged it."""

    name: str
    split: Split
    # The kind of work, or the ATT&CK tactic.
    kind: str
    # The ATT&CK id, or "" for benign work.
    technique: str
    path: Path
    # The PIDs of the technique's processes. The others are the login or the server that it came through.
    pids: frozenset[int]


def load_recordings(*splits: Split) -> list[Recording]:
    """The recordings of some splits, or of all."""
    found = []
    for file in sorted(SCENARIOS.glob("*.yaml")):
        for one in read_scenarios(file):
            path = log_path(RECORDINGS, one.name)
            if path.exists() and (not splits or one.split in splits):
                pids = pids_path(RECORDINGS, one.name).read_text().split() if one.technique else []
                found.append(Recording(one.name, one.split, one.kind, one.technique, path, frozenset(map(int, pids))))
    return found


def log_path(folder: Path, name: str) -> Path:
    """Where a scenario's audit log is kept."""
    return folder / f"{name}.log.xz"


def pids_path(folder: Path, name: str) -> Path:
    """Where the PIDs of a technique's processes are kept."""
    return folder / f"{name}.pids"
