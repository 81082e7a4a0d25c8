"""OpenSSH for Windows logs sshd's messages, which give the same events as they do in syslog."""

import lzma
from datetime import UTC, datetime

import pytest

from tests.support.export_shapes import dicts_as_csv
from tests.support.logon_shapes import HOST, VISITS, expected, messages
from tests.support.pipeline import decode
from tests.support.windows_shapes import as_lines

CHANNEL = "OpenSSH/Operational"


def as_xml(stamp, pid, text):
    return (
        f'<Event><System><Provider Name="OpenSSH"/><EventID>4</EventID><TimeCreated SystemTime="{stamp}"/>'
        f'<Execution ProcessID="{pid}" ThreadID="1"/><Channel>{CHANNEL}</Channel><Computer>{HOST}</Computer></System>'
        f'<EventData><Data Name="process">sshd</Data><Data Name="payload">{text}</Data></EventData></Event>\n'
    )


def by_winlogbeat(stamp, pid, text):
    winlog = {"channel": CHANNEL, "event_id": 4, "computer_name": HOST, "process": {"pid": pid}}
    return {"@timestamp": stamp, "winlog": winlog | {"event_data": {"process": "sshd", "payload": text}}}


def by_nxlog(stamp, pid, text):
    head = {"EventTime": stamp, "Hostname": HOST, "EventID": 4, "Channel": CHANNEL, "ProcessID": pid, "ThreadID": 1}
    return head | {"process": "sshd", "payload": text}


def by_powershell(stamp, pid, text):
    head = {"Message": f"sshd: {text}", "Id": 4, "LogName": CHANNEL, "ProcessId": pid, "ThreadId": 1}
    return head | {"MachineName": HOST, "TimeCreated": stamp}


@pytest.mark.parametrize(
    ("shape", "write"),
    [
        (as_xml, lambda elements: "".join(elements).encode()),
        (by_winlogbeat, as_lines),
        (by_nxlog, as_lines),
        (by_powershell, dicts_as_csv),
    ],
)
def test_every_shape_gives_one_event_for_each_attempt(shape, write):
    records = [shape(datetime.fromtimestamp(time, UTC).isoformat(), *rest) for time, *rest in messages(VISITS)]
    read = decode(write(records))
    assert (read.events, read.rejected) == (expected(VISITS), {})


@pytest.mark.parametrize(
    ("name", "reasons"), [("valid_users", ["other"] + ["wrong password"] * 5), ("sshd_logs_", ["unknown account"] * 5)]
)
def test_real_logs_of_five_guesses(public_data, name, reasons):
    (path,) = (public_data / "sysmon/mitre").glob(f"T1110*ID4-OpenSSH*{name}.evtx.xz")
    events = decode(lzma.decompress(path.read_bytes())).events
    assert [(event.detail, event.address) for event in events] == [(f"by SSH: {why}", "10.23.23.9") for why in reasons]
