"""What readers must keep of a log's records for some rules. It is all that they know of those rules.

A record is matched once, here, as it is read: nearly all match nothing, and need not be kept. One that matches carries
the result. The process table matches only starts, scripts, and the events of formats that have no such records.
"""

import re
from collections.abc import Iterable, Mapping
from sys import getsizeof
from typing import Any

from feature_spec.cache import Memo
from feature_spec.rules.index import NO_MATCHES, Matched
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.rule import ANY_FIELD
from feature_spec.rules.rule_set import RuleSet

# An event's `record` where no rule can match.
NO_RECORD: dict[str, str] = {}

# Keywords are not looked for in times, serial numbers or what a shipper has added. Most differ in every record.
_NO_KEYWORDS = re.compile(
    r".*(?:time|guid|(?:process|thread|handle|logon|record|activity|block|runspace|session)id)|@.*|timecreated"
    r"|recordnumber|(?:source|ip)?port|sourcemodule.*|severity.*|opcode.*|task|keywords|version|level|tags|host|beat"
    r"|hostname|computer|channel|eventid|providername|category|accounttype|eventtypeorignal|raw|eventdata"
    r"|computername|eventlog|securityuserid|timecreatedsystemtime"
)


class KeptFields:
    """The fields that one rule set reads, by the name of their log."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules, self.budget, self.reads_syslog = rules, rules.budget, rules.reads_syslog
        # `plans[make, *shape]` is `make(self, *shape)`: what a reader works out once for all records of one shape.
        self.plans: Memo[tuple[Any, ...], Any] = Memo(rules.budget, lambda key: key[0](self, *key[1:]), size_of)
        # How many records have been of a log that some rule is about.
        self.tried = 0

    def reads(self, log: str) -> bool:
        """Whether any rule is about this log."""
        return self._rules.index_of[log] is not None

    def named_in(self, log: str) -> frozenset[str]:
        """The fields that this log's rules name."""
        index = self._rules.index_of[log]
        return index.fields if index else frozenset()

    def among(self, log: str, names: Iterable[str]) -> list[str]:
        """Those of a record's fields that some rule reads, by name or in a search for keywords."""
        named = self.named_in(log)
        wanted, has_keywords = named | self._rules.correlated_fields, ANY_FIELD in named
        return [name for name in names if name in wanted or (has_keywords and not _NO_KEYWORDS.fullmatch(name))]

    def sifted(self, record: Mapping[str, str]) -> dict[str, str]:
        """The record with its matches, or `NO_RECORD`. Nearly all match nothing, and are not carried any further."""
        index = self._rules.index_of[record[LOG]]
        if index is None or (matches := index.match(record)) is NO_MATCHES:
            return NO_RECORD
        return Matched(record, index, matches)


def size_of(values: tuple[Any, ...]) -> int:
    """About how many bytes some keys or values of a record hold."""
    return sum(map(getsizeof, values))


def fields_for(rules: RuleSet | None) -> KeptFields | None:
    """What to give a decoder whose events will meet these rules."""
    return KeptFields(rules) if rules else None
