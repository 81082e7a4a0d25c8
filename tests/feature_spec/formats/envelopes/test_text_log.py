"""Each record of a text log says for itself what it is."""

import json

import pytest

from feature_spec.decoding.decoder import Decoder
from feature_spec.formats.windows.mapping import Fields
from feature_spec.reading import limits
from tests.support.linux_shapes import auditd
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES, flat, xml

EVENTS = Story(windows=False).run("cat /etc/hosts").events
SYSMON = SHAPES["xml_syslog"](EVENTS)
APPARMOR = b'Jun 10 06:13:19 desk kernel: audit: type=1400 audit(1718000000.100:41): apparmor="STATUS" pid=610\n'
ORDINARY = [
    b"Jun  9 06:13:19 desk CRON[41]: (root) CMD (true)\n",
    b"2024-06-10T06:13:19.000000+00:00 desk systemd[1]: Started session-4.scope.\n",
    b"<30>1 2024-06-10T06:13:19Z desk systemd 1 - - Started a,_raw,b\n",
    b"[   12.345678] usb 1-1: new device\n",
]


def test_an_apparmor_line_does_not_make_a_syslog_an_audit_log():
    read = decode(APPARMOR + SYSMON)
    assert (read.events, read.skipped, read.rejected) == (EVENTS, {"auditd_not_a_system_call": 1}, {})


@pytest.mark.parametrize("line", ORDINARY)
def test_other_programs_lines_are_skipped(line):
    read = decode(line + line.join(SYSMON.splitlines(keepends=True)) + line + b"   and its second line\n")
    assert (read.events, read.skipped, read.rejected) == (EVENTS, {"other_syslog_line": 4}, {})


@pytest.mark.parametrize("records", [SYSMON, SHAPES["flat"](EVENTS), auditd(EVENTS)])
def test_the_first_record_may_come_at_any_depth(records):
    expected = decode(records).events
    late = decode(ORDINARY[0] * 30_000 + records)
    assert (late.events, late.skipped, late.rejected) == (expected, {"other_syslog_line": 30_000}, {})
    after_junk = decode(b"a banner of some tool\n" * 30_000 + records)
    assert (after_junk.events, after_junk.rejected) == (expected, {"broken_record": 30_000})


def test_records_of_every_kind_may_share_a_log():
    parts = [SHAPES["flat"](EVENTS), auditd(EVENTS), SYSMON, auditd(EVENTS), SHAPES["ecs"](EVENTS)]
    read = decode(b"".join(parts))
    assert (read.events, read.rejected) == ([event for part in parts for event in decode(part).events], {})


@pytest.mark.parametrize("shape", ["xml_syslog", "flat"])
def test_a_record_that_a_command_line_quotes_is_only_text(shape):
    story = Story(windows=False)
    story.start("/bin/echo", "\n" + auditd(EVENTS[:1]).decode().replace("\x1d", " ") + xml(EVENTS[0]))
    read = decode(APPARMOR + SHAPES[shape](story.events))
    assert (read.events, read.rejected) == (story.events, {})


@pytest.mark.parametrize("following", [auditd(EVENTS), SYSMON])
def test_an_element_that_syslog_cut_short_costs_only_itself(following):
    read = decode(SYSMON[:300] + b"\n" + following)
    assert (read.events, read.rejected) == (decode(following).events, {"broken_record": 1})


@pytest.mark.parametrize("separator", ["", "\n"])
def test_an_overlong_element_costs_only_itself(separator):
    long = xml(EVENTS[0]).replace("/bin/bash", "x" * limits.MAX_LINE_BYTES)
    read = decode(separator.join(["<Events>", xml(EVENTS[0]), long, xml(EVENTS[1]), "</Events>"]).encode())
    assert (read.events, read.rejected) == (EVENTS, {"too_large": 1})


@pytest.mark.parametrize("text", [ORDINARY[0] * 3, b"hello", b"<html>\n<body>\n</body>\n</html>\n", b"word\n" * 99_999])
def test_text_with_no_telemetry_is_named_once(text):
    assert decode(text).rejected == {"unknown_format": 1}


def test_a_forced_format_reads_no_other_kind():
    assert decode(SYSMON + SHAPES["flat"](EVENTS), forced_format="json").events == EVENTS


@pytest.mark.parametrize("seconds", [0.001, 3])
def test_a_log_that_begins_out_of_order_is_not_held_back(seconds):
    events = Story().chatter(30).events
    events[1].time = events[0].time - seconds
    decoder, lines = Decoder(), SHAPES["flat"](events).splitlines(keepends=True)
    batches = [*decoder.feed(b"".join(lines[:2])), *decoder.feed(b"".join(lines[2:]))]
    assert merged(batches).events == events


def test_a_log_whose_first_line_is_very_long_is_still_a_log():
    first = json.dumps(flat(EVENTS[0]) | {"Message": "x" * 900_000}).encode() + b"\n"
    decoder = Decoder()
    assert merged([*decoder.feed(first[:500_000]), *decoder.feed(first[500_000:])]).events == EVENTS[:1]


@pytest.mark.parametrize("name", ["flat", "array", "xml_lines", "kibana"])
@pytest.mark.parametrize(("encoding", "bad"), [("utf-8", b"\xff"), ("utf-16-le", b"\x00\xd8")])
def test_bytes_that_are_not_text_are_replaced_and_counted(name, encoding, bad):
    data = SHAPES[name](EVENTS).decode().encode(encoding).replace("hosts".encode(encoding), bad + "s".encode(encoding))
    read = decode(data)
    assert [event.command_line for event in read.events] == ["/bin/bash", "/usr/bin/cat /etc/\ufffds"]
    assert (read.bad_bytes, read.rejected) == (1, {})


@pytest.mark.parametrize("number", [*range(1, 30), 4663, 4688, 4689])
def test_a_flat_record_reads_the_same_whatever_type_came_before_it(number):
    def line(number):
        record = {name: str(place) for place, name in enumerate(Fields.__struct_fields__)}
        record |= {"EventID": number, "Channel": "Security" if number > 29 else "Microsoft-Windows-Sysmon/Operational"}
        record |= {"UtcTime": "2024-06-10 06:13:20.000", "TimeCreated": "2024-06-10T06:13:20Z", "ObjectType": "Process"}
        return json.dumps(record).encode() + b"\n"

    alone, after_a_common_one = decode(line(number)), decode(line(7) + line(number))
    assert (after_a_common_one.events[1:], after_a_common_one.skipped) == (alone.events, alone.skipped)
    assert not after_a_common_one.rejected
