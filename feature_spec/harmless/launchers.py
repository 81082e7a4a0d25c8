"""Parts a command line into its shells and launchers, and the command that they run."""

import base64
import re
from typing import NamedTuple

from feature_spec.event import program_name
from feature_spec.knowledge.launchers import launcher_named, launchers

_MOST_NESTED = 4
_LONGEST_TRAILING = 80
_NEXT_PROGRAM = re.compile(r"""\s*(?:"([^"]+?\.exe)"|["']?([^\s"']+))""", re.IGNORECASE)


class Launch(NamedTuple):
    """A launcher's arguments, with a gap for the command."""

    before: str = ""
    after: str = ""
    # The lists of harmless commands that fit the gap. With none, the system's programs do.
    takes: tuple[str, ...] = ()
    starts_child: bool = False
    is_encoded: bool = False
    # The launchers that the command is handed on to, as `sh` in `sudo sh -c`.
    through: tuple[str, ...] = ()

    def around(self, command: str) -> str:
        """The arguments with a command in the gap."""
        if self.is_encoded:
            return self.before + base64.b64encode(command.encode("utf-16-le")).decode()
        return self.before + command + self.after


def launches_in(image: str, arguments: str) -> list[Launch]:
    """How a launcher was given its command, and then each further one in that command. Empty for other programs."""
    launcher, found, opening, through = launcher_named(program_name(image)), list[Launch](), "", tuple[str, ...]()
    while launcher and len(found) < _MOST_NESTED:
        arguments = " " + arguments.strip()
        given = re.match(f"{launcher.options}(?P<before>{launcher.before})?", arguments, re.IGNORECASE)
        assert given  # Each part may be empty.
        has_gap = given["before"] is not None
        command = arguments[given.end() :].strip() if has_gap else ""
        # A further shell that has no command of its own is what was run, and not a way to run it.
        if (found and not command) or not (has_gap or launcher.usual):
            break
        opening = " ".join(filter(None, (opening, given[0].strip(), "" if has_gap else launcher.usual)))
        starts = launcher.starts and all(one.starts_child for one in found)
        is_encoded = bool(launcher.encoded_after and re.search(f"{launcher.encoded_after}$", opening, re.IGNORECASE))
        before, after = _around(command) if launcher.before and not is_encoded else ("", "")
        found.append(Launch(f"{opening} {before}".lstrip(), after, launcher.takes, starts, is_encoded, through))
        if not launcher.before or not (program := _NEXT_PROGRAM.match(command)):
            break
        name = program[1] or program[2]
        opening, through = f"{opening} {program[0]}", (*through, program_name(name))
        launcher, arguments = launcher_named(program_name(name)), command[program.end() :]
    return found


def _around(command: str) -> tuple[str, str]:
    """The quotes, and what a tool has added at each end."""
    quote = command[0] if command[:1] in ('"', "'") and command[1:].endswith(command[0]) else ""
    command = command.removeprefix(quote).removesuffix(quote)
    leading = re.match(launchers().leading, command, re.IGNORECASE)
    trailing = re.search(f"{launchers().trailing}$", command[-_LONGEST_TRAILING:], re.IGNORECASE)
    return quote + (f"{leading[0]} " if leading else ""), (trailing[0] if trailing else "") + quote
