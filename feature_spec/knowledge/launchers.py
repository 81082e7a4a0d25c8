"""What `specs/launchers.yaml` knows of the programs that are given a command, or text."""

import re
from functools import cache

import msgspec

from feature_spec.cache import cached
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.knowledge.programs import fits


class Launcher(msgspec.Struct, forbid_unknown_fields=True):
    """The file describes each key."""

    program: str
    before: str
    options: str = ""
    takes: tuple[str, ...] = ()
    usual: str = ""
    encoded_after: str = ""
    starts: bool = True

    def __post_init__(self) -> None:
        self.before, self.options = _without_groups(self.before), _without_groups(self.options)


class _TextTaker(msgspec.Struct, forbid_unknown_fields=True):
    program: str
    text: str
    prints: bool = False

    def __post_init__(self) -> None:
        self.text = _without_groups(self.text)


def _without_groups(pattern: str) -> str:
    """Python 3.11 can raise SystemError on a numbered group under `*+`."""
    return re.sub(r"\\.|\[[^\]]*\]|\((?!\?)", lambda part: "(?:" if part[0] == "(" else part[0], pattern)


class Launchers(msgspec.Struct, forbid_unknown_fields=True):
    """`specs/launchers.yaml`."""

    launchers: list[Launcher]
    within_scripts: list[Launcher]
    take_text: list[_TextTaker]
    only_reads: list[str]
    leading: str
    trailing: str
    routine: str
    common: list[list[str]]


@cache
def launchers() -> Launchers:
    """What is known of them."""
    return msgspec.convert(load_bundled("launchers"), Launchers)


@cached(4096)
def launcher_named(program: str, within_scripts: bool = False) -> Launcher | None:
    """`program` is as `program_name` gives it."""
    known = launchers().launchers + (launchers().within_scripts if within_scripts else [])
    return next((one for one in known if fits(one.program, program)), None) if fits(_all_names(), program) else None


@cached(4096)
def text_taker_named(program: str) -> _TextTaker | None:
    """The entry of a program that only prints, seeks or stores some of its arguments."""
    known = launchers().take_text
    return next((one for one in known if fits(one.program, program)), None) if fits(_all_names(), program) else None


@cache
def _all_names() -> str:
    known = launchers()
    return " ".join(one.program for some in (known.launchers, known.within_scripts, known.take_text) for one in some)
