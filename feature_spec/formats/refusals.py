"""Says what an input that Vedette does not read seems to be, and how to export it instead."""

import re

UNKNOWN_FORMAT = "not a format that Vedette reads (see docs/formats.md)"

_AS_EVTX = "save the log as EVTX, with Event Viewer or `wevtutil epl`"
_THE_LOGS = "give Vedette the logs that it was made from"
_A_SENSOR = "Vedette needs Sysmon, the Security log, auditd, Tetragon or Defender's hunting tables"
# A pattern for the input's first bytes, one of its first lines, or a JSON record's keys; what that is; the remedy.
_SEEMS = (
    (
        rb"schemas\.openxmlformats\.org|\A\xd0\xcf\x11\xe0|urn:oasis:names:tc:opendocument",
        "a spreadsheet or an Office document",
        "save it as CSV",
    ),
    (rb"\A.{4}LfLe", "an event log of Windows XP or 2003", "convert it with `wevtutil epl OLD.evt NEW.evtx /lf:true`"),
    (rb"\ALPKSHHRH", "a journal file of systemd", "export it with `journalctl --file FILE --all -o json`"),
    (
        rb"^\s*__CURSOR=|^\s+_(?:BOOT_ID|TRANSPORT)=",
        "journalctl's export or verbose text",
        "use `journalctl --all -o json`",
    ),
    (rb'\APML_|"?Time of Day"?,"?Process Name', "a capture of Process Monitor", _A_SENSOR),
    (
        rb'\A(?:\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n)|^#separator |"flow_id"|"id\.orig_h"',
        "a network capture or log",
        _A_SENSOR,
    ),
    (rb"\A(?:MZ.{0,200}\0|\x7fELF)", "a program", "run it in a sandbox, and give Vedette the report"),
    (rb"\A(?:7z\xbc\xaf|Rar!)", "a 7-Zip or RAR archive", "unpack it, or pack it as zip or tar"),
    (rb"\A(?:PAR1|SQLite format 3)", "a database or a Parquet file", "export its rows as CSV or JSON lines"),
    (rb"\A%PDF|(?i:<!doctype html|<html)", "a PDF or a web page", "download the JSON report, or the log itself"),
    (rb"<Objs Version=", "PowerShell's Export-Clixml", f"use Export-Csv, or {_AS_EVTX}"),
    (rb"^Event\[\d+\]|^Log Name: ", "an event log printed as text", f"use `wevtutil qe /f:xml`, or {_AS_EVTX}"),
    (
        rb"^(?:TimeCreated|Message|EventID|Index) +: |^ +ProviderName: |^TimeCreated +Id ",
        "PowerShell's screen output, which cuts and wraps lines",
        f"use Export-Csv, or {_AS_EVTX}",
    ),
    (rb"MSWinEventLog", "Snare's syslog", "send JSON or XML from the agent"),
    (rb'^\[\d+\] \S+: \[.*"=>', "Fluent Bit's screen output", "set the output's format to `json_lines`"),
    ("^(?:🚀 process|💥 exit)".encode(), "Tetragon's compact output", "use `tetra getevents -o json`"),
    (rb"^(?:\w+ ){1,3}Report$", "a summary of aureport", "export with `ausearch --raw`"),
    (rb'\bRuleTitle\b|\Atimestamp,detections,|"output_fields"|"class_uid"', "another tool's alerts", _THE_LOGS),
    (rb'"hostIdentifier"|"event_simpleName"', "telemetry of osquery or CrowdStrike", _A_SENSOR),
    (
        rb"\A(?:\"?[\w .@\[\]-]{1,64}\"?[,;\t]){2}",
        "a table without an event id and a time or message",
        "export those columns too, and the event's fields",
    ),
)


def what_it_seems(sample: bytes) -> str:
    """The refusal for an input that begins with `sample`, or nothing if it is like nothing known."""
    for pattern, what, remedy in _SEEMS:
        if re.search(pattern, sample[:2048], re.MULTILINE):
            return f"it seems to be {what}; {remedy}"
    return ""
