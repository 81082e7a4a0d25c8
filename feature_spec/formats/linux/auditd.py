"""Linux audit logs, raw or enriched: gathers each event's records, which may be interleaved or out of order."""

import io
import re
from typing import ClassVar, Self

from msgspec.structs import replace

from feature_spec.event import CUT
from feature_spec.formats.linux.audit_shippers import ShippedEvent
from feature_spec.formats.linux.auditd_calls import AuditEvent, is_complete, to_event
from feature_spec.formats.linux.auditd_fields import ARGUMENT, Given, fields_in
from feature_spec.formats.linux.auditd_logons import LOGON_TYPES, TELL_OF_LOGONS, logon_in
from feature_spec.formats.linux.auditd_programs import common_name
from feature_spec.formats.linux.auditd_records import MAX_RECORDS_IN_EVENT, events_for, kept_of
from feature_spec.formats.logins.connections import Connections
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.bounds import bound_command, bound_field
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.limits import LINE_TOO_LONG, MAX_COMMAND_CHARACTERS, MAX_FIELD_CHARACTERS, MAX_LINE_BYTES
from feature_spec.reading.reader import Unread
from feature_spec.reading.values import parse_time
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.text.masking import mask_record, mask_secrets

MAX_OPEN_EVENTS = 64
_MAX_PATHS = 16
# The kernel logs 128 bytes of a title, less a separator at their end.
_FULL_TITLE_BYTES = 127
# Past the limit on a command line, so that masking sees what follows the place where it is cut.
_MAX_ARGUMENT_CHARACTERS = 2 * MAX_COMMAND_CHARACTERS

_ANY_RECORD = re.compile(rb"\btype=\S{1,64} (?:msg=)?audit\(\d")
# Each way to begin has a letter first, and only then looks behind it. That makes a search several times as fast.
_RECORD = re.compile(
    r"(?:node=(?<!\wnode=)(\S{1,255}) type=|type=(?<!\wtype=))"
    r"(\S{1,64}) (?:msg=)?audit\((\d{1,11}\.\d{1,9}):(\d{1,20})\):?"
)
_CALL_FIELDS = ("arch", "syscall", "success", "exit", "a0", "a1", "a2", "items", "pid", "ppid", "uid", "tty", "ses")
_ITEMS = {str(item): item for item in range(_MAX_PATHS)}
_DELETED = re.compile(r"(;\w+)? \(deleted\)$")
_LONGEST_USER, _LONGEST_PATH = 256, 4 * MAX_FIELD_CHARACTERS
_PARTS_OF_A_CALL = frozenset({"SYSCALL", "EXECVE", "CWD", "PATH", "SOCKADDR", "OPENAT2", "PROCTITLE", "EOE"})
# The kernel's log and go-audit give types as numbers.
_TYPES = {"1300": "SYSCALL", "1302": "PATH", "1306": "SOCKADDR", "1307": "CWD", "1309": "EXECVE", "1320": "EOE"}
_TYPES |= {"1327": "PROCTITLE", "1337": "OPENAT2"} | LOGON_TYPES


class OpenAuditEvents(ResumeState):
    """The events whose records have not all arrived, oldest first."""

    name: ClassVar[str] = "auditd"
    spans_messages: ClassVar[bool] = True
    events: dict[str, AuditEvent] = {}  # noqa: RUF012

    def masked(self) -> Self:
        """A copy with each command line and path masked."""
        return replace(self, events={key: _masked(event) for key, event in self.events.items()})


def _masked(event: AuditEvent) -> AuditEvent:
    return replace(
        event,
        call={name: mask_secrets(value) for name, value in event.call.items()},
        arguments=event.arguments and mask_secrets(event.arguments),
        title=mask_secrets(event.title),
        directory=mask_secrets(event.directory),
        paths={item: (role, mask_secrets(path), inode) for item, (role, path, inode) in event.paths.items()},
        for_rules=list(map(mask_record, event.for_rules)),
    )


class AuditRecords:
    """The audit records of a text log."""

    complaint: ClassVar[str] = "not an audit record"

    def __init__(self, states: ResumeStates) -> None:
        self._open, self._connections = states.of(OpenAuditEvents).events, states.of(Connections)

    @staticmethod
    def find(line: bytes) -> int | None:
        """Where in the line a record begins. Text before it is the node's name or a syslog header."""
        found = _ANY_RECORD.search(line) if b"audit(" in line else None
        return found.start() if found else None

    def read(self, unread: Unread, out: Batch) -> None:
        """Take lines until one is unfinished or may be of another kind."""
        lines = io.BytesIO(unread.data)
        lines.seek(unread.position)
        for count, raw in enumerate(lines):
            if not (unread.ended or raw.endswith(b"\n")):
                return
            line = raw.decode(errors="replace")
            record = _RECORD.search(line, 0, 1024)
            if count and (record is None or record.start()):
                return
            unread.position, unread.line = unread.position + len(raw), unread.line + 1
            try:
                if len(raw) > MAX_LINE_BYTES:
                    raise BadRecord("too_large", LINE_TOO_LONG)
                if record is None:
                    raise _unreadable(line)
                node, record_type, stamp, serial = record.groups("")
                self.read_record(node, record_type, stamp, serial, line[record.end() :], unread.line, out)
            except BadRecord as error:
                out.reject(error.reason, str(error), unread.line)

    def read_text(self, text: str, host: str, out: Batch) -> None:
        """Read the records in a line that a shipper has wrapped. Wazuh joins those of one event."""
        # The text before the first record, and then of each record the four parts of its header, and its fields.
        pieces = _RECORD.split(text)
        if len(pieces) == 1:
            raise _unreadable(text)
        for start in range(1, len(pieces), 5):
            node, record_type, stamp, serial, fields = pieces[start : start + 5]
            self.read_record(node or host, record_type, stamp, serial, fields, 0, out)

    def read_shipped(self, shipped: ShippedEvent, out: Batch) -> None:
        """Read an event whose records a shipper has gathered."""
        audit, known = AuditEvent(shipped.node, shipped.time), len(out.events)
        for given_type, given in shipped.records:
            record_type = _TYPES.get(given_type, given_type)
            _add(audit, record_type, given, out.keep)
            if record_type in TELL_OF_LOGONS:
                self._read_logon(record_type, given, audit, out)
        if audit.call:
            _give_out(audit, f"at {shipped.time}", out)
        elif audit.for_rules:
            out.events += events_for(audit, audit.for_rules)
        elif len(out.events) == known:
            out.skipped["auditd_not_a_system_call"] += 1
        for event in out.events[known : known + 1]:
            if event.kind == "process_start":
                event.container = event.container or shipped.container
                event.parent_image = common_name(shipped.parent_image)

    def close(self, out: Batch) -> None:
        """Give out the events whose last records never came."""
        while self._open:
            self._release(next(iter(self._open)), out)

    def read_record(
        self, node: str, record_type: str, stamp: str, serial: str, text: str, line: int, out: Batch
    ) -> None:
        """Read one record, given its header's parts and the text of its fields."""
        record_type, key = _TYPES.get(record_type, record_type), f"{node} {stamp}:{serial}"
        event = self._open.get(key)
        if record_type not in _PARTS_OF_A_CALL:
            known = len(out.events)
            if record_type in TELL_OF_LOGONS:
                self._read_logon(record_type, text, AuditEvent(node, parse_time(float(stamp)), line), out)
            if kept := out.keep and kept_of(out.keep, record_type, text):
                out.events += events_for(event or AuditEvent(node, parse_time(float(stamp)), line), [kept])
            elif len(out.events) == known:
                out.skipped["auditd_not_a_system_call"] += 1
            return
        if event is None:
            if record_type == "EOE":
                return
            event = self._open[key] = AuditEvent(node, parse_time(float(stamp)), line)
        _add(event, record_type, text, out.keep)
        if event.closed and is_complete(event):
            self._release(key, out)
        elif len(self._open) > MAX_OPEN_EVENTS:
            self._release(next(iter(self._open)), out)

    def _read_logon(self, record_type: str, given: Given, audit: AuditEvent, out: Batch) -> None:
        if event := logon_in(record_type, given, audit.node, audit.time, self._connections):
            event.line = audit.line
            out.events.append(event)

    def _release(self, key: str, out: Batch) -> None:
        _give_out(self._open.pop(key), key.strip(), out)


def _give_out(audit: AuditEvent, name: str, out: Batch) -> None:
    try:
        result = to_event(audit)
    except BadRecord as error:
        out.reject(error.reason, f"audit event {name}: {error}")
        return
    if isinstance(result, str):
        out.skipped[result] += 1
    else:
        out.events.append(result)
    if audit.for_rules:
        out.events += events_for(audit, audit.for_rules)


def _unreadable(line: str) -> BadRecord:
    if re.search(r"audit\(\d+[/.-]\d+[/.-]", line[:1024]):
        return BadRecord("broken_record", "a record interpreted by `ausearch -i`; export with `ausearch --raw`")
    return BadRecord("broken_record", "not a whole audit record")


def _add(event: AuditEvent, record_type: str, given: Given, keep: KeptFields | None) -> None:
    if keep and len(event.for_rules) < MAX_RECORDS_IN_EVENT and (kept := kept_of(keep, record_type, given)):
        event.for_rules.append(kept)
    if record_type not in _PARTS_OF_A_CALL:
        return
    fields = fields_in(record_type, given) if isinstance(given, str) else given
    if record_type == "PATH":
        if (item := _ITEMS.get(fields.get("item", ""))) is not None:
            role, name = fields.get("nametype") or fields.get("objtype", ""), fields.get("name", "")
            event.paths[item] = (role[:16], bound_field(name, _LONGEST_PATH), fields.get("inode", "")[:24])
    elif record_type == "SYSCALL":
        event.call = call = {name: fields[name][:32] for name in _CALL_FIELDS if name in fields}
        program = bound_field(fields["exe"] if "exe" in fields else fields.get("comm", ""), _LONGEST_PATH)
        call["exe"] = _DELETED.sub("", program) if " (deleted)" in program else program
        # auditd writes `unknown(1003)` for an id that has no name.
        if (user := fields.get("UID")) and "(" not in user and len(user) <= _LONGEST_USER:
            call["user"] = user
    elif record_type == "CWD":
        event.directory = bound_field(fields.get("cwd", ""), _LONGEST_PATH)
    elif record_type == "EXECVE":
        command = event.arguments or ""
        for name, word in fields.items():
            if (argument := ARGUMENT.fullmatch(name)) and len(command) < _MAX_ARGUMENT_CHARACTERS:
                continues = argument[1] not in (None, "[0]")
                command += word if continues else f' "{word}"' if " " in word and not argument[1] else f" {word}"
        event.arguments = bound_command(command, _MAX_ARGUMENT_CHARACTERS)
    elif record_type == "SOCKADDR":
        event.address = fields.get("saddr", "")[:64]
    elif record_type == "OPENAT2":
        flags = fields.get("oflag", "")
        event.open_flags = int(flags, 8) if re.fullmatch("[0-7]{1,12}", flags) else 0
    else:
        event.closed = True
        event.title = event.title or bound_command(_title(fields.get("proctitle", "")))


def _title(logged: str) -> str:
    """A title as a command line. The word that the kernel cut is left out: half a secret may not look like one."""
    *words, last = logged.split("\0")
    is_cut = len(logged.encode()) >= _FULL_TITLE_BYTES and not logged.endswith("  ")
    if is_cut:
        last = last.rpartition(" ")[0]
    # A title of one piece is a server's own, such as "nginx: worker process".
    title = " ".join(f'"{word}"' if " " in word else word for word in (*words, last)) if words else last
    return f"{title.rstrip()} {CUT}" if is_cut else title
