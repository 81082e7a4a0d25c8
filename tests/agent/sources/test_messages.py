import gzip
import json
from types import SimpleNamespace

import pytest

from agent.sources.messages import EventMessages
from agent.store.database import Database
from tests.support.linux_shapes import auditd
from tests.support.other_shapes import FORMATS, anyrun_report
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines


def receive(messages, host, payload):
    return merged(messages.read(SimpleNamespace(topic=f"vedette/events/{host}", payload=payload)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_only_an_event_that_names_another_host_has_a_reporter(pack):
    records = as_lines(
        {"kind": "other", "time": 5, "pid": 1, "host": host, "reporter": "forged"} for host in ("DESK", "", "vault")
    )
    read = receive(EventMessages(Database(None), None), "desk/sysmon", pack(records))
    assert [(event.host, event.reporter) for event in read.events] == [("DESK", ""), ("desk", ""), ("vault", "desk")]
    assert [event.reporter for event in decode(records).events] == ["", "", ""]


def test_a_report_has_its_reporter():
    report = json.dumps(anyrun_report(Story().encrypt(2).events)).encode()
    read = receive(EventMessages(Database(None), None), "sandbox", report)
    assert {event.reporter for event in read.all_events()} == {"sandbox"}


def test_an_audit_event_may_span_messages_and_a_restart():
    events = Story(windows=False).encrypt(2).events
    database, found = Database(None), []
    for line in auditd(events).splitlines():
        messages = EventMessages(database, None)
        found += receive(messages, "desk", line).events
        messages.save()
    assert found == decode(auditd(events)).events
    assert database.value("SELECT count(*) FROM topics") == 0


def test_an_event_whose_last_records_never_come_is_closed_with_its_reporter(monkeypatch):
    monkeypatch.setattr("agent.sources.messages._OPEN_EVENT_SECONDS", -1)
    messages, lines = EventMessages(Database(None), None), auditd(Story(windows=False).run("id").events).splitlines()
    assert receive(messages, "collector", b"\n".join(lines[:2])).events == []
    (event,) = merged(batch for _, batch in messages.close_overdue()).events
    assert (event.command_line, event.host, event.reporter) == ("/bin/bash", "desk", "collector")
    assert messages.overdue_topics() == []


@pytest.mark.parametrize("name", ["flat", "ecs", "xml_lines", "cdm_json"])
def test_one_record_a_message_gives_what_one_message_gives(name):
    data = FORMATS[name](Story(windows=name != "cdm_json").encrypt(3).events).replace(b"report 1", b"report \xff")
    messages = EventMessages(Database(None), None)
    singly = merged(receive(messages, "desk", line) for line in data.splitlines())
    assert singly == receive(EventMessages(Database(None), None), "desk", data)
    assert (len(singly.events), singly.bad_bytes) == (7, data.count(b"\xff"))
