"""The indicators among STIX 2 objects. All other objects are context or observations, which may be harmless."""

import re
from collections.abc import Iterable
from typing import Any

from agent.rules.feeds.intake import Intake
from agent.rules.feeds.records import expiry_in, take_pattern
from agent.rules.parsed import one_line
from feature_spec.reading.values import text_of

_SOURCE = "its STIX indicators"
_ID = re.compile(r"([a-z][a-z\d-]{2,250}?)--[\da-f-]{1,36}")
_OBSERVATIONS = ("observed-data", "file", "domain-name", "hostname", "ipv4-addr", "ipv6-addr", "url")


def is_stix(record: dict[str, Any]) -> bool:
    """Whether it is one object, and no bundle."""
    kind = _type_of(record)
    has_its_id = "type" in record and _ID.fullmatch(text_of(record.get("id"))) is not None
    return kind != "bundle" and (has_its_id or (kind == "indicator" and "pattern" in record))


def _type_of(record: dict[str, Any]) -> str:
    """An object's id begins with its type."""
    found = _ID.fullmatch(text_of(record.get("id")))
    return found[1] if found else text_of(record.get("type")).lower()


def read_stix(objects: Iterable[dict[str, Any]], intake: Intake) -> None:
    """Of several versions of one indicator, the last modified counts."""
    latest: dict[object, dict[str, Any]] = {}
    for number, one in enumerate(objects):
        if _type_of(one) == "indicator":
            key = text_of(one.get("id")) or number
            if key not in latest or _version_of(one) >= _version_of(latest[key]):
                latest[key] = one
        elif _type_of(one) in _OBSERVATIONS:
            intake.set_aside("it is an observation, and no indicator", text_of(one.get("value") or one.get("id")))
    for indicator in latest.values():
        _read_indicator(indicator, intake)


def _version_of(indicator: dict[str, Any]) -> tuple[bool, str, str]:
    """To revoke is final. Times are all in UTC, and differ only in how many digits their fractions have."""
    second, _, fraction = text_of(indicator.get("modified")).rstrip("Z").partition(".")
    return indicator.get("revoked") is True, second, fraction.rstrip("0")


def _read_indicator(indicator: dict[str, Any], intake: Intake) -> None:
    pattern, language = text_of(indicator.get("pattern")), one_line(indicator.get("pattern_type") or "stix", 20).lower()
    lists = (indicator.get("labels"), indicator.get("indicator_types"))
    labels = {text_of(label).lower() for one in lists if isinstance(one, list) for label in one}
    if indicator.get("revoked") is True:
        intake.withdraw("it is revoked", pattern)
    elif "benign" in labels or 'misp:to_ids="false"' in labels:
        intake.withdraw("it is marked as benign, or as not for detection", pattern)
    elif language != "stix":
        intake.leave(f"its pattern is in {language}, and only STIX's own are read", pattern)
    else:
        until = expiry_in(text_of(indicator.get("valid_until")), intake)
        name = one_line(indicator.get("id") or "an indicator", 60)
        take_pattern(pattern, name, _SOURCE, until, intake, any(label.startswith("misp:") for label in labels))
