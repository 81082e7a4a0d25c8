"""An export that holds Windows' number for a record gives it beside the line."""

import csv
import io
import json

import pytest

from tests.support.pipeline import decode
from tests.support.rules import lines, on_word, security, start
from tests.support.running import command

RECORDS = (start("a.exe plum"), security(1102))


def numbered(name="EventRecordID", as_given=int):
    return [record | {name: as_given(number)} for number, record in enumerate(RECORDS, 7001)]


def as_xml(record):
    data = "".join(f'<Data Name="{name}">{value}</Data>' for name, value in record.items() if name != "EventRecordID")
    head = "".join(f"<{name}>{record[name]}</{name}>" for name in ("EventID", "Channel", "EventRecordID"))
    head += f'<Computer>desk</Computer><TimeCreated SystemTime="{record["TimeCreated"]}"/>'
    return f"<Event><System>{head}</System><EventData>{data}</EventData></Event>\n".encode()


def as_winlogbeat(record):
    head = {"event_id": record["EventID"], "channel": record["Channel"], "record_id": record.pop("EventRecordID")}
    return {"@timestamp": record["TimeCreated"], "winlog": head | {"computer_name": "desk", "event_data": record}}


EXPORTS = {
    "flat": lines(*numbered()),
    "text": lines(*numbered(as_given=str)),
    "nxlog": lines(*numbered("RecordNumber")),
    "winlogbeat": lines(*map(as_winlogbeat, numbered())),
    "array": ("[" + ",\n".join(map(json.dumps, numbered())) + "]").encode(),
    "xml": b"".join(map(as_xml, numbered())),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_event_has_its_line_and_its_record(name):
    assert [(one.line, one.record_id) for one in decode(EXPORTS[name], with_places=True).events] == [
        (1, 7001),
        (2, 7002),
    ]


@pytest.mark.parametrize(
    "given", [None, "", "-", "n/a", -4, 10**30, "9" * 5000, 1.5, {}, True], ids=lambda one: str(one)[:9]
)
def test_a_number_that_is_none_costs_no_event(given):
    read = decode(lines(*numbered(as_given=lambda _: given)), with_places=True)
    assert [(one.line, one.record_id) for one in read.events] == [(1, 0), (2, 0)]


@pytest.mark.parametrize("name", ["flat", "xml"])
def test_a_match_cites_both(tmp_path, name):
    (log := tmp_path / "log").write_bytes(EXPORTS[name])
    (rule := tmp_path / "rule.yml").write_text(on_word("plum"))
    (row,) = csv.DictReader(io.StringIO(command("rules", "match", log, "--rules", rule, "--csv").stdout))
    assert (row["line"], row["record"]) == ("1", "7001")
