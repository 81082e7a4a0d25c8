"""Says what an input that Vedette does not read seems to be, and how to export it instead."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from feature_spec.cache import cached

UNKNOWN_FORMAT = "not a format that Vedette reads (see docs/formats.md)"
UNKNOWN_RECORD = "not a record that Vedette reads: it has no `kind` and no event id under a name that Vedette knows"
OTHER_SANDBOX = "Vedette reads those of ANY.RUN, CAPE and Cuckoo"

_SAMPLE_BYTES = 4096
_MOST_KEYS = 256
_AS_EVTX = "save the log as EVTX, with Event Viewer or `wevtutil epl`"
_THE_LOGS = "give Vedette the logs that it was made from"
_A_SENSOR = "Vedette needs Sysmon, the Security log, auditd, Tetragon, Elastic Defend or Defender's hunting tables"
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
    (
        rb"^(?:(?:Executable|Syscall|File|Event|Key|Login|Authentication|User|User ID|Process ID|Host|Terminal|Failed"
        rb"|Anomaly|Command|Config Change|Account Modifications|AVC|TTY) )?(?:Summary )?Report$",
        "a summary of aureport",
        "export with `ausearch --raw`",
    ),
    (rb'\bRuleTitle\b|\Atimestamp,detections,|"output_fields"', "another tool's alerts", _THE_LOGS),
    (rb'"class_uid"', "findings or events in OCSF", _THE_LOGS),
    (rb"\bhostIdentifier\b", "telemetry of osquery", _A_SENSOR),
    (rb"\bevent_simpleName\b", "telemetry of CrowdStrike", _A_SENSOR),
    (
        rb"(?i:\b(?:src|tgt)[._ ]?proc(?:ess[._ ])?(?:cmd_?line|image|pid|name|storyline))"
        rb'|\bSource Process Command Line|"(?:threatInfo|agentRealtimeInfo|trueContext|storyline)"'
        rb'|\b(?:agentUuid|primaryDescription|dataSource\.name)\b|"(?:src|tgt)" .*"process" .*"cmdline"',
        "an export of SentinelOne",
        _A_SENSOR,
    ),
    (
        rb'\b(?:timestamp_desc|MACB)"?[,;\t]',
        "a timeline of plaso as a table, which lacks the events' fields",
        "export with `psort -o json_line`",
    ),
    (
        rb'\A(?:"(?:timestamp|source|message)" ?){3}\Z',
        "only Graylog's default fields, and the message is neither an event's XML nor an audit record",
        "export all fields",
    ),
    (rb'"procid_parent"', "a report of Triage", OTHER_SANDBOX),
    (
        rb'"(?:sandbox_name|last_analysis_(?:stats|results)|processes_tree|command_executions|positives)"',
        "a report of VirusTotal",
        OTHER_SANDBOX,
    ),
    (rb'"generalinfo"', "a report of Joe Sandbox", OTHER_SANDBOX),
    (rb'"environment_description"', "a report of Hybrid Analysis", OTHER_SANDBOX),
    (rb'"resource(?:Spans|Metrics)"', "OpenTelemetry's traces or metrics", "export its logs"),
    (
        rb"\A(?:\"?[\w .@\[\]-]{1,64}\"?[,;\t]){2}",
        "a table without an event id and a time or message under names that Vedette knows",
        "export those columns too, and the event's fields",
    ),
)


def what_it_seems(sample: bytes) -> str:
    """The refusal for an input that begins with `sample`, or nothing if it is like nothing known."""
    for pattern, what, remedy in _SEEMS:
        if re.search(pattern, sample[:_SAMPLE_BYTES], re.MULTILINE):
            return f"it seems to be {what}; {remedy}"
    return ""


def what_record_seems(record: object, levels: int = 1) -> str:
    """`what_it_seems` for a JSON value, by its keys down to some depth."""
    return _what_keys_seem(" ".join(f'"{key[:64]}"' for key in islice(_keys_in(record, levels), _MOST_KEYS)))


@cached(64)
def _what_keys_seem(keys: str) -> str:
    return what_it_seems(keys.encode(errors="replace"))


def _keys_in(record: object, levels: int) -> Iterator[str]:
    """The outer keys first. A list has those of its first entry."""
    level = [record]
    for _ in range(levels):
        objects = [
            one for one in (one[0] if one and isinstance(one, list) else one for one in level) if type(one) is dict
        ]
        yield from chain.from_iterable(objects)
        level = [value for one in objects for value in one.values()]
