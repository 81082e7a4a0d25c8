"""The fields of one audit record, from the text that the kernel writes."""

import re

# A record's fields: as the kernel writes them, or by name and decoded. Names in capitals are auditd's interpretations.
Given = str | dict[str, str]

# The fields that hold text, which audit may write in hex; and the names of a command's arguments, which it may too.
TEXT_FIELDS = frozenset({"name", "cwd", "exe", "comm", "proctitle", "key", "cmd", "acct", "data", "path"})
ARGUMENT = re.compile(r"a\d+(\[\d+\])?")

_FIELD = re.compile(r' ([a-z0-9_\[\]-]+)=("[^"]*"|[^ ]*)')
# A program's own record holds its fields inside `msg='…'`.
_ANY_FIELD = re.compile(r"""(?<![^\s'])([\w-]{1,32})=(?!')("[^"]*"|[^\s']*)""")
_LOGON_FIELD = re.compile(r"""[ '\x1d](pid|uid|ses|op|acct|id|ID|exe|hostname|addr|res)=("[^"]*"|[^ '\x1d\r\n]*)""")
_MAX_FIELDS = 256
_USER_NAME = re.compile(r'UID="(?<!\SUID=")([^"]*)"')
# An enriched record repeats its fields, interpreted, after this group separator.
_INTERPRETED = "\x1d"
# The text that an event needs, by the type of its record.
_TEXT_IN = {"SYSCALL": ("exe", "comm"), "CWD": ("cwd",), "PATH": ("name",), "PROCTITLE": ("proctitle",)}


def fields_in(record_type: str, text: str) -> dict[str, str]:
    """The fields of a part of a system call. Only those that an event needs are decoded."""
    raw, _, interpreted = text.partition(_INTERPRETED)
    fields = dict(_FIELD.findall(" " + raw.rstrip()))
    for name in fields if record_type == "EXECVE" else _TEXT_IN.get(record_type, ()):
        if name in fields:
            fields[name] = _decoded(fields[name])
    if record_type == "SYSCALL":
        fields["UID"] = user[1] if (user := _USER_NAME.search(interpreted)) else ""
    return fields


def all_fields_in(record_type: str, text: str) -> dict[str, str]:
    """Every field of any record, decoded."""
    raw, _, interpreted = text.partition(_INTERPRETED)
    fields = {name.upper(): value.strip('"') for name, value in _ANY_FIELD.findall(interpreted)[:_MAX_FIELDS]}
    for name, value in _ANY_FIELD.findall(raw)[:_MAX_FIELDS]:
        is_text = name in TEXT_FIELDS or (record_type == "EXECVE" and name != "argc")
        fields[name] = _decoded(value) if is_text else value.strip('"')
    return fields


def logon_fields_in(text: str) -> dict[str, str]:
    """The fields that a logon needs."""
    fields = dict(_LOGON_FIELD.findall(" " + text))
    for name in ("acct", "exe"):
        if name in fields:
            fields[name] = _decoded(fields[name])
    for name in ("ID", "hostname", "addr"):
        if name in fields:
            fields[name] = fields[name].strip('"')
    return fields


def session_in(fields: dict[str, str]) -> str:
    """The id of a record's audit session, or nothing if no logon began one."""
    session = fields.get("ses", "")
    return session if session.isdecimal() and len(session) <= 10 and session != "4294967295" else ""


def _decoded(value: str) -> str:
    """Audit quotes plain text, and writes anything with a space or an odd byte in hex."""
    if value[:1] == '"':
        return value.strip('"')
    try:
        return bytes.fromhex(value).decode("utf-8", "replace")
    except ValueError:
        return "" if value == "(null)" else value
