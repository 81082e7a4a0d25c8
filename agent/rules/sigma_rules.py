"""Sigma's rules and filters. pySigma only parses here: nothing of it that uses a network is called."""

import re
from collections.abc import Iterator
from typing import Any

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
from agent.rules.sigma_correlations import compile_correlation
from feature_spec.knowledge.attack import counted_tactic
from feature_spec.rules.log_sources import why_never_read
from feature_spec.rules.rule import (
    START,
    Check,
    Condition,
    LogSource,
    Rule,
    Test,
    field_name,
    joined,
    negation,
    tests_in,
)

_MAX_LISTED_SOURCES = 16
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
            rule.correlation = compile_correlation(document)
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


def doubts_about(rule: Rule, document: dict[str, Any]) -> Iterator[str]:
    """What looks like a slip, or may not do what its author expects, in a rule that loads."""
    if rule.filtered is not None and _selects_what_it_hides(document["filter"]):
        yield (
            "its condition has no `not`, so with pySigma its rules would fire only on what it was meant to hide. "
            "Vedette hides what it selects, as Sigma's specification does; write `not` before it to suit both"
        )
    if reason := next(filter(None, map(why_never_read, rule.source.each())), ""):
        yield f"{reason}; its other log sources are read"
    if rule.correlation and rule.correlation.most is not None:
        least, most = rule.correlation.least, rule.correlation.most
        yield f"it matches as the count reaches {least:,}, and does not wait to see whether it passes {most:,}"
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
    parts = [_names_in(given.get(key), key) for key in LogSource.__struct_fields__] if type(given) is dict else []
    if not any(parts):
        raise ValueError("it needs a `logsource` with a `product`, `category` or `service`")
    source = LogSource(*parts)
    reasons = [why_never_read(one) for one in source.each()]
    if all(reasons):
        raise Unused(reasons[0])
    return source


def _names_in(part: object, key: str) -> str:
    """A part of a log source. A list stands for any of its names."""
    names = part if isinstance(part, list) else [part]
    if len(names) > _MAX_LISTED_SOURCES or any(isinstance(name, list | dict) or "|" in str(name) for name in names):
        raise ValueError(f"`{key}` must be a name, or a list of at most {_MAX_LISTED_SOURCES} names")
    return "|".join(filter(None, (one_line(name).lower() for name in names)))


def _read_detection(document: dict[str, Any], rule: Rule) -> None:
    if "detection" not in document:
        raise ValueError("it has no `detection`")
    rule.source = _log_source(document)
    rule.condition = compile_detection(document["detection"])
    if of_its_type := _event_type_of(set(rule.source.category.split("|"))):
        rule.condition = joined(True, [rule.condition, of_its_type])


def _event_type_of(categories: set[str]) -> Condition | None:
    """What tells a record of these categories from the others with its id."""
    own = [event_type for category, event_type in _EVENT_TYPES.items() if category in categories]
    if len(own) != 1 or "registry_event" in categories:
        return None
    if len(categories) == 1:
        return Test("eventtype", [START + own[0]])
    others = [f"{START}{one}{what}" for one in _EVENT_TYPES.values() if one not in own for what in ("key", "value")]
    return joined(False, [Test("eventtype", checks=[Check("absent")]), Test("eventtype", others, negated=True)])


def _read_filter(document: dict[str, Any], rule: Rule) -> None:
    rule.source, detection = _log_source(document), dict(document["filter"])
    if "rules" not in detection:
        raise ValueError("a filter needs `rules`: the ids or names of those that it applies to, or `any`")
    named = detection.pop("rules")
    rule.filtered = [] if str(named).lower() == "any" else list(map(str, named if type(named) is list else [named]))
    condition = compile_detection(detection)
    rule.condition = negation(condition) if _selects_what_it_hides(detection) else condition


def _selects_what_it_hides(detection: dict[str, Any]) -> bool:
    """The specification's filters select what is to be hidden, while pySigma's say what is to be kept, with `not`."""
    selections = [one for given in detection.values() for one in (given if type(given) is list else [given])]
    has_neq = any("neq" in str(key).split("|")[1:] for one in selections if isinstance(one, dict) for key in one)
    return not has_neq and not re.search(r"(?<![\w*-])not(?![\w*-])", str(detection["condition"]))
