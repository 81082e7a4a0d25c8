"""Cuts kept text into words that mean the same on any host. Names of people and machines, and run details, go."""

import ipaddress
import re

from feature_spec.cache import cached
from feature_spec.event import names_a_host

MAX_WORDS = 200
_LONGEST_WORD = 32
# Stands for a sandbox's sample, and for the processes that launched it.
SAMPLE = "<sample>"

_WORD = re.compile(
    r"<[a-z]+>|(?<![^\s\"'])(?:--?|/(?![\w.-]*/))\w[\w-]*|\.[a-z][a-z0-9]{0,3}\b|\w+(?:-\w+)*|\|\||&&|[|&;<>!`$]"
)
# Each names a person or a machine.
_NAMING = re.compile(
    r"(?P<home>(?:\\users\\|/users/|/home/)(?!public\b)[^\\/\"']+?(?=[\\/\"']| -| /|$))"
    r"|://(?:[^\s/@]+@)?(?P<site>[\w.-]+)"
    r"|(?P<share>(?<![\w\\:])\\\\[\w.$-]+)"
    r"|(?P<login>(?<![\w.$-])[\w.$-]+@[\w.-]+)"
    r"|(?<![\w.])(?P<address>\d{1,3}(?:\.\d{1,3}){3})(?![\w.])"
    r"|(?P<guid>\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\bs-1-5-21[-\d]+)"
)
_NAMING_IN_ANY_CASE = re.compile(_NAMING.pattern, re.IGNORECASE)
_NAME_PART = re.compile(r"\w+(?:-\w+)*")
_STAND_IN = re.compile(r"<[a-z]+>")
_MAY_NAME = re.compile(r"users|home|://|\\\\|@|\d[.-]")
_NUMBERED = re.compile(r"[-/.]*[^\W\d]+(?:-[^\W\d]+)*\d{0,2}[a-z]{0,2}")
# Accounts that every Windows or Linux has.
_BUILT_IN = frozenset(
    {"nt", "authority", "system", "local", "network", "service", "root", "builtin", "window", "manager"}
)


def words_in(text: str, private: frozenset[str]) -> list[str]:
    """The first words of a text, in order. `private` words become `<name>`."""
    text = text.lower()
    if _MAY_NAME.search(text):
        text = _NAMING.sub(_kind_of_name, text)
    words = _WORD.findall(text)[:MAX_WORDS]
    return [
        "<name>" if word in private else word if word.isalpha() and len(word) < 16 else _plain(word) for word in words
    ]


def without_names(text: str, private: frozenset[str]) -> str:
    """The text as it is, but for `private` words, users' folders, logins and the machines behind shares."""

    def stand_in(found: re.Match[str]) -> str:
        if found.lastgroup == "home":
            return re.sub(r"[^\\/]+$", "<name>", found[0])
        return {"share": "\\\\machine", "login": "name@machine"}.get(found.lastgroup or "", found[0])

    text = _NAMING_IN_ANY_CASE.sub(stand_in, text)
    return _NAME_PART.sub(lambda word: "<name>" if word[0].lower() in private else word[0], text)


@cached(16_384)
def _plain(word: str) -> str:
    if word.lstrip("-").isdigit():
        return "<number>"
    if len(word) > _LONGEST_WORD:
        return "<data>"
    return word if _NUMBERED.fullmatch(word) or not any(map(str.isdigit, word)) else "<id>"


def _kind_of_name(found: re.Match[str]) -> str:
    if found.lastgroup in ("site", "address"):
        return f" {destination_words(found[found.lastgroup])}"
    return f" <{found.lastgroup}>"


@cached(4096)
def destination_words(name: str) -> str:
    """What kind of address it is, or the domain of a name without the machine's own part."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        labels = name.rstrip(".").split(".")
        return "<loopback>" if name == "localhost" else " ".join(labels[-2:]) if len(labels) > 1 else "<machine>"
    return "<loopback>" if address.is_loopback else "<internet>" if address.is_global else "<intranet>"


@cached(4096)
def private_words(host: str, *users: str) -> frozenset[str]:
    """The words that a host's name, its domain and some accounts' names are made of."""
    names = " ".join((host if names_a_host(host) else "", *users)).lower()
    parts = set(_NAME_PART.findall(names)) - _BUILT_IN
    # A name may also turn up where it looks like a file's ending or an option.
    return frozenset(start + part for part in parts for start in ("", ".", "/", "-"))


def holds_any(word: str, private: set[str]) -> bool:
    """Whether a word of the extractor, which is `KIND:TEXT`, holds one of some names."""
    return not private.isdisjoint(_NAME_PART.findall(_STAND_IN.sub("", word.partition(":")[2])))
