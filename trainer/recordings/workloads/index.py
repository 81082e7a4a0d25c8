"""The workloads that are committed, and their events."""

from pathlib import Path

import yaml

from feature_spec.event import Event
from trainer.recordings.reading import events_in

WORKLOADS = Path(__file__).with_name("workloads.yaml")


def workload_names(part: str) -> list[str]:
    """The workloads of one part of workloads.yaml."""
    return list(yaml.safe_load(WORKLOADS.read_text())[part])


def workload_events(name: str) -> list[Event]:
    """Every call that strace recorded of one workload."""
    return events_in(events_path(name))


def events_path(name: str) -> Path:
    """Where a workload's events are kept."""
    return Path(__file__).with_name("events") / f"{name}.jsonl.xz"
