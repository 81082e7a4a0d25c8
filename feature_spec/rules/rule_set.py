"""A set of rules, arranged by the logs that they are about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from feature_spec.cache import Budget, Memo
from feature_spec.knowledge.matching import Matcher
from feature_spec.rules.index import Index
from feature_spec.rules.lists import LIST_CATEGORIES, LookUp
from feature_spec.rules.log_sources import log_named
from feature_spec.rules.rule import END, START, Condition, LogSource, Rule, Test
from feature_spec.sign import Level

_CACHE_MEGABYTES = 48


class RuleSet:
    """Rules whose filters have been applied, and whose correlations name other rules by id."""

    def __init__(self, rules: Sequence[Rule], signature_levels: Mapping[str, Level | None] | None = None) -> None:
        # The levels that the site has given sandboxes' signatures, by id or title in lower case. None is off.
        self.signature_levels = dict(signature_levels or {})
        # With those that are off, or that only a correlation which is off counts.
        self.loaded = list(rules)
        self.only_counted, rules = _without_evidence(rules), _needed(rules)
        self.rules = {rule.id: rule for rule in rules}
        self.lists = {rule.id: LookUp(rule.listed) for rule in rules if rule.listed}
        self.budget = Budget(_CACHE_MEGABYTES)
        # By the id of each rule that they count.
        self.correlations: dict[str, list[Rule]] = {}
        self._by_source: dict[LogSource, list[Rule]] = defaultdict(list)
        # The fields that correlations read of a record that matches.
        self.correlated_fields = set[str]()
        for rule in rules:
            if correlation := rule.correlation:
                for other in correlation.rules:
                    self.correlations.setdefault(other, []).append(rule)
                    self.correlated_fields.update(*correlation.fields_of(other))
            elif rule.condition and not rule.listed:
                self._by_source[rule.source].append(rule)
        self.counts_across_hosts = any(rule.correlation.crosses_hosts for rule in rules if rule.correlation)
        # A correlation comes after all that it counts.
        self.place_of = {rule.id: place for place, rule in enumerate(rules) if rule.correlation}
        sources = (one for source in self._by_source for one in source.each())
        linux = [source for source in sources if source.product in ("", "linux") and not source.category]
        self.reads_syslog = any(source.service not in ("auditd", "sysmon") for source in linux)
        self._event_ids_of = cache(lambda rule: _event_ids(rule.condition))
        self._indexes: dict[tuple[Rule, ...], Index] = {}
        # By the name of a log: its rules, if it has any.
        self.index_of: Memo[str, Index | None] = Memo(self.budget, self._find_index, len)

    def __len__(self) -> int:
        return len(self.rules)

    def __reduce__(self) -> tuple[type["RuleSet"], tuple[list[Rule], dict[str, Level | None]]]:
        """A worker builds its own automata."""
        return RuleSet, (self.loaded, self.signature_levels)

    @cached_property
    def indicators(self) -> Matcher | None:
        """The matcher of the user's own indicators, each of which is named by its rule's id."""
        found = [rule.indicator for rule in self.rules.values() if rule.indicator]
        return Matcher(found) if found else None

    def _find_index(self, log_name: str) -> Index | None:
        log = log_named(log_name)
        sources = [source for source in self._by_source if any(map(log.is_in, source.each()))]
        rules = [rule for source in sources for rule in self._by_source[source]]
        own_id = f"{START}{log.event}{END}"
        chosen = [rule for rule in rules if (ids := self._event_ids_of(rule)) is None or own_id in ids]
        if not LIST_CATEGORIES.isdisjoint(log.categories):
            chosen += [self.rules[list_id] for list_id in self.lists]
        key = tuple(chosen)
        if chosen and key not in self._indexes:
            self._indexes[key] = Index(chosen, self.lists, self.budget)
        return self._indexes.get(key)


def _without_evidence(rules: Sequence[Rule]) -> set[str]:
    """The ids of those that are off, or only the parts of a correlation. To turn that off does not set them loose."""
    counted, still_shown = set[str](), set[str]()
    for correlation in filter(None, (rule.correlation for rule in rules)):
        (still_shown if correlation.generate else counted).update(correlation.rules)
    return (counted - still_shown) | {rule.id for rule in rules if rule.off}


def _needed(rules: Sequence[Rule]) -> list[Rule]:
    """Those that are evidence, and all that their correlations count. A correlation comes after what it counts."""
    needed = {rule.id for rule in rules} - _without_evidence(rules)
    for rule in reversed(rules):
        if rule.correlation and rule.id in needed:
            needed.update(rule.correlation.rules)
    return [rule for rule in rules if rule.id in needed]


def _event_ids(condition: Condition) -> set[str] | None:
    """The only event ids that can meet a condition, as literals, if it names any. Most rules of a channel do."""
    if isinstance(condition, Test):
        is_exact = condition.field == "eventid" and not (condition.negated or condition.checks)
        is_exact = is_exact and all(one.startswith(START) and one.endswith(END) for one in condition.literals)
        return set(condition.literals) if is_exact else None
    named = [ids for ids in map(_event_ids, condition.parts) if ids is not None]
    if condition.needs_all:
        return set.intersection(*named) if named else None
    return set().union(*named) if len(named) == len(condition.parts) else None
