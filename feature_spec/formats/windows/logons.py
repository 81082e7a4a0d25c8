"""The Security log's records of logons, and of a domain controller's checks of a password."""

from collections.abc import Callable

from feature_spec.cache import cached
from feature_spec.event import Event, program_name
from feature_spec.formats.windows.acts import Values, target_account
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.logons import How, Why, logon_event, typed_account
from feature_spec.reading.values import parse_id

LogonReader = Callable[[Values, float], Event]

# By logon type: its number, and the name that some exporters give in its place.
_TYPES: dict[How, str] = {
    "at the console": "2 7 11 13 interactive unlock cachedinteractive cachedunlock",
    "by remote desktop": "10 12 remoteinteractive cachedremoteinteractive",
    "as a scheduled job": "4 batch",
    "as a service": "0 5 system service",
    "with other credentials": "9 newcredentials",
}
_HOW = {name: how for how, names in _TYPES.items() for name in names.split()}
# Kerberos's result codes, and then NTSTATUS values.
_CODES: dict[Why, tuple[int, ...]] = {
    "wrong password": (0x18, 0xC000006A, 0xC000006D),
    "unknown account": (0x6, 0xC0000064),
    "locked out": (0x12, 0xC0000234),
    "not allowed": (0xC, 0x17, 0xC000006E, 0xC000006F, 0xC0000070, 0xC0000071, 0xC0000072, 0xC000015B, 0xC0000193),
}
_WHY = {code: why for why, codes in _CODES.items() for code in codes}
# Up to this number, a logon id is that of the system or one of its service accounts.
_LAST_BUILT_IN_SESSION = 0x3E7


@cached(1024)
def session_of(logon_id: str | int) -> str:
    """A logon id in one spelling, or nothing if nobody logged on to begin it."""
    number = _number(logon_id) or 0
    return hex(number) if number > _LAST_BUILT_IN_SESSION else ""


def audit_session(terminal_session: str | int) -> str:
    """Sysmon for Linux gives auditd's id of a session under this name."""
    number = _number(terminal_session)
    return str(number) if number and number < 2**32 - 1 else ""


def _event(values: Values, time: float, how: How, why: Why | None) -> Event:
    account = target_account(values)
    if not (account or why):
        raise BadRecord("missing_field", "a Security record of a logon has no TargetUserName; export that field too")
    if why == "unknown account" or not account:
        account = typed_account(account, is_unknown=True)
    computer = values["workstationname"] or values["workstation"]
    return logon_event(
        time,
        values["hostname"],
        account,
        how,
        why=why,
        address=values["ipaddress"],
        computer=computer,
        session=session_of(values["targetlogonid"]),
    )


def _how(values: Values) -> How:
    how = _HOW.get(values["logontype"].lower(), "over the network")
    return "by SSH" if how == "over the network" and program_name(values["processname"]).startswith("sshd") else how


def _code(values: Values) -> int | None:
    return _number(values["substatus"]) or _number(values["status"])


def _number(value: str | int) -> int | None:
    """Some exporters give a status as a signed number. A value that is no number costs the record nothing else."""
    text = str(value)
    try:
        return -(parse_id(text[1:]) or 0) % 2**32 if text.startswith("-") else parse_id(text)
    except BadRecord:
        return None


def _why(code: int | None) -> Why:
    """Without a code, the commonest reason is the best guess."""
    return "wrong password" if code is None else _WHY.get(code, "other")


def _checked(how: How) -> LogonReader:
    """One event id tells of both outcomes."""

    def read(values: Values, time: float) -> Event:
        code = _code(values)
        return _event(values, time, how, _why(code) if code else None)

    return read


# By the event's id.
LOGON_READERS: dict[int, LogonReader] = {
    4624: lambda values, time: _event(values, time, _how(values), None),
    4625: lambda values, time: _event(values, time, _how(values), _why(_code(values))),
    4768: _checked("by Kerberos"),
    4771: lambda values, time: _event(values, time, "by Kerberos", _why(_code(values))),
    4776: _checked("by NTLM"),
}
