"""Streaming gives what reading whole gives. The limits are lowered, so that small inputs take the long way."""

import io
import json
import random

import msgspec
import pytest

from feature_spec.decoding import files as reading
from feature_spec.formats.cdm import avro_file
from feature_spec.formats.envelopes import json_documents
from feature_spec.formats.envelopes.large_json import LargeValue
from feature_spec.formats.envelopes.records import DOCUMENT_PARTS, Records
from feature_spec.formats.own_records import REPORT_KEY
from feature_spec.reading import time_order
from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.reading.containers import members
from tests.support.other_shapes import FORMATS, anyrun_report, cdm_avro, cuckoo
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES

EVENTS = Story().encrypt(30, by="rename").dump_hashes().events
REPORTS = {name: FORMATS[name](EVENTS) for name in ("anyrun", "cuckoo", "cape")}
REPORTS["own"] = msgspec.json.encode({REPORT_KEY: decode(REPORTS["anyrun"]).reports[0]})


def read(record):
    out = Batch()
    Records(ResumeStates({})).read(record, 0, out)
    return out


def streamed(text, size):
    value = LargeValue(DOCUMENT_PARTS, 1 << 30)
    left = [value.feed(text[start : start + size]) for start in range(0, len(text.rstrip()), size)]
    assert left[-1] is not None
    return value.value


@pytest.mark.parametrize("size", [1, 7, 300, 10**6])
@pytest.mark.parametrize("name", REPORTS)
def test_a_streamed_report_is_the_same_report(name, size):
    text = REPORTS[name].decode()
    assert read(streamed(text, size)) == read(json.loads(text))


def test_each_real_report_is_the_same_when_streamed(public_data):
    paths = [path for name in ("anyrun", "cuckoo", "cape") for path in sorted((public_data / name).glob("*.json*"))]
    for path in (path for path in paths if path.stat().st_size < 200_000):
        text = next(members(io.BytesIO(path.read_bytes()))).read().decode()
        assert read(streamed(text, 20_000)) == read(json.loads(text)), path


def padded(report):
    """Past the size that is parsed whole, with parts that no reader uses."""
    return json.dumps({"strings": ["é" * 50] * 20_000, "dump": "x\\" * 2_000_000} | json.loads(report)).encode()


def test_large_reports_in_an_array_and_damage_in_one_of_them():
    large, expected = padded(REPORTS["cuckoo"]), decode(REPORTS["cuckoo"]).reports
    damaged = large.replace(b'"behavior":', b'"behavior" oops')
    found = decode(b"[" + b",".join([large, damaged, large]) + b"]")
    assert (found.reports, found.rejected) == (expected * 2, {"broken_record": 1})


def test_a_large_report_that_is_cut_off_is_named():
    found = decode(padded(REPORTS["cape"])[:-50])
    assert (found.reports, found.rejected) == ([], {"truncated": 1})


def test_a_large_value_that_is_no_report_is_refused():
    assert decode(padded(b'{"kind": "other"}')).rejected == {"too_large": 1}


def test_entries_past_a_reports_limit_are_counted_and_the_rest_is_judged(monkeypatch):
    monkeypatch.setattr(json_documents, "MAX_REPORT_MEMORY", 20_000)
    events = Story().encrypt(200).events
    found = decode(padded(cuckoo(events)))
    kept = found.reports[0].events
    assert 10 < len(kept) == len(events) - found.rejected["too_large"] < 100
    assert [event.target for event in kept] == [event.target for event in events[: len(kept)]]


@pytest.mark.parametrize("order", ["newest first", "shuffled"])
@pytest.mark.parametrize("name", ["array", "kibana", "xml_document"])
def test_an_export_that_is_held_in_packed_runs_comes_out_in_the_same_order(monkeypatch, name, order):
    events = Story().chatter(2500).events
    for event in events[1:]:
        event.time = round(event.time + 0.1, 1) if order == "newest first" else event.time
    data = SHAPES[name](events[::-1] if order == "newest first" else random.Random(1).sample(events, len(events)))
    monkeypatch.setattr(time_order, "_RUN_EVENTS", 100)
    monkeypatch.setattr(reading, "PIECE_BYTES", 30_001)
    assert decode(data).events == events


def test_reports_that_are_held_packed_come_out_whole(monkeypatch):
    data = json.dumps([anyrun_report(EVENTS, f"task-{number}") for number in range(80)]).encode()
    expected = decode(data).reports
    monkeypatch.setattr(time_order, "_RUN_BYTES", 1)
    monkeypatch.setattr(reading, "PIECE_BYTES", 30_001)
    assert (len(expected), decode(data).reports) == (80, expected)


def test_avro_blocks_that_expand_far_come_in_small_batches(monkeypatch):
    data = cdm_avro(Story(windows=False).encrypt(500).events, "deflate")
    expected = decode(data, with_places=True).events
    monkeypatch.setattr(avro_file, "_RECORDS_HELD", 100)
    batches = [batch.events for _, batch in reading.read_file(io.BytesIO(data))]
    assert max(map(len, batches)) < 150
    assert [event for events in batches for event in events] == expected


def test_a_csv_cell_of_several_lines_may_span_pieces(monkeypatch):
    story = Story()
    for number in range(600):
        story.start("C:\\a.exe", f"{number}" + '\n"line", of a script' * 30)
    monkeypatch.setattr(reading, "PIECE_BYTES", 1001)
    found = decode(SHAPES["kibana"](story.events))
    assert (found.events, found.rejected) == (story.events, {})


@pytest.mark.parametrize(("name", "end"), [("array", b"]"), ("xml_document", b"</Events>\n")])
def test_an_export_that_ends_between_two_records_is_named(name, end):
    events = Story().encrypt(3).events
    found = decode(SHAPES[name](events).removesuffix(end))
    assert (found.events, found.rejected) == (events, {"truncated": 1})
