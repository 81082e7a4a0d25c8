"""The wildcard patterns of suppressions."""

from fnmatch import fnmatchcase

from feature_spec.event import base_name

# For each system, some programs that have nothing else in common.
_UNRELATED_PROGRAMS = (
    ("C:\\Windows\\System32\\cmd.exe", "C:\\Users\\a\\Downloads\\qz.exe", "C:\\Program Files\\B\\7.exe"),
    ("/usr/bin/bash", "/tmp/qz", "/opt/b/7"),
)


def fits_pattern(pattern: str, *texts: str) -> bool:
    """Whether any of the texts fits, in any letter case. An empty pattern fits all."""
    # Only * and ? are special: brackets are common in PowerShell.
    pattern = pattern.lower().replace("[", "[[]")
    return not pattern or any(fnmatchcase(text.lower(), pattern) for text in texts)


def narrows_hosts(pattern: str) -> bool:
    """False for a pattern of wildcards and punctuation alone, such as `*.*`."""
    return any(character.isalnum() for character in pattern)


def narrows_programs(pattern: str) -> bool:
    """Also false for one that fits every program or command of a system, such as `*.exe` or `C:\\*`."""
    return narrows_hosts(pattern) and not any(
        all(fits_pattern(pattern, path, base_name(path), f"{path} a", f'"{path}" a') for path in programs)
        for programs in _UNRELATED_PROGRAMS
    )
