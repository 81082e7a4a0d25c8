"""Sigma's rules, filters and correlations. pySigma only parses here: nothing of it that uses a network is called."""

import math
from collections.abc import Iterator
from typing import Any

from sigma.correlations import SigmaCorrelationCondition, SigmaCorrelationRule
from sigma.exceptions import SigmaError
from xxhash import xxh3_64_hexdigest

from agent.rules.parsed import (
    Unused,
    checked_flag,
    checked_id,
    checked_level,
    one_line,
    suggestion,
    techniques_in,
)
from agent.rules.sigma_conditions import compile_detection
from feature_spec.knowledge.attack import counted_tactic
from feature_spec.rules.log_sources import why_never_read
from feature_spec.rules.rule import START, Correlation, LogSource, Rule, Test, field_name, joined, tests_in

MAX_CORRELATION_COUNT = 1000

# Sysmon logs both under one id.
_EVENT_TYPES = {"registry_add": "create", "registry_delete": "delete"}
# The fields that are mistyped most. A name that is only close to one of them is pointed out.
_COMMON_FIELDS = {
    field_name(name): name
    for name in (
        *("Image", "CommandLine", "ParentImage", "ParentCommandLine", "OriginalFileName", "IntegrityLevel", "Hashes"),
        *("CurrentDirectory", "TargetFilename", "TargetObject", "Details", "DestinationIp", "DestinationPort"),
        *("DestinationHostname", "QueryName", "ImageLoaded", "ScriptBlockText", "TargetImage", "SourceImage"),
        *("GrantedAccess", "PipeName", "GrandParentImage", "SourceCommandLine", "Hash", "Destination"),
        *("DestinationIsIpv6", "DestinationPortName", "SourceFilename"),
    )
}


def compile_sigma(document: dict[str, Any]) -> Rule:
    """One YAML document. Raises ValueError or Unused."""
    if status := withdrawn_status(document):
        rule_id = _id_of(document)
        return Rule(rule_id, one_line(document.get("title")) or rule_id, off=f"its status is {status}")
    rule = _described(document)
    try:
        if "correlation" in document:
            rule.correlation = _correlation(document["correlation"])
        elif "filter" in document and "detection" not in document:
            _read_filter(document, rule)
        else:
            _read_detection(document, rule)
    except SigmaError as error:
        raise ValueError(one_line(error, 300)) from error
    except (AttributeError, LookupError, TypeError, OverflowError, RecursionError) as error:
        # pySigma checks little of a rule's shape before it uses it.
        raise ValueError(f"it is not laid out as Sigma asks ({one_line(error, 120)})") from error
    return rule


def withdrawn_status(document: dict[str, Any]) -> str:
    """The status, if it says that the rule is not to be used."""
    status = one_line(document.get("status")).lower()
    return status if status in ("deprecated", "unsupported") else ""


def _id_of(document: dict[str, Any]) -> str:
    title, name = one_line(document.get("title")), one_line(document.get("name"), 128)
    return checked_id(document.get("id") or name.replace(" ", "_") or xxh3_64_hexdigest(title.encode()))


def doubts_about(rule: Rule) -> Iterator[str]:
    """What looks like a slip, in a rule that loads."""
    if rule.condition and rule.source.category:
        for field in sorted({test.field for test in tests_in(rule.condition)} - _COMMON_FIELDS.keys()):
            if hint := suggestion(field, _COMMON_FIELDS, 0.88):
                proper = hint.split("`")[1]
                yield f"no sensor is known to give the field `{field}`{hint.replace(proper, _COMMON_FIELDS[proper])}"


def _described(document: dict[str, Any]) -> Rule:
    title = one_line(document.get("title"))
    if not title:
        raise ValueError("it has no `title`")
    for key in document.keys() - {"always_alert", "level"}:
        if hint := suggestion(str(key).lower(), ("always_alert", "level"), 0.8):
            raise ValueError(f"it has the key `{key}`{hint}")
    name, tags = one_line(document.get("name"), 128), document.get("tags")
    attack = [str(tag).lower().removeprefix("attack.").replace("-", "_") for tag in tags] if type(tags) is list else []
    return Rule(
        _id_of(document),
        title,
        checked_level(document.get("level") or "medium"),
        one_line(document.get("author"), 512),
        name,
        counted_tactic(attack),
        techniques_in(attack),
        checked_flag(document.get("always_alert", False), "always_alert"),
    )


def _log_source(document: dict[str, Any]) -> LogSource:
    given = document.get("logsource")
    parts = [one_line(given.get(key)).lower() for key in LogSource.__struct_fields__] if type(given) is dict else []
    if not any(parts):
        raise ValueError("it needs a `logsource` with a `product`, `category` or `service`")
    source = LogSource(*parts)
    if reason := why_never_read(source):
        raise Unused(reason)
    return source


def _read_detection(document: dict[str, Any], rule: Rule) -> None:
    if "detection" not in document:
        raise ValueError("it has no `detection`")
    rule.source = _log_source(document)
    rule.condition = compile_detection(document["detection"])
    if event_type := _EVENT_TYPES.get(rule.source.category):
        rule.condition = joined(True, [rule.condition, Test("eventtype", [START + event_type])])


def _read_filter(document: dict[str, Any], rule: Rule) -> None:
    rule.source, detection = _log_source(document), dict(document["filter"])
    if "rules" not in detection:
        raise ValueError("a filter needs `rules`: the ids or names of those that it applies to, or `any`")
    named = detection.pop("rules")
    rule.filtered = [] if str(named).lower() == "any" else list(map(str, named if type(named) is list else [named]))
    rule.condition = compile_detection(detection)


def _correlation(given: object) -> Correlation:
    parsed = SigmaCorrelationRule.from_dict({"title": "correlation", "correlation": given})
    kind: Any = parsed.type.name.lower()
    condition, rules = parsed.condition, list(dict.fromkeys(str(one.reference) for one in parsed.rules or ()))
    if kind not in ("event_count", "value_count", "temporal", "temporal_ordered"):
        raise Unused(f"correlations of the type {kind} are not supported")
    if not isinstance(condition, SigmaCorrelationCondition) or condition.op.name not in ("GT", "GTE"):
        raise Unused("a correlation's condition must be `gt` or `gte`, which a record can decide as it arrives")
    least = math.floor(condition.count) + 1 if condition.op.name == "GT" else math.ceil(condition.count)
    if not rules or not 0 < least <= MAX_CORRELATION_COUNT:
        raise ValueError(f"a correlation needs `rules`, and a count from 1 to {MAX_CORRELATION_COUNT:,}")
    counted = [condition.fieldref] if isinstance(condition.fieldref, str) else condition.fieldref or []
    return Correlation(
        kind,
        rules,
        float(parsed.timespan.seconds),
        len(rules) if kind == "temporal_ordered" else least,
        [field_name(name) for name in parsed.group_by or ()],
        [field_name(name) for name in counted] if kind == "value_count" else [],
        {
            field_name(alias.alias): {str(rule.reference): field_name(name) for rule, name in alias.mapping.items()}
            for alias in parsed.aliases
        },
        bool(parsed.generate),
    )
