"""Tables of commands, and the signs that each shows."""

from feature_spec.event import Event
from feature_spec.knowledge.matching import bundled_matcher

SHELLS = {
    "sh": ("/usr/bin/sh", "sh -c"),
    "cmd": ("C:\\Windows\\System32\\cmd.exe", "cmd /c"),
    "ps": ("C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe", "powershell -c"),
}


def rows(table):
    return [tuple(line.split(maxsplit=2)) for line in table.strip().splitlines()]


def signs_of(shell, command):
    image, launcher = SHELLS[shell]
    start = Event("process_start", 0.0, image=image, command_line=f"{launcher} {command}")
    return {one.name: one.grade for one in bundled_matcher().at_start(start, "")}
