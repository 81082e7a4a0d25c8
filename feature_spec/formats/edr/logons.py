"""An endpoint product's logon, read as the record of the Security log that it stands for."""

from feature_spec.event import Event, program_name
from feature_spec.formats.logins.programs import HOW_BY_PROGRAM
from feature_spec.formats.windows.acts import Values
from feature_spec.formats.windows.logons import LOGON_READERS
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.logons import typed_account

# A word of a product's reason for a failure, and the status that Windows has for it. The first that fits counts.
_STATUSES = {
    "lock": "0xC0000234",
    "expire": "0xC0000193",
    "disable": "0xC0000072",
    "password": "0xC000006D",
    "logontype": "0xC000015B",
    "restrict": "0xC000006E",
}
_ANY_OTHER_STATUS = "0xC0000001"


def logon_of(fields: dict[str, str], time: float, pid: int | None, has_failed: bool) -> Event:
    """`fields` has Windows' names in lower case. Its `failurereason` is in the product's own words."""
    name, reason = fields["targetusername"], fields["failurereason"].lower().replace(" ", "")
    if not (name or has_failed):
        raise BadRecord("missing_field", "a logon names no account; export that column too")
    if reason and not (fields.get("status") or fields.get("substatus")):
        fields["status"] = next((code for word, code in _STATUSES.items() if word in reason), _ANY_OTHER_STATUS)
    if has_failed:
        fields["targetusername"] = typed_account(name, is_unknown=False)
    program = fields["processname"]
    how = HOW_BY_PROGRAM.get(program_name(program)) if "\\" not in program and not program.endswith(".exe") else None
    # These products give a local account the host's name for a domain. No other sensor of Linux or macOS does.
    if how and fields["targetdomainname"].lower().partition(".")[0] == fields["hostname"].lower().partition(".")[0]:
        fields["targetdomainname"] = ""
    event = LOGON_READERS[4625 if has_failed else 4624](Values(fields.get), time)
    if how:
        _, colon, why = event.detail.partition(":")
        event.detail = how + colon + why
        event.session = f"pid {pid}" if pid and not has_failed and how != "with other credentials" else ""
    return event
