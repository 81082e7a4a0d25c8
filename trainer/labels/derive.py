"""Applies lineage.yaml to the recordings and writes processes.csv: `python -m trainer.labels.derive DATA_FOLDER`."""

import csv
import re
import sys
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from feature_spec.event import program_name
from feature_spec.matching import plain_command
from feature_spec.process import Process
from trainer.datasets.recordings import read_recording

LABELS = Path(__file__).with_name("processes.csv")
LABELLED_SETS = ("otrf/atomic", "otrf/compound", "splunk", "eqllib")

Label = Literal["attack", "doubtful", "benign"]


class Rule(msgspec.Struct, forbid_unknown_fields=True):
    process: str
    label: Label
    reason: str
    recording: str = ""
    # Applies only where the parent hands down one of these labels.
    within: list[Label] = []
    children: Label = "benign"


def label_processes(name: str, processes: dict[str, Process], rules: list[Rule]) -> dict[str, Rule]:
    decided: dict[str, Rule] = {}
    rules = [rule for rule in rules if re.search(rule.recording, name)]

    def decide(process: Process) -> Rule:
        if process.who.id not in decided:
            parent = processes.get(process.ancestors[0].id) if process.ancestors else None
            handed_down = decide(parent).children if parent else "benign"
            inherited = Rule(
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


def recordings_in(data: Path) -> dict[str, Path]:
    paths = (path for name in LABELLED_SETS for path in sorted((data / "sysmon" / name).rglob("*.xz")))
    return {str(path.relative_to(data / "sysmon")): path for path in paths}


def main() -> None:
    rules = msgspec.convert(yaml.safe_load(Path(__file__).with_name("lineage.yaml").read_text()), list[Rule])
    with LABELS.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["recording", "process", "label", "reason", "source"])
        for name, path in recordings_in(Path(sys.argv[1])).items():
            processes = read_recording(path, "intrusion").processes
            for key, rule in sorted(label_processes(name, processes, rules).items()):
                if rule.label != "benign" and processes[key].events:
                    writer.writerow([name, key, rule.label, rule.reason, "model-labelled"])


if __name__ == "__main__":
    main()
