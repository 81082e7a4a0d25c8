"""The rules about one kind of record, arranged so that a record meets only those whose literals it holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from operator import getitem
from typing import NamedTuple

from feature_spec.rules.lists import LookUp
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.memo import Budget, Memo
from feature_spec.rules.rule import ANY_FIELD, Check, Condition, Group, Rule, Test
from feature_spec.rules.scanner import Scanner

Numbers = frozenset[int]
# A literal of this length is as rare as any.
_RARE_LENGTH = 14
_CHECK_LENGTH = 6
_NUMBER_BYTES = 60


class Matches(NamedTuple):
    """The rules that a record meets, and those that only a filter on a field which it lacks could still rule out."""

    sure: tuple[Rule, ...] = ()
    undecided: tuple[Rule, ...] = ()


NO_MATCHES = Matches()


class _Node(NamedTuple):
    needs_all: bool
    # Tests, each met by any of its numbers.
    wanted: list[Numbers]
    # Negated tests, each with the number that says its field is there.
    unwanted: list[tuple[int, Numbers]]
    groups: list["_Node"]


class _Trigger(NamedTuple):
    """Numbers of which a record must hold one, and a guess at how often it does."""

    likelihood: float
    numbers: Numbers


class Index:
    """Some rules that have conditions."""

    def __init__(self, rules: Sequence[Rule], lists: Mapping[str, LookUp], budget: Budget) -> None:
        self._rules, numbers = rules, count()
        self._scanners: dict[str, Scanner] = defaultdict(lambda: Scanner(numbers, lists, budget))
        self._comparisons: dict[int, tuple[str, Check]] = {}
        self._nodes: list[_Node] = []
        self._triggered: dict[int, list[int]] = defaultdict(list)
        self._always: list[int] = []
        for place, rule in enumerate(rules):
            assert rule.condition is not None
            node, trigger = self._compile(rule.condition)
            self._nodes.append(node)
            for places in [self._triggered[number] for number in trigger.numbers] if trigger else [self._always]:
                places.append(place)
        self._triggers = frozenset(self._triggered)
        scans = {name: Memo(budget, scanner.scan, _size_of_value) for name, scanner in self._scanners.items()}
        self._scan_for_keywords = scans.pop(ANY_FIELD, None)
        self._scanned, self._scans = list(scans), list(scans.values())
        self._matches = Memo(budget, self._decide, _size_of_numbers)
        self.fields = frozenset([*self._scanners, *(check.operand for _, check in self._comparisons.values())])

    def match(self, record: Mapping[str, str]) -> Matches:
        """What a record meets."""
        found = list(map(getitem, self._scans, map(record.get, self._scanned)))
        if (scan := self._scan_for_keywords) is not None:
            # Value by value, since each recurs far more often than a whole record does.
            found.append(scan[""].union(*[scan[value] for name, value in record.items() if name != LOG]))
        if self._comparisons:
            found.append(self._compared(record))
        return self._matches[tuple(found)]

    def _compile(self, condition: Condition) -> tuple[_Node, _Trigger | None]:
        group = condition if isinstance(condition, Group) else Group(True, [condition])
        node = _Node(group.needs_all, [], [], [])
        triggers: list[_Trigger | None] = []
        for part in group.parts:
            if isinstance(part, Group):
                inner, trigger = self._compile(part)
                node.groups.append(inner)
            elif part.negated:
                node.unwanted.append((self._scanners[part.field].present, self._numbers_of(part)))
                trigger = None
            else:
                trigger = _Trigger(_likelihood(part), self._numbers_of(part))
                node.wanted.append(trigger.numbers)
            triggers.append(trigger)
        known = [trigger for trigger in triggers if trigger]
        if group.needs_all:
            return node, min(known, key=lambda trigger: trigger.likelihood, default=None)
        if len(known) < len(triggers):
            return node, None
        return node, _Trigger(sum(one.likelihood for one in known), Numbers().union(*(one.numbers for one in known)))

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

    def _decide(self, by_field: tuple[Numbers, ...]) -> Matches:
        found = Numbers().union(*by_field)
        places = set(self._always).union(*map(self._triggered.__getitem__, self._triggers & found))
        nodes = self._nodes
        met = [place for place in places if _holds(nodes[place], found, None)]
        if not met:
            return NO_MATCHES
        unknown = frozenset(number for number in self._comparisons if -number in found)
        sure = {place for place in met if _holds(nodes[place], found, unknown)}
        return Matches(*(tuple(self._rules[place] for place in sorted(part)) for part in (sure, set(met) - sure)))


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


def _likelihood(test: Test) -> float:
    shortest = min([*map(len, test.literals), _CHECK_LENGTH if test.checks else _RARE_LENGTH])
    return (len(test.literals) + len(test.checks)) ** 0.5 / 2**shortest


def _size_of_value(value: str | None) -> int:
    return 4 * len(value or "")


def _size_of_numbers(by_field: tuple[Numbers, ...]) -> int:
    return _NUMBER_BYTES * sum(map(len, by_field))
