"""Spells an endpoint product's values as Sysmon does, since rules and indicators are written for that."""

import re
from collections.abc import Mapping

from feature_spec.event import Event
from feature_spec.formats.linux.auditd_programs import common_name
from feature_spec.reading.batch import Batch
from feature_spec.reading.bounds import bound_command

_HIVES = {"HKEY_LOCAL_MACHINE": "HKLM", "HKEY_CURRENT_USER": "HKU", "HKEY_USERS": "HKU"}
_CONTROL_SET = re.compile(r"^(SYSTEM\\)ControlSet001(?=\\|$)", re.IGNORECASE)


def registry_key(path: str) -> str:
    """With a short hive, and `CurrentControlSet` for the set that it links to."""
    hive, separator, rest = path.partition("\\")
    return _HIVES.get(hive.upper(), hive) + separator + _CONTROL_SET.sub(r"\1CurrentControlSet", rest)


def finish(event: Event, further: Mapping[str, str], out: Batch) -> None:
    """Give out an event. `further` has Sysmon's fields for what the event itself does not hold."""
    if event.image.startswith("/"):
        event.image, event.parent_image = common_name(event.image), common_name(event.parent_image)
        # These products give a local account the host's name for a domain. No other sensor of these systems does.
        domain, _, name = event.user.rpartition("\\")
        if domain.lower().partition(".")[0] == event.host.lower().partition(".")[0]:
            event.user = name
    if out.keep:
        event.record = {name: bound_command(value) for name, value in further.items() if value} or None
    out.events.append(event)
