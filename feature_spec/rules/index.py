"""The rules about one kind of record, arranged so that a record meets only those whose literals it holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from operator import getitem
from typing import NamedTuple

from msgspec.structs import replace

from feature_spec.cache import Budget, Memo
from feature_spec.rules.lists import LookUp
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.rule import ANY_FIELD, Check, Condition, Group, Rule, Test, tests_in
from feature_spec.rules.scanner import Scanner, search

Numbers = frozenset[int]
# A literal of this length is as rare as any.
_RARE_LENGTH, _RARE_PROGRAM_LENGTH = 14, 3
_NAME_PROGRAMS = ("image", "originalfilename", "parentimage", "company", "product", "integritylevel", "user")
_CHECK_LENGTH = 6
_NUMBER_BYTES = 60


class Matches(NamedTuple):
    """The rules that a record meets, and those that only a filter on a field which it lacks could still rule out."""

    sure: tuple[Rule, ...] = ()
    undecided: tuple[Rule, ...] = ()


NO_MATCHES = Matches()


class Matched(dict[str, str]):
    """A record with what it meets in one index, which then need not match it again."""

    __slots__ = ("index", "matches")

    def __init__(self, record: Mapping[str, str], index: "Index", matches: Matches) -> None:
        super().__init__(record)
        self.index, self.matches = index, matches


class _Node(NamedTuple):
    needs_all: bool
    # Tests, each met by any of its numbers.
    wanted: list[Numbers]
    # Negated tests, each with the number that says its field is there.
    unwanted: list[tuple[int, Numbers]]
    groups: list["_Node"]


class _Trigger(NamedTuple):
    """Tests of which a record must pass one, and a guess at how often it does."""

    likelihood: float
    tests: list[Test]


class _Deferred(NamedTuple):
    """A rule whose regular expressions are run only on a record that meets the rest of it."""

    whole: _Node
    # Each with its number and its field.
    patterns: list[tuple[int, str, str]]


class Index:
    """Some rules that have conditions."""

    def __init__(self, rules: Sequence[Rule], lists: Mapping[str, LookUp], budget: Budget) -> None:
        self._rules, self._numbers = rules, count()
        self._scanners: dict[str, Scanner] = defaultdict(lambda: Scanner(self._numbers, lists, budget))
        self._comparisons: dict[int, tuple[str, Check]] = {}
        self._nodes: list[_Node] = []
        self._deferred: dict[int, _Deferred] = {}
        self._triggered: dict[int, list[int]] = defaultdict(list)
        self._always: list[int] = []
        for place, rule in enumerate(rules):
            assert rule.condition is not None
            self._add(place, rule.condition)
        self._triggers = frozenset(self._triggered)
        scans = {name: Memo(budget, scanner.scan, _size_of_value) for name, scanner in self._scanners.items()}
        self._scan_for_keywords = scans.pop(ANY_FIELD, None)
        self._scanned, self._scans = list(scans), list(scans.values())
        self._decisions = Memo(budget, self._decide, _size_of_numbers)
        self.fields = frozenset([*self._scanners, *(check.operand for _, check in self._comparisons.values())])

    def match(self, record: Mapping[str, str]) -> Matches:
        """What a record meets."""
        if type(record) is Matched and record.index is self:
            return record.matches
        found = list(map(getitem, self._scans, map(record.get, self._scanned)))
        if (scan := self._scan_for_keywords) is not None:
            # Value by value, since each recurs far more often than a whole record does.
            found.append(scan[""].union(*[scan[value] for name, value in record.items() if name != LOG]))
        if self._comparisons:
            found.append(self._compared(record))
        matches, met = self._decisions[tuple(found)]
        return matches or self._with_patterns(met, Numbers().union(*found), record)

    def _add(self, place: int, condition: Condition) -> None:
        trigger = _trigger_of(condition)
        if trigger is None:
            self._always.append(place)
        for number in set().union(*map(self._numbers_of, trigger.tests if trigger else ())):
            self._triggered[number].append(place)
        first = set(map(id, trigger.tests if trigger else ()))
        waiting = [test for test in tests_in(condition) if _has_bare_pattern(test) and id(test) not in first]
        numbers: dict[int, Numbers] = {}
        patterns = []
        for test in waiting:
            own = [(next(self._numbers), test.field, check.operand) for check in test.checks if _is_bare(check)]
            rest = replace(test, checks=[check for check in test.checks if not _is_bare(check)])
            numbers[id(test)] = self._numbers_of(rest).union(number for number, *_ in own)
            patterns += own
        self._nodes.append(self._compile(condition, numbers, is_rough=True))
        if patterns:
            self._deferred[place] = _Deferred(self._compile(condition, numbers, is_rough=False), patterns)

    def _compile(self, condition: Condition, deferred: Mapping[int, Numbers], is_rough: bool) -> _Node:
        """A rough node takes each deferred test for passed."""
        group = condition if isinstance(condition, Group) else Group(True, [condition])
        node = _Node(group.needs_all, [], [], [])
        for part in group.parts:
            if isinstance(part, Group):
                node.groups.append(self._compile(part, deferred, is_rough))
                continue
            numbers, present = deferred.get(id(part)) or self._numbers_of(part), self._scanners[part.field].present
            if part.negated:
                node.unwanted.append((present, numbers))
            else:
                node.wanted.append(numbers | {present} if is_rough and id(part) in deferred else numbers)
        return node

    def _numbers_of(self, test: Test) -> Numbers:
        scanner = self._scanners[test.field]
        numbers = list(map(scanner.literals.__getitem__, test.literals))
        for check in test.checks:
            numbers.append(scanner.number_of(check))
            if check.kind == "field":
                self._comparisons[numbers[-1]] = (test.field, check)
        return frozenset(numbers)

    def _compared(self, record: Mapping[str, str]) -> Numbers:
        """The comparisons of two fields that hold, and the negative of each whose second field is missing."""
        found = []
        for number, (field, check) in self._comparisons.items():
            if check.operand not in record:
                found.append(-number)
            elif field in record:
                value, other = record[field].lower(), record[check.operand].lower()
                if getattr(value, check.detail or "__eq__")(other):
                    found.append(number)
        return frozenset(found)

    def _decide(self, by_field: tuple[Numbers, ...]) -> tuple[Matches | None, list[int]]:
        """The matches, unless patterns have yet to be run; and the places of the rules that are met so far."""
        found = Numbers().union(*by_field)
        places = set(self._always).union(*map(self._triggered.__getitem__, self._triggers & found))
        nodes = self._nodes
        met = [place for place in places if _holds(nodes[place], found, None)]
        return self._sorted_out(met, found) if self._deferred.keys().isdisjoint(met) else None, met

    def _with_patterns(self, met: list[int], found: Numbers, record: Mapping[str, str]) -> Matches:
        deferred = self._deferred
        waiting = (one for place in met if place in deferred for one in deferred[place].patterns)
        passed = [number for number, field, pattern in waiting if field in record and search(pattern, record[field])]
        found = found.union(passed) if passed else found
        met = [place for place in met if place not in deferred or _holds(deferred[place].whole, found, None)]
        return self._sorted_out(met, found)

    def _sorted_out(self, met: list[int], found: Numbers) -> Matches:
        if not met:
            return NO_MATCHES
        unknown = frozenset(number for number in self._comparisons if -number in found)
        sure, undecided = list[Rule](), list[Rule]()
        for place in sorted(met):
            node = self._deferred[place].whole if place in self._deferred else self._nodes[place]
            (sure if _holds(node, found, unknown) else undecided).append(self._rules[place])
        return Matches(tuple(sure), tuple(undecided))


def _holds(node: _Node, found: Numbers, unknown: Numbers | None) -> bool:
    """With `unknown`, a negated test fails if its field is missing or it has one of those numbers."""
    needs_all, wanted, unwanted, groups = node
    for numbers in wanted:
        if found.isdisjoint(numbers) is needs_all:
            return not needs_all
    for present, numbers in unwanted:
        is_known = unknown is None or (present in found and unknown.isdisjoint(numbers))
        if (is_known and found.isdisjoint(numbers)) is not needs_all:
            return not needs_all
    for group in groups:
        if _holds(group, found, unknown) is not needs_all:
            return not needs_all
    return needs_all


def _trigger_of(condition: Condition) -> _Trigger | None:
    if isinstance(condition, Test):
        return None if condition.negated else _Trigger(_likelihood(condition), [condition])
    triggers = list(filter(None, map(_trigger_of, condition.parts)))
    if condition.needs_all:
        return min(triggers, key=lambda trigger: trigger.likelihood, default=None)
    if len(triggers) < len(condition.parts):
        return None
    return _Trigger(sum(one.likelihood for one in triggers), [test for one in triggers for test in one.tests])


def _likelihood(test: Test) -> float:
    if _has_bare_pattern(test):
        return 1.0
    lengths = [*map(len, test.literals), *(max(len(check.detail), _CHECK_LENGTH) for check in test.checks)]
    # However long a program's name is, the programs that rules name are those that run all day.
    longest = _RARE_PROGRAM_LENGTH if test.field in _NAME_PROGRAMS else _RARE_LENGTH
    return len(lengths) ** 0.5 / 2 ** min(*lengths, longest)


def _is_bare(check: Check) -> bool:
    """Whether it is a regular expression with no literal to wait for."""
    return check.kind == "regex" and not check.detail


def _has_bare_pattern(test: Test) -> bool:
    return bool(test.checks) and test.field != ANY_FIELD and any(map(_is_bare, test.checks))


def _size_of_value(value: str | None) -> int:
    return 4 * len(value or "")


def _size_of_numbers(by_field: tuple[Numbers, ...]) -> int:
    return _NUMBER_BYTES * sum(map(len, by_field))
