"""A compiled rule: plain data that can be cached and sent to a fleet."""

from collections.abc import Iterator
from itertools import product, starmap
from typing import Literal

import msgspec

from feature_spec.knowledge.indicators import Indicator
from feature_spec.sign import Level

# Values are searched in lower case, so two capitals can mark their ends and no text can forge them.
START, END = "A", "Z"
# The field that keywords are looked for in: all of a record's values.
ANY_FIELD = "*"
# The beginning of the id of a rule that is a list.
LIST_ID = "list:"
# What rules call the host that a record is from.
HOST_FIELDS = ("computer", "computername", "hostname", "machinename", "host", "host.name", "host.hostname")


def field_name(name: str) -> str:
    """The one spelling of a field. Windows has `New Value` where rules have `NewValue` or `New_Value`."""
    return name.lower().replace(" ", "").replace("_", "")


class Check(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A test of a value that is more than a search for a literal."""

    kind: Literal["regex", "network", "number", "time", "field", "absent", "listed"]
    operand: str = ""
    # A regex's literal, without which it is not tried; an operator; a part of the time; or how a list is looked up.
    detail: str = ""


class Test(msgspec.Struct, tag="test", array_like=True, gc=False):
    """Whether a field holds one of some literals or passes one of some checks. Negated, it must also be there."""

    field: str
    literals: list[str] = []
    checks: list[Check] = []
    negated: bool = False


class Group(msgspec.Struct, tag="group", array_like=True, gc=False):
    """All or any of some conditions."""

    needs_all: bool
    parts: list["Test | Group"]


Condition = Test | Group


class LogSource(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Sigma's `logsource`. An empty part allows any, and a part may name several with `|` between them."""

    product: str = ""
    category: str = ""
    service: str = ""

    def each(self) -> Iterator["LogSource"]:
        """The single log sources that it stands for."""
        return starmap(LogSource, product(self.product.split("|"), self.category.split("|"), self.service.split("|")))


class Correlation(msgspec.Struct, omit_defaults=True):
    """A rule about the matches of other rules. Its match goes to the process or account whose record completes it."""

    kind: Literal["event_count", "value_count", "temporal", "temporal_ordered"]
    rules: list[str]
    seconds: float
    least: int
    group_by: list[str] = []
    counted_fields: list[str] = []
    # For a name in either list: the field that it stands for in each rule.
    aliases: dict[str, dict[str, str]] = {}
    # Whether those rules' own matches still count.
    generate: bool = False
    # The upper end of a range.
    most: int | None = None

    def fields_of(self, rule_id: str) -> tuple[list[str], list[str]]:
        """The fields that one rule's matches are grouped by, and those whose values are counted."""
        own = {alias: fields[rule_id] for alias, fields in self.aliases.items() if rule_id in fields}
        return [own.get(name, name) for name in self.group_by], [own.get(name, name) for name in self.counted_fields]

    @property
    def crosses_hosts(self) -> bool:
        """Whether the records of several hosts can fall in one group."""
        places = zip(*(self.fields_of(rule_id)[0] for rule_id in self.rules), strict=True)
        return not any(all(name in HOST_FIELDS for name in names) for names in places)


class Listed(msgspec.Struct, omit_defaults=True):
    """The entries of a list, in lower case."""

    hashes: set[str] = set()
    domains: set[str] = set()
    addresses: set[str] = set()
    networks: list[str] = []
    # When each entry that expires does so.
    expiry: dict[str, float] = {}
    # By the part of the file that they came from: how many of each kind.
    sources: dict[str, dict[str, int]] = {}

    def __len__(self) -> int:
        return len(self.hashes) + len(self.domains) + len(self.addresses) + len(self.networks)


class Rule(msgspec.Struct, omit_defaults=True, eq=False, gc=False):
    """A Sigma rule, filter or correlation, a user's indicator, or a list."""

    id: str
    title: str
    level: Level = "medium"
    author: str = ""
    # What a correlation or a filter may call it.
    name: str = ""
    tactic: str = ""
    techniques: list[str] = []
    always_alert: bool = False
    file: str = ""
    # Why it is no evidence. A file gives this only for a deprecated rule, which then has no more than id and title.
    off: str = ""
    # The level in its file, if a tuning has given it another.
    own_level: Level | None = None

    source: LogSource = LogSource()
    condition: Condition | None = None
    # Set on a filter, which adds its condition to these rules. With none, it adds it to all of its log source.
    filtered: list[str] | None = None
    correlation: Correlation | None = None
    indicator: Indicator | None = None
    listed: Listed | None = None

    @property
    def kind(self) -> str:
        """What it is, in a word or two."""
        parts = (self.filtered, self.correlation, self.indicator, self.listed)
        kinds = zip(("filter", "correlation", "indicator", "list"), parts, strict=True)
        return next((kind for kind, part in kinds if part is not None), "Sigma rule")


def tests_in(condition: Condition) -> Iterator[Test]:
    """Every test of a condition."""
    if isinstance(condition, Test):
        yield condition
    else:
        for part in condition.parts:
            yield from tests_in(part)


def size_of(condition: Condition) -> int:
    """How many values a condition has."""
    return sum(len(test.literals) + len(test.checks) for test in tests_in(condition))


def negation(condition: Condition) -> Condition:
    """The opposite, with the negation moved down to the tests."""
    if isinstance(condition, Test):
        return Test(condition.field, condition.literals, condition.checks, not condition.negated)
    return Group(not condition.needs_all, [negation(part) for part in condition.parts])


def joined(needs_all: bool, conditions: list[Condition]) -> Condition:
    """All or any of some conditions, with the alternatives for each field gathered into one test."""
    parts: list[Condition] = []
    by_field: dict[str, Test] = {}
    for condition in conditions:
        is_same_kind = isinstance(condition, Group) and condition.needs_all == needs_all
        for part in condition.parts if is_same_kind and isinstance(condition, Group) else [condition]:
            if isinstance(part, Group) or part.negated != needs_all:
                parts.append(part)
                continue
            if part.field not in by_field:
                parts.append(by_field.setdefault(part.field, Test(part.field, negated=part.negated)))
            by_field[part.field].literals += part.literals
            by_field[part.field].checks += part.checks
    return parts[0] if len(parts) == 1 else Group(needs_all, parts)
