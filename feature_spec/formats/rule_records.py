"""Keeps of a record what the rules in use ask for, and only if one of them may match it."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from feature_spec.process import shorten
from feature_spec.reading.bounds import bound_command
from feature_spec.reading.values import present, text_of
from feature_spec.rules.index import NO_MATCHES, Index
from feature_spec.rules.log_sources import LOG
from feature_spec.rules.rule import ANY_FIELD
from feature_spec.rules.rule_set import RuleSet
from feature_spec.text.masking import mask_record

# An event's `record` when the rules have seen it, and none can match.
NO_RECORD: dict[str, str] = {}
_MAX_FIELDS = 512
_UNSHOWN = (LOG, "eventid", "type", "providername", "message")

# Keywords are not looked for in times, serial numbers or what a shipper has added. Most differ in every record.
_NO_KEYWORDS = re.compile(
    r".*(?:time|guid|(?:process|thread|handle|logon|record|activity|block|runspace|session)id)|@.*|timecreated"
    r"|recordnumber|(?:source|ip)?port|sourcemodule.*|severity.*|opcode.*|task|keywords|version|level|tags|host|beat"
    r"|hostname|computer|channel|eventid|providername|category|accounttype|eventtypeorignal|raw|eventdata"
)


def names_to_keep(rules: RuleSet, index: Index, names: Iterable[str]) -> list[str]:
    """Those of a record's fields that some rule reads."""
    wanted, has_keywords = index.fields | rules.correlated_fields, ANY_FIELD in index.fields
    return [name for name in names if name in wanted or (has_keywords and not _NO_KEYWORDS.fullmatch(name))]


def as_record(log: str, values: Mapping[str, str]) -> dict[str, str]:
    """Some values as an event holds them."""
    return {LOG: log} | {name: bound_command(value) for name, value in values.items()}


def record_for_rules(rules: RuleSet, log: str, values: Mapping[str, str]) -> dict[str, str]:
    """What the rules need of a record, or `NO_RECORD`."""
    index = rules.index_of[log]
    if index is None:
        return NO_RECORD
    record = as_record(log, {name: values[name] for name in names_to_keep(rules, index, values)})
    return NO_RECORD if index.match(record) is NO_MATCHES else record


def given_record(given: object) -> dict[str, str] | None:
    """The `record` of an event in Vedette's own format, if it has one that names its log."""
    if not isinstance(given, dict) or not isinstance(log := given.get(LOG), str):
        return None
    values = {text_of(name)[:128]: text_of(value) for name, value in islice(given.items(), _MAX_FIELDS) if name != LOG}
    return as_record(text_of(log)[:256], values)


def summary_of(record: dict[str, str]) -> str:
    """What an analyst is shown of a record that is no act of its own. It is masked."""
    shown = ((name, present(value.strip())) for name, value in mask_record(record).items() if name not in _UNSHOWN)
    return ", ".join(f"{name}={shorten(' '.join(value.split()), 120)}" for name, value in shown if value)
