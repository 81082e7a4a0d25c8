"""Events hold the true text, within bounds. What a reader stores or says holds no secret."""

import json

import msgspec
import pytest

from feature_spec.decoding.decoder import Decoder
from feature_spec.event import Event
from feature_spec.reading.limits import MAX_COMMAND_CHARACTERS, MAX_FIELD_CHARACTERS
from feature_spec.reading.values import parse_guid
from feature_spec.text.masking import mask_event
from tests.support.linux_shapes import auditd
from tests.support.other_shapes import anyrun_report, cdm_json, cuckoo
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines

SECRET = "Tr0ub4dor77"
URL = f"https://bob:{SECRET}@files.example/a"
TEXT_FIELDS = [field.name for field in msgspec.structs.fields(Event) if field.type is str]


def own_event(**fields):
    (event,) = decode(as_lines([{"kind": "process_start", "time": 5, "pid": 1, "host": "desk"} | fields])).events
    return event


@pytest.mark.parametrize("name", TEXT_FIELDS)
def test_every_text_field_is_bounded(name):
    limit = MAX_COMMAND_CHARACTERS if name.endswith("command_line") else MAX_FIELD_CHARACTERS
    assert len(getattr(own_event(**{name: "a" * 100_000}), name)) <= limit


def test_long_values_do_not_pile_up_in_a_cache():
    for number in range(500):
        own_event(uid=f"{number}" + "a" * 10_000)
    assert parse_guid.cache_info().currsize * 10_000 <= 2 << 20


def test_text_within_its_bound_is_left_as_the_sensor_gave_it():
    command = f'$token="$(vssadmin delete shadows /all)"; curl {URL}'
    event = own_event(command_line=command, parent_command_line="x " * 600 + command)
    assert (event.command_line, event.parent_command_line) == (command, "x " * 600 + command)


@pytest.mark.parametrize("name", ["command_line", "parent_command_line", "target", "detail"])
def test_no_cut_leaves_a_part_of_a_secret(name):
    cut = MAX_COMMAND_CHARACTERS if name.endswith("command_line") else MAX_FIELD_CHARACTERS // 2
    for kept in range(len(URL)):
        at_the_head, at_the_tail = " " * (cut - kept) + URL + " " * 2000, " " * 2000 + URL + " " * (cut - kept)
        for text in (at_the_head, at_the_tail):
            masked = getattr(mask_event(own_event(**{name: text})), name)
            assert SECRET[:4] not in masked
            assert SECRET[-4:] not in masked


def test_open_audit_records_are_stored_masked_and_read_true():
    data = auditd(Story(windows=False).run(f"curl {URL}", through_shell=False).events)
    cut, decoder = data.index(b"\n", data.index(SECRET.encode())) + 1, Decoder()
    assert merged(decoder.feed(data[:cut])).events == []
    stored = msgspec.msgpack.encode(decoder.checkpoint())
    assert (b"files.example" in stored, SECRET.encode() in stored) == (True, False)
    assert merged(decoder.feed(data[cut:])).events[0].command_line.endswith(URL)


def test_provenance_objects_are_stored_masked():
    story, decoder = Story(windows=False), Decoder()
    story.start(f"/tmp/x?token={SECRET}")
    assert SECRET in merged(decoder.feed(cdm_json(story.events))).events[0].image
    stored = msgspec.msgpack.encode(decoder.checkpoint())
    assert (b"/tmp/x" in stored, SECRET.encode() in stored) == (True, False)


@pytest.mark.parametrize("padding", range(14, 30, 3))
@pytest.mark.parametrize("field", ["kind", "time", "pid"])
def test_an_explanation_holds_no_secret(field, padding):
    read = decode(as_lines([{"kind": "other", "time": 5, "pid": 1} | {field: "x" * padding + " " + URL}]))
    assert len(read.explanations) == 1
    assert SECRET[:3].lower() not in read.explanations[0].lower()


def test_a_samples_name_and_link_hold_no_secret():
    events = Story().encrypt(1).events
    anyrun, other = anyrun_report(events, name=URL), json.loads(cuckoo(events)) | {"target": {"url": URL}}
    anyrun["analysis"]["permanentUrl"] = f"https://sandbox.example/task?token={SECRET}"
    samples = [report.sample for report in decode(as_lines([anyrun, other])).reports]
    assert [sample.name for sample in samples] == ["https://bob:***@files.example/a"] * 2
    assert samples[0].link == "https://sandbox.example/task?token=***"
