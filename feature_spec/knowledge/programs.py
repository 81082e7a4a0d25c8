"""The kinds of program and of folder that `specs/programs.yaml` lists."""

import re
from functools import cache

from feature_spec.cache import cached
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.text.paths import plain_path


@cached(8192)
def is_a(kind: str, program: str) -> bool:
    """Whether a program is of a kind. `program` is as `program_name` gives it."""
    return _compiled("programs", kind).fullmatch(program) is not None


def is_in(kind: str, path: str) -> bool:
    """Whether a path lies in a folder of a kind."""
    return _compiled("folders", kind).match(plain_path(path)) is not None


def fits(names: str, program: str) -> bool:
    """Whether a program is among some patterns and `+KIND`s, written as in the file."""
    return _compiled_names(names).fullmatch(program) is not None


def folder_pattern(kind: str) -> str:
    """For use within a longer pattern."""
    return _pattern("folders", kind)


@cache
def _document() -> dict[str, dict[str, str | list[str]]]:
    return load_bundled("programs")


def _pattern(section: str, kind: str) -> str:
    return _joined(section, _document()[section][kind])


def _joined(section: str, given: str | list[str]) -> str:
    parts = given.split() if isinstance(given, str) else given
    return f"(?:{'|'.join(_pattern(section, part[1:]) if part.startswith('+') else part for part in parts)})"


@cache
def _compiled_names(names: str) -> re.Pattern[str]:
    return re.compile(_joined("programs", names))


@cache
def _compiled(section: str, kind: str) -> re.Pattern[str]:
    return re.compile(_pattern(section, kind))
