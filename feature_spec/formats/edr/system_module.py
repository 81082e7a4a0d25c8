"""The logons of the `system` module of Elastic's agents: Filebeat's `auth` lines, and Auditbeat's `login` records."""

from typing import Any

from feature_spec.formats import syslog
from feature_spec.formats.edr.elastic import texts_of
from feature_spec.formats.linux.syslog_records import read_line
from feature_spec.formats.logins.connections import Connections
from feature_spec.formats.windows.acts import Values
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.logons import How, logon_event, typed_account
from feature_spec.reading.values import dig, parse_id, parse_time

_DATASETS = ("system.auth", "login", "system.login")


def recognises(record: dict[str, Any]) -> bool:
    """By its dataset or, in an export of a few columns, its action."""
    if not ("event" in record or "event.dataset" in record or "data_stream" in record):
        return False
    dataset = dig(record, "event", "dataset") or record.get("event.dataset") or dig(record, "data_stream", "dataset")
    return dataset in _DATASETS or dig(record, "event", "action") == "ssh_login"


def read(record: dict[str, Any], connections: Connections, out: Batch) -> None:
    """Read one record, or count it as skipped."""
    values = Values(texts_of(record).get)
    if not values["@timestamp"]:
        raise BadRecord("missing_field", "a record of Elastic's system module has no @timestamp; export that field too")
    time = parse_time(values["@timestamp"])
    host, pid = values["host.hostname"] or values["host.name"], str(parse_id(values["process.pid"]) or "")
    if values["event.action"] == "user_login":
        _read_login(values, time, host, pid, out)
        return
    line = syslog.parts_of(values["event.original"] or values["message"])
    # Before Elasticsearch has taken the line apart, the time is that of its shipping.
    if line and not values["process.name"]:
        read_line(line._replace(host=line.host or host), connections, out, shipped=time)
        return
    program = values["process.name"].lower() or "sshd"
    line = line or syslog.Line("", host, program, pid, values["message"] or _message_of_sshd(values))
    read_line(line._replace(stamp=f"{time:.6f}", host=line.host or host), connections, out)


def _message_of_sshd(values: Values) -> str:
    """Filebeat drops a message once it has taken it apart. It leaves a space where `invalid user` stood."""
    verb, name, port = values["auth.ssh.event"], values.as_given("user.name"), parse_id(values["source.port"])
    source = values["source.ip"] or values["source.address"]
    if not verb and values["event.action"] == "ssh_login":
        raise BadRecord("missing_field", "a logon of Filebeat's has no system.auth.ssh.event; export that field too")
    if verb == "Invalid":
        return f"Invalid user {name} from {source}"
    who, method = f"invalid user{name}" if name.startswith(" ") else name, values["auth.ssh.method"]
    return f"{verb} {method or 'password'} for {who} from {source} port {port or 0} ssh2"


def _read_login(values: Values, time: float, host: str, pid: str, out: Batch) -> None:
    """From wtmp and btmp. A terminal that is opened with no source, as tmux's are, is no logon."""
    terminal, address, account = values["user.terminal"], values["source.ip"], values["user.name"]
    how: How = "by SSH" if terminal.startswith(("ssh", "pts")) else "at the console"
    if values["event.outcome"] == "failure":
        account = typed_account(account, is_unknown=False)
        out.events.append(logon_event(time, host, account, how, why="wrong password", address=address))
    elif account and (address.strip("0.:") or how == "at the console"):
        out.events.append(logon_event(time, host, account, how, address=address, session=pid and f"pid {pid}"))
    else:
        out.skipped["auditbeat_other_event"] += 1
