"""Applies lineage.yaml to the recordings and writes processes.csv.

Run it as `python -m trainer.recordings.labels.derive DATA_FOLDER`.
"""

import csv
import re
import sys
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from feature_spec.event import program_name
from feature_spec.knowledge.commands import plain_command
from feature_spec.process import Process
from trainer.recordings.labels.table import LABELS, recordings_in
from trainer.recordings.reading import read_recording, recorded_name

Label = Literal["attack", "doubtful", "benign"]


class LineageRule(msgspec.Struct, forbid_unknown_fields=True):
    """One entry of lineage.yaml, which describes the keys."""

    process: str
    label: Label
    reason: str
    recording: str = ""
    # Applies only where the parent hands down one of these labels.
    within: list[Label] = []
    children: Label = "benign"


def label_processes(name: str, processes: dict[str, Process], rules: list[LineageRule]) -> dict[str, LineageRule]:
    """The rule that decides each process of a recording, by process id."""
    decided: dict[str, LineageRule] = {}
    rules = [rule for rule in rules if re.search(rule.recording, name)]

    def decide(process: Process) -> LineageRule:
        if process.who.id not in decided:
            parent = processes.get(process.ancestors[0].id) if process.ancestors else None
            handed_down = decide(parent).children if parent else "benign"
            inherited = LineageRule(
                "", handed_down, f"descends from a process whose children are {handed_down}", children=handed_down
            )
            text = _describe(process)
            fitting = (rule for rule in rules if not rule.within or handed_down in rule.within)
            decided[process.who.id] = next((rule for rule in fitting if re.search(rule.process, text)), inherited)
        return decided[process.who.id]

    return {key: decide(process) for key, process in processes.items()}


def _describe(process: Process) -> str:
    who = process.who
    if not process.start_times:
        return f"?>{program_name(who.image)} pid {who.pid}"
    parent = program_name(process.ancestors[0].image) if process.ancestors else ""
    return f"{parent}>{program_name(who.image)} {plain_command(who.command_line)}"


def rules_by_name(processes: dict[str, Process], decided: dict[str, LineageRule]) -> dict[str, LineageRule]:
    """By `recorded_name`. Where processes share a name and their labels differ, the name is doubtful."""
    by_name: dict[str, LineageRule] = {}
    for key, rule in decided.items():
        if processes[key].events:
            name = recorded_name(processes[key])
            if by_name.setdefault(name, rule).label != rule.label:
                by_name[name] = LineageRule("", "doubtful", "processes of this name have different labels")
    return by_name


def main() -> None:
    """Write the table anew."""
    rules = msgspec.convert(yaml.safe_load(Path(__file__).with_name("lineage.yaml").read_text()), list[LineageRule])
    rows = [("recording", "process", "label", "reason", "source")]
    for name, path in recordings_in(Path(sys.argv[1])).items():
        processes = read_recording(path, "intrusion").processes
        for process, rule in sorted(rules_by_name(processes, label_processes(name, processes, rules)).items()):
            if rule.label != "benign":
                rows.append((name, process, rule.label, rule.reason, "model-labelled"))
    if len(rows) == 1:
        raise SystemExit(f"{sys.argv[1]} holds none of the recordings (see docs/training.md)")
    with LABELS.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
