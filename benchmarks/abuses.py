"""Published attack commands. No shipped model is trained on them."""

from trainer.datasets.commands import Command, published

# GTFOBins' other functions, such as reading a file, are harmless without their setting.
_ATTACK_FUNCTIONS = {
    "shell",
    "reverse-shell",
    "bind-shell",
    "download",
    "upload",
    "library-load",
    "privilege-escalation",
}


def abuses(system: str) -> list[Command]:
    """LOLBAS for `windows`, and for `linux` those of GTFOBins that are more than a program's name."""
    if system == "windows":
        rows = published("lolbas")
    else:
        rows = [row for row in published("gtfobins") if row["function"] in _ATTACK_FUNCTIONS and " " in row["command"]]
    return [Command(row["command"], row["name"], True) for row in rows]


def quoted_by_attack(system: str) -> list[Command]:
    """The commands that ATT&CK quotes from reports on real groups."""
    rows = (row for row in published("procedures") if row["platform"] == system)
    return [Command(row["command"], row["techniques"][0], True) for row in rows]
