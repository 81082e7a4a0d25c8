"""The wildcard patterns of suppressions and of the Host filter. Text that is copied from a page fits what it shows."""

import re
from fnmatch import fnmatchcase

from feature_spec.event import CUT, base_name
from feature_spec.text.masking import MASK

# What a suppression can give a pattern for.
PATTERNS = ("rule", "account", "host", "image", "parent", "command")

_STARS = re.compile(r"\*+")
# How a page or a terminal spells out a tab, a line break or an invisible character.
_SPELT_OUT = re.compile(r"\\u([0-9a-f]{4})")

# For each system, some programs that have nothing else in common.
_UNRELATED_PROGRAMS = (
    ("C:\\Windows\\System32\\cmd.exe", "C:\\Users\\a\\Downloads\\qz.exe", "C:\\Program Files\\B\\7.exe"),
    ("/usr/bin/bash", "/tmp/qz", "/opt/b/7"),
)


def fits_pattern(pattern: str, *texts: str) -> bool:
    """Whether any of the texts fits, in any letter case, as it is or as it reads. An empty pattern fits all."""
    return not pattern or any(
        fnmatchcase(form(text), _as_glob(form(pattern))) for form in (str.lower, _as_it_reads) for text in texts
    )


def _as_it_reads(text: str) -> str:
    """With one space for any white space between words, and none at the ends."""

    def character_of(spelt_out: re.Match[str]) -> str:
        character = chr(int(spelt_out[1], 16))
        return spelt_out[0] if character.isprintable() else character

    return " ".join(_SPELT_OUT.sub(character_of, text.lower()).split())


def _as_glob(pattern: str) -> str:
    """Brackets, which are common in PowerShell, and a masked secret's stars are plain. The mark of a cut is wild."""
    plain_mask = "[*]" * len(MASK)
    glob = _STARS.sub(lambda stars: plain_mask if stars[0] == MASK else "*", pattern.replace("[", "[[]"))
    return glob.replace(CUT, "*")


def pattern_for(text: str) -> str:
    """A pattern that fits a text, and in which none of the text's stars stands for more than one character."""
    return _STARS.sub(lambda stars: MASK if stars[0] == MASK else "?" * len(stars[0]), text)


def fits_host(pattern: str, name: str) -> bool:
    """Whether a host's whole name fits, or the part before its first dot."""
    return fits_pattern(pattern, name, name.partition(".")[0])


def narrows_hosts(pattern: str) -> bool:
    """False for a pattern of wildcards and punctuation alone, such as `*.*`."""
    return any(character.isalnum() for character in pattern)


def narrows_programs(pattern: str) -> bool:
    """Also false for one that fits every program or command of a system, such as `*.exe` or `C:\\*`."""
    return narrows_hosts(pattern) and not any(
        all(fits_pattern(pattern, path, base_name(path), f"{path} a", f'"{path}" a') for path in programs)
        for programs in _UNRELATED_PROGRAMS
    )
