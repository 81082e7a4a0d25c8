"""Who is behind a process, judged from its line of ancestors. The same act means more from some than from others."""

import re
from collections.abc import Container, Sequence
from typing import Literal

from feature_spec.cache import cached
from feature_spec.event import program_name
from feature_spec.knowledge.commands import plain_command
from feature_spec.knowledge.programs import folder_pattern, is_a, is_in
from feature_spec.process import Identity
from feature_spec.text.paths import plain_path

Actor = Literal["script", "unknown", "application", "person", "installer", "installed"]
# The beginning of the fact that names one.
ACTOR = "actor."
# Installed software, and what installs it.
MANAGED_SOFTWARE: tuple[Actor, ...] = ("installed", "installer")

SAYS: dict[Actor, str] = {
    "script": "was run by a script or a stray program, through a shell of its own",
    "unknown": "was run by neither a person at a terminal nor installed software",
    "application": "was run by an application that users can change",
    "person": "was run by a person at a terminal or desktop",
    "installer": "was run by what is named like an installer or a configuration tool",
    "installed": "was run by installed software or a package manager",
}
_BY_FACT = [(ACTOR + actor, actor) for actor in SAYS]

_NAMED_AS_INSTALLER = re.compile(r"setup|install|update|unins\d")
_CONFIGURATION_MODULE = re.compile(r" *\S*/AnsiballZ_\w+\.py")
# An interpreter that is installed for anyone's use, and not as a part of some product.
_ON_ITS_OWN = re.compile(r"(.:/program files[^/]*|/opt)/(python|perl|ruby|windowsapps|\w*conda)")
# Options, then a script's path.
_RUNS_INSTALLED_SCRIPT = re.compile(
    rf"( +(-\S+|//?\w+|bypass|hidden|&))* +({folder_pattern('installed')}|.:/windows/system32/\w+\.vbs)"
)
# Ways on to another command or folder. An ancestor's command may have been cut, and may have held one there.
_LEADS_ELSEWHERE = re.compile(r"[;|`\n…]|&(?! *[\"']?\w:.Program Files)|\.\.[/\\]|\$\(")
_IS_APPLICATION = re.compile(
    r".:/(users/[^/]+/appdata/local/(?!temp/)[^/]+|(?!users/|windows/|te?mp/|perflogs/|\$)[^/]+/[^/]+)/"
)
# Neither a product nor a download lies there.
_IS_STRAY = re.compile(r".:/(users/public/|perflogs/|(programdata|users/[^/]+/appdata/(local|roaming))/[^/]+$)")
_WAITS_FOR_INPUT = re.compile(
    r"(\s+(-[il]+|--login|--(init-file|rcfile) \S+|-nologo|-noprofile|-e[px]\w* \w+))*\s*|.*\s(/k|-noexit)\b.*"
)
# Ansible and its like spell out these switches, and start one PowerShell from another for every task.
_MANAGED = re.compile(r" -noninteractive .*-encodedcommand ")


def actor_of(who: Identity, ancestors: Sequence[Identity], is_own_act: bool, in_sandbox: bool) -> Actor:
    """The nearest ancestor that tells. A command line is its starter's choice; a later act is the process's own."""
    line, likely = [who, *ancestors], None
    for place, one in enumerate(line):
        if line[place + 1 :] and _is_relayed(one, line[place + 1], in_sandbox):
            return "script"
        if place == 0 and not is_own_act:
            continue
        actor = _tells(one.image, one.arguments if one.command_line else None)
        if in_sandbox:
            # The desktop or msiexec ran the sample because the sandbox said so, and a sample chooses its own names and
            # folders. Only the whole run can show an installer: see `Event.installs`.
            actor = actor and "unknown"
        if actor in ("installed", "person"):
            # Neither can speak for another program that stands between.
            return likely or actor
        likely = likely or actor
    return likely or ("person" if who.has_terminal else "unknown")


def actor_in(facts: Container[str]) -> Actor:
    """Who acts, by a process's facts."""
    for fact, actor in _BY_FACT:
        if fact in facts:
            return actor
    return "unknown"


def is_persons(who: Identity) -> bool:
    """Whether a process itself is a person's shell or desktop, and no script."""
    return _tells(who.image, who.arguments) == "person"


def _is_relayed(shell: Identity, parent: Identity, in_sandbox: bool) -> bool:
    """Implants on Windows hand each command to a new shell. On Unix so does every makefile and cron job."""
    return bool(
        is_a("windows_shell", program_name(shell.image))
        and (is_a("implant_host", program_name(parent.image)) or (not in_sandbox and _is_stray(parent.image)))
        and not _WAITS_FOR_INPUT.fullmatch(shell.arguments.lower())
        and not _MANAGED.search(shell.arguments[:300].lower())
        and _tells(parent.image, parent.arguments) != "installed"
    )


@cached(1024)
def _is_stray(image: str) -> bool:
    return bool(_IS_STRAY.match(plain_path(image))) and _tells(image, None) == "unknown"


@cached(1024)
def _tells(image: str, arguments: str | None) -> Actor | None:
    """What one process of the line says, if anything. `arguments` is None where no sensor logged them."""
    program, path = program_name(image), plain_path(image)
    if is_a("interpreter", program):
        if is_in("installed", image) and not is_a("shell", program) and not _ON_ITS_OWN.match(path):
            return "installed"
        if arguments is None:
            return None
        if _RUNS_INSTALLED_SCRIPT.match(" " + plain_command(arguments)) and not _LEADS_ELSEWHERE.search(arguments):
            return "installed"
        if _CONFIGURATION_MODULE.match(arguments):
            return "installer"
        return "person" if is_a("shell", program) and _WAITS_FOR_INPUT.fullmatch(arguments.lower()) else None
    if is_a("session", program):
        return "person"
    if is_a("takes_orders", program):
        return "unknown"
    if is_a("starts_others_work", program):
        return None
    is_system = is_in("system", image)
    if is_in("installed", image) or (is_system and is_a("package_manager", program)):
        return "installed"
    if is_system:
        return None
    if _NAMED_AS_INSTALLER.search(program):
        return "installer"
    return "application" if _IS_APPLICATION.match(path) else "unknown" if path[1:2] == ":" else None
