"""The files, URLs and servers that a command line names."""

import re

from feature_spec.event import arguments_of
from feature_spec.text.paths import command_in_one_form

_LONGEST_READ = 8192
_WINDOWS_PATH = re.compile(r"""[a-z]:\\(?:(?! [a-z]:\\| [-/])[^"',|&<>^;])*""", re.IGNORECASE)
_UNIX_PATH = re.compile(r"""(?<![^\s"'=])/[^\s"'|&<>;/]+/[^\s"'|&<>;]+""")
_FIRST_FILE = re.compile(r".*?\.\w{2,4}(?= )")
_URL = re.compile(r"""\b(?:https?|ftp)://[^\s"'<>|^`(){},;\\]+""", re.IGNORECASE)
# Miners take their pool with a scheme of its own, or bare after an option.
_SERVER = re.compile(
    r"""(?:\b(?:stratum\d?(?:\+\w{1,8})?|tcp|ssl|tls|wss?)://|(?<!\S)(?:-o|--?(?:url|e?pool\d?|server))[ =]+["']?)"""
    r"""(?:[^\s"'@/]{1,300}@)?([\w.-]{1,253}):(\d{1,5})(?![\w@:.])""",
    re.IGNORECASE,
)


def paths_in(text: str) -> list[str]:
    """The full paths in some text. One without quotes ends after its extension, if more words follow."""
    text = command_in_one_form(text[:_LONGEST_READ])
    found = []
    for match in _WINDOWS_PATH.finditer(text):
        is_quoted = text[match.start() - 1 : match.start()] in ('"', "'")
        first = None if is_quoted else _FIRST_FILE.match(match[0])
        found.append(first[0] if first else match[0].rstrip())
    return found or _UNIX_PATH.findall(text)


def paths_in_arguments(command: str) -> list[str]:
    """The full paths that a program was given."""
    return paths_in(arguments_of(command))


def urls_in(text: str) -> list[str]:
    """The URLs in some text."""
    return _URL.findall(text[:_LONGEST_READ])


def servers_in(text: str) -> list[tuple[str, str]]:
    """The host and the port of each server that a command names other than by a web address."""
    return [(host.lower().rstrip("."), port) for host, port in _SERVER.findall(text[:_LONGEST_READ])]


def host_of(url: str) -> str:
    """A URL's host, in lower case."""
    place = re.split(r"[/?#]", url.partition("://")[2], maxsplit=1)[0].rpartition("@")[2].lower()
    return place[1:].partition("]")[0] if place.startswith("[") else place.partition(":")[0]


def program_of(command: str) -> str:
    """The first word of a command line, which may be in quotes."""
    command = command.strip()
    if command.startswith('"'):
        return command[1:].partition('"')[0]
    end = command.lower().find(".exe ") if command[1:2] == ":" else -1
    return command[: end + 4] if end > 0 and ":" not in command[2:end] else command.partition(" ")[0]
