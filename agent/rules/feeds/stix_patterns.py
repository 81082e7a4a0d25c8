"""Finds the values in a STIX 2 pattern of which each alone is a match.

The grammar is that of "STIX Version 2.1", section 9. The reference parser takes milliseconds for each pattern.
"""

import re
from typing import NamedTuple

from agent.rules.feeds.names import Meaning, meaning_of
from feature_spec.cache import cached

_TEXT = r"'(?:[^'\\]|\\.)*+'?"
# An object's path, a literal, a word or a number, an operator, or any other character.
_TOKEN = re.compile(rf"[\w-]++:(?:[\w.-]++|{_TEXT}|\[[*\d-]++\])++|[tbh]?{_TEXT}|[\w.+-]++|[!<>]=|<>|==|\S", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)")
_OPERATORS = ("=", "==", "!=", "<>", "<", ">", "<=", ">=", "IN", "LIKE", "MATCHES", "ISSUBSET", "ISSUPERSET")
_MAX_BRACKETS = 20
# With no wildcard but for a domain's subdomains.
_PLAIN_LIKENESS = re.compile(r"'(?:%\.(?=[^.]+\.[^.]*[^\d.]))?([^%_]+)'")

_HASH = re.compile(r"(file|artifact|process:(?:image|binary)_ref)[:.]hashes\.(.+)")
_IMPORT_HASH = re.compile(r"file:extensions\.windows-pebinary-ext\.imphash")
_HOST = re.compile(
    r"(domain-name|(?:x-opencti-)?hostname|ipv[46]-addr|url|network-traffic:(?:src|dst)_ref)[:.]value"
    r"|(domain-name):resolves_to_refs\[.*\]\.value"
)
# They say more of a host, and a list takes a host whatever its port.
_DETAIL = re.compile(
    r"network-traffic:(?:(?:src|dst)_(?:ref\.type|port)|protocols.*|start|end)|.*:x_misp_.*|.*\]\.type"
)
_COMBINED = "it is a match only together with something else, and a list's entries match alone"


class Value(NamedTuple):
    """One value, and the object that it is of."""

    meaning: Meaning
    text: str
    subject: str
    # Whether it is only where a domain leads, which others may share.
    is_resolution: bool = False


class Found(NamedTuple):
    """What a part of a pattern comes to. With no value and no reason, it is only a detail."""

    values: list[Value]
    # Why some of it gives no value.
    reasons: list[str]
    is_negated: bool = False


def values_in(pattern: str) -> Found:
    """Raises ValueError if it is no pattern."""
    parser = _Parser(pattern)
    found = parser.alternatives(0, False)
    parser.expect("")
    return found if found.values or found.reasons else Found([], ["it names no hash, domain or address"])


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(pattern))]

    def _pop(self) -> str:
        return self._tokens.pop() if self._tokens[-1] else ""

    def _accept(self, word: str) -> bool:
        return self._tokens[-1].upper() == word and bool(self._pop())

    def expect(self, word: str) -> None:
        if (token := self._pop()).upper() != word:
            raise ValueError(f"it has `{token[:40]}` where it should not" if token else "it stops early")

    def alternatives(self, depth: int, is_inside: bool) -> Found:
        """`is_inside` the square brackets of one observation, or else between observations."""
        if depth > _MAX_BRACKETS:
            raise ValueError(f"its brackets are nested deeper than the limit of {_MAX_BRACKETS}")
        parts = [self._all(depth, is_inside)]
        while self._accept("OR"):
            parts.append(self._all(depth, is_inside))
        found = parts[0] if len(parts) == 1 else _gathered(parts)
        if not is_inside and self._accept("FOLLOWEDBY"):
            self.alternatives(depth + 1, False)
            return Found([], [_COMBINED])
        return found

    def _all(self, depth: int, is_inside: bool) -> Found:
        parts = [self._part(depth, is_inside)]
        while self._accept("AND"):
            parts.append(self._part(depth, is_inside))
        if len(parts) == 1:
            return parts[0]
        return _of_one_object(parts) if is_inside else Found([], [_COMBINED])

    def _part(self, depth: int, is_inside: bool) -> Found:
        if self._accept("("):
            found = self.alternatives(depth + 1, is_inside)
            self.expect(")")
        elif is_inside:
            return self._comparison()
        else:
            self.expect("[")
            found = self.alternatives(depth + 1, True)
            self.expect("]")
        return found if is_inside else self._qualified(found)

    def _qualified(self, found: Found) -> Found:
        while (word := self._tokens[-1].upper()) in ("WITHIN", "REPEATS", "START"):
            _, amount = self._pop(), self._pop()
            self.expect({"WITHIN": "SECONDS", "REPEATS": "TIMES", "START": "STOP"}[word])
            if word == "START":
                self._pop()
            if word == "START" or (word == "REPEATS" and amount != "1"):
                found = Found([], [f"a list cannot honour `{word}`"])
        return found

    def _comparison(self) -> Found:
        is_negated = self._accept("NOT")
        if self._accept("EXISTS"):
            return Found([], [f"a list cannot match `{self._pop()[:60]}`"], is_negated)
        path = self._pop()
        is_negated |= self._accept("NOT")
        operator = self._pop().upper()
        if ":" not in path or operator not in _OPERATORS:
            raise ValueError(f"`{path[:40]}` begins no comparison")
        literals = self._literals() if operator == "IN" else [self._pop()]
        meaning, subject = _meaning_of_path(path)
        if is_negated or operator in ("!=", "<>"):
            return Found([], ["a list cannot match what a value is not"], True)
        if meaning is Meaning.VALUE:
            return Found([], [])
        if meaning is Meaning.OTHER:
            return Found([], [f"a list cannot match `{subject}`"])
        if operator == "LIKE" and (plain := _PLAIN_LIKENESS.fullmatch(literals[0])):
            operator, literals = "=", [f"'{plain[1]}'"]
        if operator not in ("=", "==", "IN", "ISSUBSET"):
            return Found([], [f"a list cannot honour `{operator}`"])
        if not all(len(one) > 1 and one[0] == one[-1] == "'" for one in literals):
            raise ValueError(f"the value of `{path[:40]}` is not in quotes")
        texts = [_ESCAPE.sub(r"\1", one[1:-1]) for one in literals]
        return Found([Value(meaning, text, subject, "resolves_to_refs" in path) for text in texts], [])

    def _literals(self) -> list[str]:
        self.expect("(")
        literals = [self._pop()]
        while self._accept(","):
            literals.append(self._pop())
        self.expect(")")
        return literals


@cached(256)
def _meaning_of_path(given: str) -> tuple[Meaning, str]:
    """With the object that it is of. `VALUE` is a detail, and `OTHER` comes with the whole path."""
    path = given[:200].lower().replace("'", "")
    if _IMPORT_HASH.fullmatch(path):
        return Meaning.IMPORT_HASH, "file"
    if (found := _HASH.fullmatch(path)) and (meaning := meaning_of(found[2])) in (Meaning.HASH, Meaning.IMPORT_HASH):
        return meaning, found[1]
    if found := _HOST.fullmatch(path):
        return Meaning.HOST, found[1] or found[2]
    return Meaning.VALUE if _DETAIL.fullmatch(path) else Meaning.OTHER, path[:60]


def _gathered(parts: list[Found]) -> Found:
    values = [value for part in parts for value in part.values]
    return Found(values, [one for part in parts for one in part.reasons], any(part.is_negated for part in parts))


def _of_one_object(parts: list[Found]) -> Found:
    """A hash names one file, so its name and size add nothing. Any other condition narrows a value, and so loses it."""
    whole = _gathered(parts)
    if not whole.values:
        return Found([], whole.reasons[:1], whole.is_negated)
    # The alternatives within one part may be of several objects.
    subjects = [{value.subject for value in part.values} for part in parts if part.values]
    is_one_object = len(subjects) == 1 or len(set().union(*subjects)) == 1
    if is_one_object and not whole.is_negated:
        if hashes := [value for value in whole.values if value.meaning is Meaning.HASH]:
            is_only_the_file = all(value.subject in ("file", "artifact") for value in hashes)
            if is_only_the_file or not whole.reasons:
                return Found(whole.values, [])
        elif all(part.values or not part.reasons for part in parts):
            return whole
    return Found([], [_COMBINED], whole.is_negated)
