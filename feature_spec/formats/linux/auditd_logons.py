"""The logons in the audit records that PAM, sshd and login write."""

from feature_spec.event import Event, base_name
from feature_spec.formats.linux.auditd_fields import Given, logon_fields_in, session_in
from feature_spec.formats.logins.connections import Connections, is_news
from feature_spec.formats.logins.programs import HOW_BY_PROGRAM, how_through
from feature_spec.reading.logons import Why, logon_event, typed_account
from feature_spec.reading.values import present

# By the numbers that the kernel's log and go-audit give.
LOGON_TYPES = {"1100": "USER_AUTH", "1101": "USER_ACCT", "1105": "USER_START", "1106": "USER_END"}
LOGON_TYPES |= {"1109": "USER_ERR", "1112": "USER_LOGIN"}
TELL_OF_LOGONS = frozenset(LOGON_TYPES.values())

# What sshd and login write in place of a name that is no account's.
_NAMELESS = frozenset({"(unknown)", "(unknown user)", "(invalid user)", "UNKNOWN"})


def logon_in(record_type: str, given: Given, node: str, time: float, connections: Connections) -> Event | None:
    """None for a record that is not the one event of its attempt."""
    fields = logon_fields_in(given) if isinstance(given, str) else given
    why = None
    if fields.get("res", "").startswith("fail"):
        if not (why := _why(record_type, fields, node, time, connections)):
            return None
    elif record_type == "USER_END" and fields.get("op") == "PAM:session_close":
        connections.sessions.pop(_process(node, fields), None)
        return None
    elif record_type == "USER_ACCT":
        return None
    program = base_name(fields.get("exe", "").removesuffix(" (deleted)"))
    # Older versions put a comma after these. For a local logon, `hostname` is the host's own.
    address = present(fields.get("addr", "").rstrip(","))
    computer = address and present(fields.get("hostname", "").rstrip(","))
    how, account = how_through(program, bool(address)), _account(fields)
    if how == "with other credentials":
        address = computer = ""
    if why:
        if why != "not allowed" and how != "with other credentials":
            account = typed_account(account, is_unknown=why == "unknown account")
        return logon_event(time, node, account, how, why=why, address=address, computer=computer)
    if not (account and fields.get("res") == "success"):
        return None
    if how == "with other credentials":
        # These go on in their caller's session. Root needs no password for `su`.
        is_switch = program == "su" and record_type == "USER_AUTH" and fields.get("uid") != "0"
        return logon_event(time, node, account, how) if is_switch else None
    if (address or program in HOW_BY_PROGRAM) and _begins_session(record_type, fields, node, connections):
        return logon_event(time, node, account, how, address=address, computer=computer, session=_session(fields))
    return None


def _account(fields: dict[str, str]) -> str:
    """A record may give only the account's number, to which an enriched one adds the name."""
    if "acct" in fields:
        return "" if fields["acct"] in _NAMELESS else present(fields["acct"])
    number, name = fields.get("id", ""), fields.get("ID", "")
    if number in ("4294967295", "-1"):
        return ""
    return name if name and "(" not in name else "root" if number == "0" else number


def _process(node: str, fields: dict[str, str]) -> str:
    return f"{node[:255]} {fields.get('pid', '')[:10]}"


def _session(fields: dict[str, str]) -> str:
    """Without pam_loginuid there is no audit session, and what descends from the process stands for one."""
    pid = fields.get("pid", "")[:10]
    return session_in(fields) or (pid and f"pid {pid}")


def _begins_session(record_type: str, fields: dict[str, str], node: str, connections: Connections) -> bool:
    """PAM opens a session once. USER_LOGIN follows for each terminal in it, and is all there is without PAM."""
    is_start = record_type == "USER_LOGIN" or (record_type == "USER_START" and fields.get("op") == "PAM:session_open")
    return is_start and is_news(connections.sessions, _process(node, fields), _session(fields))


def _why(record_type: str, fields: dict[str, str], node: str, time: float, connections: Connections) -> Why | None:
    """A failed USER_LOGIN may be for a key that was only offered, so it gives no event."""
    connection, operation = connections.of(node, fields.get("pid", ""), time), fields.get("op", "")
    connection.is_of_unknown_account |= fields.get("acct") in _NAMELESS
    if record_type == "USER_ACCT":
        return "not allowed"
    if record_type == "USER_ERR" and operation == "PAM:bad_ident" and not connection.has_event:
        # The client named an account, and left without trying a password.
        return "unknown account" if connection.is_of_unknown_account else "other"
    if record_type != "USER_AUTH":
        return None
    if operation == "PAM:authentication":
        connection.has_event = connection.is_ahead = True
    # Red Hat's sshd logs a password itself too.
    elif operation != "password" or connection.is_told_again():
        return None
    is_unknown = connection.is_of_unknown_account or not _account(fields)
    return "unknown account" if is_unknown else "wrong password"
