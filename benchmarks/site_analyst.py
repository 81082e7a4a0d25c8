"""An analyst who knows the truth, and works one state folder through the installed commands."""

import json
import random
import shutil
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.common import VEDETTE
from benchmarks.site_data import Name, Truth, name_of

ANSWERS_A_DAY = 25
FINDINGS_A_DAY = 10

# An id that `queue label` takes, with the truth of its process.
Item = tuple[str, Truth]


def run(*arguments: object, trainer: bool = False) -> list[dict[str, Any]]:
    """The JSON lines of a command that must succeed."""
    call = [f"{VEDETTE}-train" if trainer else VEDETTE, *map(str, arguments)]
    return [json.loads(line) for line in subprocess.run(call, capture_output=True, check=True).stdout.splitlines()]


def name_in_finding(finding: dict[str, Any]) -> Name:
    """The process that a finding is about."""
    process, device = finding["evidences"][0]["process"], finding["device"]
    return name_of(
        device.get("hostname") or device["uid"], process.get("pid"), process.get("uid", ""), process.get("name", "")
    )


class Analyst:
    """Never answers one command twice, and passes over doubtful processes."""

    def __init__(self, state: Path, truths: dict[Name, Truth], chance: random.Random) -> None:
        self.state, self._truths, self._chance = state, truths, chance
        self.answered: set[str] = set()

    def copy(self, state: Path) -> "Analyst":
        """The same analyst on a copy of the state."""
        other = Analyst(shutil.copytree(self.state, state), self._truths, self._chance)
        other.answered = set(self.answered)
        return other

    def vedette(self, *arguments: object) -> list[dict[str, Any]]:
        """Run a command on the state."""
        return run(*arguments, "--state", self.state)

    def _unanswered(self, named: list[tuple[str, Name]]) -> list[Item]:
        by_command: dict[str, Item] = {}
        for item_id, name in named:
            if (truth := self._truths.get(name)) and truth.command not in self.answered:
                by_command.setdefault(truth.command, (item_id, truth))
        return list(by_command.values())

    def _listed(self, *arguments: object) -> list[tuple[str, Name]]:
        rows = [row for row in self.vedette(*arguments, "--json") if row.get("detector") != "ransomware"]
        return [(row["id"], name_of(row["host"], row["pid"], row["uid"], row["image"])) for row in rows]

    def findings(self) -> list[Item]:
        """The new findings, in random order."""
        new = [one for one in self.vedette("alerts", "--json") if one["unmapped"]["status"] == "new"]
        named = [
            (one["finding_info"]["uid"], name_in_finding(one))
            for one in new
            if "intrusion" in one["finding_info"]["types"]
        ]
        return self._unanswered(self._chance.sample(named, len(named)))

    def processes(self) -> list[Item]:
        """One process for each distinct command so far, in random order."""
        found = self._unanswered(sorted(self._listed("processes", "--limit", 1_000_000), key=lambda pair: pair[0]))
        return self._chance.sample(found, len(found))

    def days_work(self) -> list[Item]:
        """Some findings, then the top of the queue, then more findings if the queue runs out."""
        findings, questions = self.findings(), self._unanswered(self._listed("queue", "list", "--all"))
        in_order = (*findings[:FINDINGS_A_DAY], *questions, *findings[FINDINGS_A_DAY:])
        return list({truth.command: (item_id, truth) for item_id, truth in in_order}.values())[:ANSWERS_A_DAY]

    def answer(self, items: list[Item], wrong: set[int] | range = range(0)) -> None:
        """Answer truly, but for the items at the `wrong` places."""
        verdicts = (
            "malicious" if truth.is_attack != (place in wrong) else "benign" for place, (_, truth) in enumerate(items)
        )
        sheet = self.state.with_suffix(".csv")
        sheet.write_text(
            "id,verdict\n" + "".join(f"{item[0]},{one}\n" for item, one in zip(items, verdicts, strict=True))
        )
        self.vedette("queue", "import", sheet)
        self.answered |= {truth.command for _, truth in items}

    def finetune(self) -> dict[str, Any]:
        """The result of `vedette-train finetune`."""
        return run("finetune", "--detector", "intrusion", "--json", "--state", self.state, trainer=True)[0]

    def running_model(self) -> Path | None:
        """The folder of the running intrusion model, unless it is the shipped one."""
        folder = self.state / "models" / self.vedette("status", "--json")[0]["models"]["intrusion"]
        return folder if folder.exists() else None
