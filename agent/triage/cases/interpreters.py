"""Tells when a program's command line does not say what it will do."""

import re

from feature_spec.event import program_name
from feature_spec.knowledge.programs import is_a
from feature_spec.process import Identity

_OPTION = r"--?[a-z-]*|/[a-z](?::\w+)?"
_SETTING = r"[-/](?:ex\w*|ep|w\w*|v\w*|inp\w*|out\w*) \w+(?:\.\d+)?"
_ONLY_OPTIONS = re.compile(rf"(?:(?:{_SETTING}|{_OPTION}) )*+")
# With these it goes on to read commands from its input.
_STAYS_OPEN = re.compile(r"(?:\S+ ){0,8}?(?:/k|-noexit|-command -|-c -) ")


def runs_unseen_code(who: Identity) -> bool:
    """True of an interpreter that has no command line, or takes its commands from its input."""
    if not any(is_a("runs_code", program_name(name)) for name in (who.image, who.original_name)):
        return False
    arguments = "".join(f"{word} " for word in who.arguments.lower().split())
    return bool(_ONLY_OPTIONS.fullmatch(arguments) or _STAYS_OPEN.match(arguments))
