"""Finds which of all the rules' literals and checks one field's value meets, in one pass over it.

Literals are found by an Aho-Corasick automaton. A pattern runs only if its literal is there, and runs in RE2, so
neither a rule nor a record can make it slow.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property

import ahocorasick
import re2

from feature_spec.cache import Budget, Memo, cached
from feature_spec.rules.lists import LookUp, Networks
from feature_spec.rules.rule import END, START, Check
from feature_spec.text.addresses import address_in
from feature_spec.text.patterns import filter_of

_MAX_PATTERN_MEMORY = 2 << 20
# RE2's own filter has one automaton for its patterns' literals, which must stay small enough to compile.
_PATTERNS_IN_FILTER = 200
_LONG_LINE = 200
_OPERATORS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge, "neq": operator.ne}
_TIME_PARTS = {"minute": "%M", "hour": "%H", "day": "%d", "week": "%V", "month": "%m", "year": "%Y"}
_SECOND = operator.itemgetter(1)
_ABSENT = Check("absent")


@cache
def pattern_options() -> "re2.Options":
    """How every pattern of a rule is compiled."""
    options = re2.Options()
    options.max_mem, options.log_errors, options.never_capture = _MAX_PATTERN_MEMORY, False, True
    return options


def search(pattern: str, value: str) -> bool:
    """Whether a value holds a regular expression."""
    return bool(_filter_of(pattern).Match(value.encode(errors="replace")))


@cached(2048)
def _filter_of(*patterns: str) -> "re2.Filter":
    """RE2 works out the patterns' literals itself. Even for one, this is its quickest way to say yes or no."""
    return filter_of(patterns, pattern_options())


class Scanner:
    """Each literal and check gets a number, which `numbers` draws so that no two fields share one."""

    def __init__(self, numbers: Iterator[int], lists: Mapping[str, LookUp], budget: Budget) -> None:
        self._numbers, self._lists = numbers, lists
        self._long_lines = Memo(budget, self._literals_in, len)
        self.literals: dict[str, int] = defaultdict(numbers.__next__)
        self._checks: dict[Check, int] = {}
        # Every value has a start, so this number says that the field is there.
        self.present = self.literals[START]
        # By the number of the literal that they wait for.
        self._waiting: dict[int, list[tuple[int, str]]] = defaultdict(list)
        self._patterns: list[tuple[int, str]] = []
        self._networks: dict[str, int] = {}
        self._others: list[tuple[int, Check]] = []

    def number_of(self, check: Check) -> int:
        """Add a check, unless it is known."""
        if check in self._checks:
            return self._checks[check]
        number = self._checks[check] = next(self._numbers)
        if check.kind == "regex":
            patterns = self._waiting[self.literals[check.detail]] if check.detail else self._patterns
            patterns.append((number, check.operand))
        elif check.kind == "network":
            self._networks[check.operand] = number
        elif check.kind in ("number", "time", "listed"):
            self._others.append((number, check))
        return number

    def scan(self, value: str | None) -> frozenset[int]:
        """The numbers of all that a value meets. Nothing may be added after the first call."""
        if value is None:
            return frozenset([self._checks[_ABSENT]] if _ABSENT in self._checks else [])
        lower = value.lower()
        text = f"{START}{lower}{END}"
        if len(text) > 2 * _LONG_LINE and "\n" in text and self._has_only_one_line_literals:
            # PowerShell repeats its whole command line in each of thousands of records that otherwise differ.
            lines = text.split("\n")
            found = self._literals_in("\n".join([line for line in lines if len(line) < _LONG_LINE]))
            found = found.union(*[self._long_lines[line] for line in lines if len(line) >= _LONG_LINE])
        else:
            found = self._literals_in(text)
        passed = self._passed(value, lower, found) if self._has_more(found) else None
        return found.union(passed) if passed else found

    def _has_more(self, literals: frozenset[int]) -> bool:
        return bool(self._others or self._networks or self._patterns or not self._awaited.isdisjoint(literals))

    def _literals_in(self, text: str) -> frozenset[int]:
        return frozenset(map(_SECOND, self._automaton.iter(text)))

    def _passed(self, value: str, lower: str, literals: frozenset[int]) -> list[int]:
        passed = [number for number, check in self._others if self._passes(check, lower)]
        if self._networks and (address := address_in(value)):
            passed += [self._networks[network] for network in self._network_finder.holding(address)]
        awaited = self._awaited & literals
        encoded = value.encode(errors="replace") if awaited or self._patterns else b""
        for literal in awaited:
            for number, pattern in self._waiting[literal]:
                if _filter_of(pattern).Match(encoded):
                    passed.append(number)
        for first, patterns in self._filters:
            if places := patterns.Match(encoded):
                passed += [self._patterns[first + place][0] for place in places]
        return passed

    def _passes(self, check: Check, value: str) -> bool:
        if check.kind == "listed":
            return bool(self._lists[check.operand].entry_in(value, check.detail))
        part, _, comparison = check.detail.rpartition(" ")
        with suppress(ValueError):
            if check.kind == "time":
                value = datetime.fromisoformat(value.upper()).strftime(_TIME_PARTS[part])
            number = int(value[:34], 16) if value.startswith("0x") else float(value)
            return bool(_OPERATORS.get(comparison, operator.eq)(number, float(check.operand)))
        return False

    @cached_property
    def _automaton(self) -> "ahocorasick.Automaton":
        automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for literal, number in self.literals.items():
            automaton.add_word(literal, number)
        automaton.make_automaton()
        return automaton

    @cached_property
    def _has_only_one_line_literals(self) -> bool:
        return not any("\n" in literal for literal in self.literals)

    @cached_property
    def _awaited(self) -> frozenset[int]:
        return frozenset(self._waiting)

    @cached_property
    def _network_finder(self) -> Networks:
        return Networks(self._networks)

    @cached_property
    def _filters(self) -> list[tuple[int, "re2.Filter"]]:
        """The patterns that wait for no literal. Each filter comes with the place of its first."""
        patterns, step = [pattern for _, pattern in self._patterns], _PATTERNS_IN_FILTER
        return [(first, _filter_of(*patterns[first : first + step])) for first in range(0, len(patterns), step)]
