"""How a sandbox starts a sample: directly, or through the program that opens its kind of file."""

import re

from feature_spec.event import arguments_of, base_name
from feature_spec.knowledge.programs import is_a
from feature_spec.sandbox.commands import paths_in_arguments
from feature_spec.sandbox.knowledge import file_key, is_guests_file, path_tags
from feature_spec.sandbox.run import GuestProcess

# Where nothing names the sample, as with a file from an archive, these show that a command is the sample's own.
_MORE_THAN_A_LAUNCH = re.compile(r"[|;$(]|://| [-/](?:e|ec|enc\w*|w\w* +(?:h|1)\w*|i:\S+)(?: |$)", re.IGNORECASE)
_PASSES_ON = re.compile(r"\bstart |&&", re.IGNORECASE)
_SHORTCUTS = (".lnk", ".url")


def is_guests_program(process: GuestProcess) -> bool:
    """Whether its program came with the guest."""
    return is_guests_file(process.start.image)


def staged_file(process: GuestProcess, submitted: str) -> str:
    """The file or URL that this start only opens or runs, or nothing if its command does more than that."""
    image, arguments = process.start.image, arguments_of(process.start.command_line)
    name = submitted.lower()
    if "://" in name and name.partition("://")[2].rstrip("/") in arguments.lower():
        return submitted
    if not _is_opener(process, name):
        return image
    paths = paths_in_arguments(process.start.command_line)
    named = next((path for path in paths if _is_named(path, name)), "") or _bare_name(arguments, name)
    # Some sandboxes start what a shortcut points at, and that command is the sample's content.
    if name.endswith(_SHORTCUTS) and not _is_wrapper(process):
        return ""
    if named and not name.endswith(_SHORTCUTS):
        return named
    staged = [path for path in paths if "staging" in path_tags(path) and "windows" not in path_tags(path)]
    rest = arguments.replace(staged[-1], "") if staged else ""
    is_plain = staged and (len(staged) == 1 or _is_wrapper(process)) and not _MORE_THAN_A_LAUNCH.search(rest)
    return staged[-1] if is_plain and not _is_own_command(process, rest) else ""


def passes_launch_on(parent: GuestProcess, child: GuestProcess, staged: str) -> bool:
    """Whether a launcher's child is still the sandbox's doing, as with `cmd /c start` or a second rundll32."""
    if staged.lower().endswith(_SHORTCUTS):
        return False
    names_it = file_key(base_name(staged)) in file_key(f"{child.start.image} {child.start.command_line[:2048]}")
    is_other_host = is_a("library_host", parent.program) and is_a("library_host", child.program)
    return names_it and (is_other_host or _is_wrapper(parent))


def is_opened_from_archive(launch: GuestProcess, child: GuestProcess) -> bool:
    """Whether a launcher's child is a file that the sandbox's user opens from the sample's archive."""
    return is_a("archiver", launch.program) and bool(staged_file(child, ""))


def _is_opener(process: GuestProcess, name: str) -> bool:
    if _is_named(process.start.image, name) and "staging" in path_tags(process.start.image):
        return False
    return is_a("opens_or_runs", process.program) or is_guests_program(process)


def _is_wrapper(process: GuestProcess) -> bool:
    arguments = arguments_of(process.start.command_line)
    if is_a("unix_shell", process.program):
        return arguments.startswith("-c ")
    return is_a("wrapper", process.program) or (process.program == "cmd" and bool(_PASSES_ON.search(arguments)))


def _is_own_command(process: GuestProcess, other_arguments: str) -> bool:
    """Whether a system tool was told to do something to the file, rather than to run it."""
    if process.program == "cmd":
        return not _is_wrapper(process) and other_arguments.strip('"^ ').lower() not in ("/c", "/k")
    return is_a("tool", process.program) and not is_a("opener", process.program)


def _is_named(path: str, name: str) -> bool:
    """Sandboxes add the extension that a sample needs."""
    own = base_name(path).lower()
    return bool(name) and (own == name or own.rpartition(".")[0] in (name, name.rpartition(".")[0] or name))


def _bare_name(arguments: str, name: str) -> str:
    """The sample where it has no folder, or a name with characters that would end a path."""
    if not name:
        return ""
    before, after = r"""(?:[a-z]:\\[^":]{0,260}\\|(?<![^\s"']))""", r"""(?:\.\w+)?(?![^\s"',^])"""
    found = re.search(before + re.escape(name[:255]) + after, arguments[:4096], re.IGNORECASE)
    return found[0] if found else ""
