"""Attempts to log on by SSH, as each log and shipper writes them."""

from datetime import UTC, datetime
from typing import NamedTuple

from feature_spec.reading.logons import logon_event
from tests.support.windows_shapes import as_lines

HOST = "web"
# Recent, since some shapes have no year.
BEGAN = float(int(datetime.now(UTC).timestamp()) // 86400 * 86400 - 3 * 86400)


class Visit(NamedTuple):
    """One connection: some wrong passwords, and then perhaps the right one."""

    account: str
    address: str
    failures: int
    succeeds: bool = False
    exists: bool = True


VISITS = [
    Visit("root", "203.0.113.9", 3),
    Visit("oracle", "203.0.113.9", 2, exists=False),
    Visit("ann", "2001:db8::7", 1, succeeds=True),
    Visit("bob", "192.0.2.4", 0, succeeds=True),
]


def _steps(visits):
    """Each visit with its PID, and the time and outcome of each of its attempts."""
    for number, visit in enumerate(visits):
        outcomes = [False] * visit.failures + [True] * visit.succeeds
        yield visit, 700 + number, [(BEGAN + 60 * number + place, one) for place, one in enumerate(outcomes)]


def expected(visits, session="pid {}".format):
    """`session` names the session of a PID."""
    return [
        logon_event(time, HOST, visit.account, "by SSH", address=visit.address, **how_it_ends)
        for visit, pid, attempts in _steps(visits)
        for time, succeeds in attempts
        for why in ["wrong password" if visit.exists else "unknown account"]
        for how_it_ends in [{"session": session(pid)} if succeeds else {"why": why}]
    ]


def messages(visits):
    """The time, the PID and the text of each, as sshd logs them with `LogLevel VERBOSE`."""
    for visit, pid, attempts in _steps(visits):
        name, peer = visit.account, f"{visit.address} port {50000 + pid}"
        who, (first, _), (last, _) = name if visit.exists else f"invalid user {name}", attempts[0], attempts[-1]
        pam = f"logname= uid=0 euid=0 tty=ssh ruser= rhost={visit.address} " + f" user={name}" * visit.exists
        if not visit.exists:
            yield first, pid, f"Invalid user {name} from {peer}"
        for key in "ab":
            yield first, pid, f"Failed publickey for {who} from {peer} ssh2: RSA SHA256:{key * 43}"
        if visit.failures:
            yield first, pid, f"pam_unix(sshd:auth): authentication failure; {pam}"
        for time, succeeds in attempts:
            yield time, pid, f"{'Accepted' if succeeds else 'Failed'} password for {who} from {peer} ssh2"
        if visit.succeeds:
            yield last, pid, f"pam_unix(sshd:session): session opened for user {name}(uid=1000) by (uid=0)"
        else:
            state = "authenticating" if visit.exists else "invalid"
            yield last, pid, f"Connection closed by {state} user {name} {peer} [preauth]"
            yield last, pid, f"PAM {visit.failures - 1} more authentication failures; {pam}"


def _at(time):
    return datetime.fromtimestamp(time, UTC)


_LINES = {
    "traditional": "{at:%b %e %H:%M:%S} {host} sshd[{pid}]: {text}",
    "iso": "{at:%Y-%m-%dT%H:%M:%S.%f}+00:00 {host} sshd-session[{pid}]: {text}",
    "rfc_5424": '<38>1 {at:%Y-%m-%dT%H:%M:%SZ} {host} sshd {pid} - [meta a="]\\""][b c="1"] \ufeff{text}',
    "busybox": "{at:%b %e %H:%M:%S} {host} auth.info sshd[{pid}]: {text}",
    "journalctl_full": "{at:%a %Y-%m-%d %H:%M:%S} UTC {host} sshd[{pid}]: {text}",
    "journalctl_unix": "{time:.6f} {host} sshd[{pid}]: {text}",
}


def line(time, pid, text, form="traditional"):
    return _LINES[form].format(at=_at(time), time=time, host=HOST, pid=pid, text=text)


def _filebeat_module(time, pid, text):
    record = {"@timestamp": _at(time).isoformat(), "event": {"dataset": "system.auth"}, "host": {"hostname": HOST}}
    record["process"], words = {"name": "sshd", "pid": pid}, text.split()
    if words[0] not in ("Accepted", "Failed", "Invalid"):
        return record | {"message": text}
    place = words.index("from")
    ssh = {"event": words[0]} | ({} if words[0] == "Invalid" else {"method": words[1]})
    user, source = (
        " " * ("invalid" in words) + words[place - 1],
        {"ip": words[place + 1], "port": int(words[place + 3])},
    )
    return record | {"system": {"auth": {"ssh": ssh}}, "user": {"name": user}, "source": source}


_RECORDS = {
    "journald": lambda time, pid, text: {
        "__REALTIME_TIMESTAMP": str(int(time * 10**6)),
        "_HOSTNAME": HOST,
        "_PID": str(pid),
        "SYSLOG_IDENTIFIER": "sshd",
        "MESSAGE": text,
    },
    "filebeat": lambda *parts: {"@timestamp": _at(parts[0] + 99).isoformat(), "message": line(*parts), "ecs": {}},
    "filebeat_module": _filebeat_module,
    # The host is two hours ahead of UTC, which Splunk knows.
    "splunk": lambda time, *rest: {"result": {"_time": _at(time).isoformat(), "_raw": line(time + 7200, *rest)}},
    "wazuh": lambda *parts: {"agent": {"name": HOST}, "decoder": {}, "manager": {}, "full_log": line(*parts)},
}
SYSLOG_SHAPES = {
    **{
        form: lambda visits, form=form: "".join(f"{line(*one, form)}\n" for one in messages(visits)).encode()
        for form in _LINES
    },
    **{
        name: lambda visits, shape=shape: as_lines(shape(*one) for one in messages(visits))
        for name, shape in _RECORDS.items()
    },
}


def audit_records(visits, is_red_hat=False):
    """The time, the type, the kernel's fields and the program's own fields of each."""
    for visit, pid, attempts in _steps(visits):
        kernel = {"pid": pid, "uid": 0, "ses": 4294967295}
        own = {"exe": "/usr/sbin/sshd", "hostname": visit.address, "addr": visit.address, "terminal": "ssh"}
        name = visit.account if visit.exists else "(unknown)" if is_red_hat else "(invalid user)"
        failed, good = own | {"res": "failed"}, own | {"res": "success"}
        for _ in range(2):
            kind, operation = ("USER_AUTH", "pubkey") if is_red_hat else ("USER_LOGIN", "login")
            yield attempts[0][0], kind, kernel, {"op": operation, "acct": name} | failed
        for time, succeeds in attempts:
            pam = {"op": "PAM:authentication", "acct": visit.account}
            yield time, "USER_AUTH", kernel, pam | (good if succeeds else failed)
            if succeeds:
                kernel = kernel | {"ses": pid + 1}
                yield time, "USER_START", kernel, pam | {"op": "PAM:session_open"} | good
                yield time, "USER_LOGIN", kernel, {"op": "login", "id": 1000} | good
            else:
                kind, operation = ("USER_AUTH", "password") if is_red_hat else ("USER_LOGIN", "login")
                yield time, kind, kernel, {"op": operation, "acct": name} | failed


def audit_text(kernel, own):
    def spelled(fields):
        for name, value in fields.items():
            text = str(value)
            yield f"{name}={text}" if name not in ("acct", "exe") else f"{name}={_quoted(text)}"

    return f"{' '.join(spelled(kernel))} msg='{' '.join(spelled(own))}'"


def _quoted(text):
    return text.encode().hex().upper() if " " in text or '"' in text else f'"{text}"'


def audit_line(time, kind, kernel, own):
    return f"node={HOST} type={kind} msg=audit({time:.3f}:1): {audit_text(kernel, own)}"


_NUMBERS = {"USER_AUTH": 1100, "USER_START": 1105, "USER_LOGIN": 1112}


def _auditbeat(time, kind, kernel, own):
    data = {name: str(value) for name, value in own.items() if name not in ("exe", "addr", "res")}
    session = "unset" if kernel["ses"] == 4294967295 else str(kernel["ses"])
    audit = {"data": data, "message_type": kind.lower(), "result": own["res"].removesuffix("ed"), "session": session}
    head = {"@timestamp": _at(time).isoformat(), "host": {"name": HOST}, "source": {"ip": own["addr"]}}
    return head | {"auditd": audit, "process": {"pid": kernel["pid"], "executable": own["exe"]}, "user": {"id": "0"}}


_AUDIT_LINES = {
    "auditd": audit_line,
    "enriched": lambda *parts: audit_line(*parts) + '\x1dUID="root" AUID="unset"',
    "audit_in_syslog": lambda *parts: f"{_at(parts[0]):%b %e %H:%M:%S} {HOST} audispd: {audit_line(*parts)}",
}
_AUDIT_RECORDS = {
    "journald_audit": lambda time, kind, *fields: {
        "__REALTIME_TIMESTAMP": str(int(time * 10**6)),
        "_HOSTNAME": HOST,
        "_AUDIT_ID": "1",
        "MESSAGE": f"{kind} {audit_text(*fields)}",
    },
    "wazuh_audit": lambda *parts: {"agent": {"name": HOST}, "decoder": {}, "full_log": audit_line(*parts)},
    "laurel": lambda time, kind, kernel, own: {"ID": f"{time:.3f}:1", "NODE": HOST, kind: [kernel | {"msg": own}]},
    "older_laurel": lambda time, kind, kernel, own: {
        "ID": f"{time:.3f}:1",
        "NODE": HOST,
        kind: [kernel | {"msg": audit_text({}, own)[6:-1]}],
    },
    "go_audit": lambda time, kind, *fields: {
        "sequence": 1,
        "timestamp": f"{time:.3f}",
        "host": HOST,
        "messages": [{"type": _NUMBERS[kind], "data": audit_text(*fields)}],
    },
    "auditbeat": _auditbeat,
}
AUDIT_SHAPES = {
    "red_hat": lambda visits: "".join(f"{audit_line(*one)}\n" for one in audit_records(visits, True)).encode(),
    **{
        name: lambda visits, shape=shape: "".join(f"{shape(*one)}\n" for one in audit_records(visits)).encode()
        for name, shape in _AUDIT_LINES.items()
    },
    **{
        name: lambda visits, shape=shape: as_lines(shape(*one) for one in audit_records(visits))
        for name, shape in _AUDIT_RECORDS.items()
    },
}
