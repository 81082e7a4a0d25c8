"""Sigma's correlations, as pySigma parses them, with what its specification has beyond that."""

import math
from typing import Any

from sigma.correlations import SigmaCorrelationCondition, SigmaCorrelationRule

from agent.rules.parsed import Unused, checked_flag
from feature_spec.rules.rule import Correlation, field_name

MAX_CORRELATION_COUNT = 1000

_KINDS = ("event_count", "value_count", "temporal", "temporal_ordered")


def compile_correlation(document: dict[str, Any]) -> Correlation:
    """A document's `correlation`. Raises ValueError, Unused or one of pySigma's errors."""
    first, *others = [
        SigmaCorrelationRule.from_dict({"title": "correlation", "correlation": one})
        for one in _with_one_comparison(document["correlation"])
    ]
    kind: Any = first.type.name.lower()
    if kind not in _KINDS:
        raise Unused(f"correlations of the type {kind} are not supported")
    conditions = [one.condition for one in (first, *others) if isinstance(one.condition, SigmaCorrelationCondition)]
    if not conditions:
        raise Unused("a condition that joins rules with `and`, `or` or `not` is not supported; give a count")
    rules = list(dict.fromkeys(str(one.reference) for one in first.rules or ()))
    least, most = _range_of(conditions)
    if kind.startswith("temporal"):
        # A rule that is named twice is one rule.
        least = least if "condition" in document["correlation"] else len(rules)
        if least > len(rules):
            raise ValueError(f"its condition asks for {least:,} different rules, and it names {len(rules):,}")
    if not rules or not 0 < least <= MAX_CORRELATION_COUNT:
        raise ValueError(f"a correlation needs `rules`, and a count from 1 to {MAX_CORRELATION_COUNT:,}")
    counted = [named] if isinstance(named := conditions[0].fieldref, str) else named or []
    return Correlation(
        kind,
        rules,
        float(first.timespan.seconds),
        least,
        [field_name(name) for name in first.group_by or ()],
        [field_name(name) for name in counted] if kind == "value_count" else [],
        {
            field_name(alias.alias): {str(rule.reference): field_name(name) for rule, name in alias.mapping.items()}
            for alias in first.aliases
        },
        # The specification has it beside `correlation`, and pySigma inside.
        checked_flag(document.get("generate", False), "generate") or bool(first.generate),
        most,
    )


def _with_one_comparison(given: Any) -> list[Any]:
    """pySigma takes no range, so it is given the correlation once for each of the range's ends."""
    condition = given.get("condition") if isinstance(given, dict) else None
    if not isinstance(condition, dict):
        return [given]
    operators = [key for key in condition if key in ("gt", "gte", "lt", "lte", "eq", "neq")]
    rest = {key: value for key, value in condition.items() if key not in operators}
    return [given | {"condition": rest | {key: condition[key]}} for key in operators] or [given]


def _range_of(conditions: list[SigmaCorrelationCondition]) -> tuple[int, int | None]:
    """The least count that meets them all, and the greatest if there is one."""
    lower, upper = [], []
    for condition in conditions:
        operator, count = condition.op.name, condition.count
        if operator in ("GT", "GTE", "EQ"):
            lower.append(math.floor(count) + 1 if operator == "GT" else math.ceil(count))
        if operator in ("LT", "LTE", "EQ"):
            upper.append(math.ceil(count) - 1 if operator == "LT" else math.floor(count))
    if not lower or any(condition.op.name == "NEQ" for condition in conditions):
        raise Unused(
            "a count is judged as each record arrives, so its condition needs `gt`, `gte` or `eq`, and no `neq`"
        )
    if upper and min(upper) < max(lower):
        raise ValueError("no count meets its condition")
    return max(lower), min(upper, default=None)
