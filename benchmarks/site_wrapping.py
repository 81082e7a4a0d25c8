"""Whether one-sided answers make harmless commands alert, through the installed commands. Give seeds, or none for five.

A quiet site answers 50 commands truly, 43 of them attacks, and all are started in one way. After `finetune`, the other
attacks and 500 published harmless commands are started in that way too. The gate does not know those commands, but its
allowance, and the kinds of command in its own list, were chosen with seeds from 100 up in view.
"""

from benchmarks.common import print_table  # isort: skip

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.abuses import abuses
from benchmarks.site import SEEDS
from benchmarks.site_analyst import Analyst, name_in_finding, run
from benchmarks.site_data import Name, Truth, name_of
from feature_spec.event import Event
from trainer.datasets.commands import Command, documented, filled_in, one_liners

ATTACKS_ANSWERED, BENIGN_ANSWERED, BENIGN_LATER, JOBS, RUNS_OF_A_JOB = 43, 7, 500, 10, 30
_SYSTEM = "C:\\Windows\\System32\\"
_CMD, _POWERSHELL = f"{_SYSTEM}cmd.exe", f"{_SYSTEM}WindowsPowerShell\\v1.0\\powershell.exe"


class Start(NamedTuple):
    """A way to start a command."""

    user: str
    parent: str
    image: str
    command_line: str


_DESKTOP = Start("CORP\\ann", "C:\\Windows\\explorer.exe", _CMD, "cmd.exe /c {}")
SITES = {
    "Desktop: `cmd /c` and PowerShell": [
        _DESKTOP,
        _DESKTOP._replace(image=_POWERSHELL, command_line="powershell.exe -Command {}"),
    ],
    "An application: `cmd /c`": [Start("CORP\\ann", "C:\\Vendor\\App\\app.exe", _CMD, 'cmd.exe /c "{} 2>&1"')],
    "An agent: PowerShell": [
        Start("NT AUTHORITY\\SYSTEM", "C:\\Program Files\\Fleet\\agent.exe", _POWERSHELL, "powershell -NoProfile -c {}")
    ],
    "cron: `sh -c`": [Start("root", "/usr/sbin/cron", "/usr/bin/dash", "/bin/sh -c {}")],
    "sshd: `bash -c`": [Start("ann", "/usr/sbin/sshd", "/usr/bin/bash", "bash -c {}")],
    "A terminal: `sudo`": [Start("ann", "/usr/bin/bash", "/usr/bin/sudo", "sudo {}")],
}


class Trial:
    """One site and seed."""

    def __init__(self, starts: list[Start], seed: int, folder: Path) -> None:
        self._starts, self._chance, self._folder = starts, random.Random(seed), folder
        self._system = "linux" if starts[0].image.startswith("/") else "windows"
        self._truths: dict[Name, Truth] = {}

    def _log(self, name: str, commands: list[Command], starts: list[Start]) -> Path:
        events = []
        for command in commands:
            number, start = len(self._truths), self._chance.choice(starts)
            event = Event(
                "process_start", 1_750_000_000.0 + number, f"host-{number}", f"run-{number}", 1000, start.image
            )
            event.command_line = start.command_line.format(filled_in(command.text, self._system, "ann", self._chance))
            event.user, event.parent_uid, event.parent_image = start.user, f"parent-{number}", start.parent
            self._truths[name_of(event.host, event.pid, event.uid, event.image)] = Truth(
                command.is_attack, command.text
            )
            events.append(event)
        (self._folder / name).write_bytes(msgspec.json.Encoder().encode_lines(events))
        return self._folder / name

    def measure(self) -> Counter[str]:
        """The later commands, and those that are flagged before and after the answers."""
        is_linux, shuffled = self._system == "linux", lambda pool: self._chance.sample(pool, len(pool))
        benign = shuffled(one_liners() + documented("linux") if is_linux else documented("windows"))
        attacks = shuffled(abuses(self._system))
        jobs, answered, later = benign[:JOBS], benign[JOBS:][:BENIGN_ANSWERED], benign[JOBS + BENIGN_ANSWERED :]
        analyst = Analyst(self._folder / "state", self._truths, self._chance)
        scheduler, job = (
            ("/usr/lib/systemd/systemd", "/opt/job") if is_linux else (f"{_SYSTEM}svchost.exe", "D:\\job.exe")
        )
        analyst.vedette(
            "replay", self._log("jobs", jobs * RUNS_OF_A_JOB, [Start("", scheduler, job, "job {}")]), "--json"
        )
        analyst.answered = {command.text for command in jobs}
        analyst.vedette("replay", self._log("day", attacks[:ATTACKS_ANSWERED] + answered, self._starts), "--json")
        analyst.answer(analyst.processes())
        result = analyst.finetune()
        counts = Counter(answers=len(result["labels"]), learnt=sum(one["fate"] == "learnt" for one in result["labels"]))
        unanswered = [
            one for one in attacks[ATTACKS_ANSWERED:] + later[:BENIGN_LATER] if one.text not in analyst.answered
        ]
        log, model = self._log("later", unanswered, self._starts), analyst.running_model()
        counts.update(f"all {command.is_attack}" for command in unanswered)
        for when, options in (("before", ()), ("after", ("--model", model) if model else ())):
            flagged = {name_in_finding(finding) for finding in run("replay", log, "--json", *options)}
            counts.update(f"{when} {self._truths[name].is_attack}" for name in flagged)
        return counts


def _row(name: str, seeds: list[int]) -> list[str]:
    trials = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            trials.append(Trial(SITES[name], seed, Path(folder)).measure())
    counts = sum(trials, Counter())
    pairs = (f"{counts[f'{when} True']:,} / {counts[f'{when} False']:,}" for when in ("all", "before", "after"))
    worst = max((one["after False"] - one["before False"]) / one["all False"] for one in trials)
    return [name, f"{counts['learnt']} of {counts['answers']}", *pairs, f"{worst:.1%}"]


def main() -> None:
    """Cells are attacks / harmless commands, summed over the seeds."""
    seeds = [int(seed) for seed in sys.argv[1:]] or list(SEEDS)
    columns = ("Started by", "Answers learnt", "Later commands", "Flagged before", "After", "Most harmless added")
    print_table(columns, (_row(name, seeds) for name in SITES))


if __name__ == "__main__":
    main()
