"""Commands as the children of one shell or program, for each of those who may act."""

import random
from collections.abc import Sequence

from feature_spec.event import Event
from feature_spec.processes.actors import Actor
from trainer.datasets.commands import Command, start_of

_SYSTEM = "C:\\Windows\\System32\\"
_CMD, _POWERSHELL = f"{_SYSTEM}cmd.exe", f"{_SYSTEM}WindowsPowerShell\\v1.0\\powershell.exe"
_DESKTOP, _SCHEDULER = "C:\\Windows\\explorer.exe", f"{_SYSTEM}svchost.exe"
# What runs the commands: its parent, its program and its arguments.
STARTERS: dict[str, dict[Actor, list[tuple[str, str, str]]]] = {
    "windows": {
        "person": [(_DESKTOP, _CMD, "")],
        "unknown": [(_SCHEDULER, _CMD, "/c D:\\Jobs\\daily.bat")],
        "script": [(_SCHEDULER, _POWERSHELL, "-File D:\\Jobs\\daily.ps1")],
        "application": [(_DESKTOP, "C:\\Users\\ann\\AppData\\Local\\Desk\\desk.exe", "")],
        "installer": [(_DESKTOP, "C:\\Users\\ann\\Downloads\\setup.exe", "")],
        "installed": [(f"{_SYSTEM}services.exe", "C:\\Program Files\\Ops\\agent.exe", "")],
    },
    "linux": {
        "person": [("/usr/sbin/sshd", "/usr/bin/bash", "-l"), ("/usr/sbin/sshd", "/usr/bin/zsh", "")],
        "unknown": [("/usr/sbin/cron", "/usr/bin/bash", "/srv/jobs/daily.sh")],
        "installer": [("/usr/sbin/sshd", "/usr/bin/python3", "/root/.ansible/AnsiballZ_command.py")],
        "installed": [("/usr/lib/systemd/systemd", "/opt/ops/agent", "")],
    },
}
_SECONDS_APART = 20
MOST_COMMANDS = 50


def session(
    commands: Sequence[Command], system: str, actor: Actor, number: int, time: float, chance: random.Random
) -> list[Event]:
    """The starter's own start, then each command's. `number` keeps the processes of different sessions apart."""
    parent, image, arguments = chance.choice(STARTERS[system][actor])
    starts = [
        start_of(command, system, number * MOST_COMMANDS + place, time + _SECONDS_APART * (place + 1), chance)
        for place, command in enumerate(commands)
    ]
    first = starts[0]
    starter = Event("process_start", time, first.host, first.parent_uid, first.parent_pid, image)
    starter.command_line, starter.user, starter.parent_image = f'"{image}" {arguments}'.strip(), first.user, parent
    for start in starts:
        start.host, start.user = starter.host, starter.user
        start.parent_uid, start.parent_pid, start.parent_image = starter.uid, starter.pid, image
        if actor == "script" and start.image not in (_CMD, _POWERSHELL):
            start.image, start.command_line = _CMD, f"cmd.exe /c {start.command_line}"
    return [starter, *starts]
