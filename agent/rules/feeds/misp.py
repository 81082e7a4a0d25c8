"""The attributes of MISP's events and objects."""

from typing import Any

from agent.rules.feeds.intake import NEVER, Intake
from agent.rules.feeds.names import Meaning
from agent.rules.feeds.records import NOT_FILES, take_typed
from feature_spec.reading.values import objects_at, text_of

_SOURCE = "its MISP attributes"
_YES, _NO = (True, "1", "true", "True"), (False, "0", "false", "False")


def is_misp(record: dict[str, Any]) -> bool:
    """Whether it is an event, an object, the answer to a search for attributes, or one attribute."""
    has_parts = isinstance(record.get("Attribute"), list) or isinstance(record.get("Object"), list)
    return has_parts or {"to_ids", "type", "value"} <= record.keys()


def read_misp(record: dict[str, Any], intake: Intake) -> None:
    """Related events, galaxies and proposals are not read."""
    if "value" in record:
        _read_attribute(record, {}, intake)
    for holder in (record, *objects_at(record, "Object")):
        for attribute in objects_at(holder, "Attribute"):
            _read_attribute(attribute, holder, intake)


def _read_attribute(attribute: dict[str, Any], holder: dict[str, Any], intake: Intake) -> None:
    value = text_of(attribute.get("value"))
    if attribute.get("deleted") in _YES or holder.get("deleted") in _YES:
        intake.withdraw("it is deleted", value)
    elif attribute.get("to_ids") in _NO:
        intake.withdraw("it is not meant for detection (`to_ids`)", value)
    elif holder.get("name") in NOT_FILES:
        intake.leave(f"a list cannot match the object `{holder['name']}`", value)
    else:
        take_typed(text_of(attribute.get("type")), value, _SOURCE, NEVER, intake, unknown=Meaning.OTHER)
