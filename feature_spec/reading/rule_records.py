"""Keeps of a record what some rules ask for, and only if one of them may match it."""

from collections.abc import Mapping
from itertools import islice

from feature_spec.process import shorten
from feature_spec.reading.bounds import bound_command
from feature_spec.reading.values import present, text_of
from feature_spec.rules.kept_fields import NO_RECORD, KeptFields
from feature_spec.rules.log_sources import LOG
from feature_spec.text.masking import mask_record

_MAX_FIELDS = 512
_UNSHOWN = (LOG, "eventid", "type", "providername", "message")


def as_record(log: str, values: Mapping[str, str]) -> dict[str, str]:
    """Some values as an event holds them."""
    return {LOG: log} | {name: bound_command(value) for name, value in values.items()}


def record_for_rules(keep: KeptFields, log: str, values: Mapping[str, str]) -> dict[str, str]:
    """What the rules need of a record, or `NO_RECORD`."""
    if not keep.reads(log):
        return NO_RECORD
    keep.tried += 1
    return keep.sifted(as_record(log, {name: values[name] for name in keep.among(log, values)}))


def given_record(given: object) -> dict[str, str] | None:
    """The `record` of an event in Vedette's own format, if it has one."""
    if not isinstance(given, dict):
        return None
    values = {text_of(name)[:128]: text_of(value) for name, value in islice(given.items(), _MAX_FIELDS) if name != LOG}
    if isinstance(log := given.get(LOG), str):
        return as_record(text_of(log)[:256], values)
    return {name.lower(): bound_command(value) for name, value in values.items() if name.lower() != LOG} or None


def summary_of(record: dict[str, str]) -> str:
    """What an analyst is shown of a record that is no act of its own. It is masked."""
    shown = ((name, present(value.strip())) for name, value in mask_record(record).items() if name not in _UNSHOWN)
    return ", ".join(f"{name}={shorten(' '.join(value.split()), 120)}" for name, value in shown if value)
