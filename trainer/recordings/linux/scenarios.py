"""What the guest is to act out. Each file in scenarios/ is a YAML list of `Scenario`.

To add recordings, write such a file and run `python -m trainer.recordings.linux.record FILE.yaml [NAME]...` as root.
Scenarios share one boot, so each must undo what could disturb the next. guest/prepare.sh sets up the accounts,
documents and servers that they can use, and build-image.sh lists the packages.
"""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

# `train` and `attack_dev` are for training and tuning. `kept` and `attack_final` are for measuring only.
Split = Literal["train", "kept", "attack_dev", "attack_final"]
# How the commands arrive: typed into a login shell over SSH; one `ssh HOST COMMAND` each; as a job of cron's or
# systemd's; through system() in a PHP page; as a runc container's command; from another machine, so that only the
# servers' side is logged; or not at all, where the recording is the boot.
Via = Literal["terminal", "ssh", "cron", "service", "web", "container", "outside", "boot"]


class Scenario(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """One activity, or one stand-in for an attack technique."""

    name: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9-]*$")]
    split: Split
    # The kind of work, or the ATT&CK tactic.
    kind: str
    # One command on each line. Each must succeed.
    run: str = ""
    technique: Annotated[str, msgspec.Meta(pattern=r"^(T\d{4}(\.\d{3})?)?$")] = ""
    via: Via = "terminal"
    # alice, who has sudo; bob; root; or a service's account.
    user: str = "alice"
    # Where to save `run` as a shell script, which is then the only command.
    script: str = ""
    # Shell scripts that root runs before and after. They are not logged, though the services that they start are.
    setup: str = ""
    cleanup: str = ""

    def __post_init__(self) -> None:
        if self.split.startswith("attack") != bool(self.technique):
            raise ValueError(f"{self.name}: an attack needs a `technique`, and benign work has none")
        if self.technique and self.via in ("outside", "boot"):
            raise ValueError(f"{self.name}: nothing that runs via {self.via} is logged as a technique's")

    @property
    def commands(self) -> list[str]:
        """The commands as they are typed or handed over. A schedule or a container takes only one."""
        lines = [self.script] if self.script else [line.strip() for line in self.run.splitlines() if line.strip()]
        return [" && ".join(lines)] if self.via in ("cron", "service", "container") else lines


def read_scenarios(path: Path) -> list[Scenario]:
    """The scenarios of one file."""
    return msgspec.yaml.decode(path.read_bytes(), type=list[Scenario])
