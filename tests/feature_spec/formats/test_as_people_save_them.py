import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest

from feature_spec.compression import zstd
from feature_spec.reading import containers, limits
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import parse_id, parse_time
from tests.support.linux_shapes import auditd
from tests.support.other_shapes import FORMATS
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES, as_lines, flat, kibana, xml

EVENTS = Story().encrypt(8).events
TEXTS = {
    name: SHAPES[name](EVENTS) for name in ("flat", "ecs", "array", "pretty", "xml_lines", "xml_document", "kibana")
}
TEXTS["auditd"] = auditd(Story(windows=False).encrypt(8).events)


def zipped(**files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(data):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        entry = tarfile.TarInfo("../caf\udce9/log")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


SAVED = {
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "utf-16-be": lambda data: ("\ufeff" + data.decode()).encode("utf-16-be"),
    "utf-16 without a mark": lambda data: data.decode().encode("utf-16-le"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
    "empty lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "no last newline": lambda data: data.rstrip(),
    "hole of zeros": lambda data: b"\0" * 700_000 + data,
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "zstd": zstd.compress,
    "zip": lambda data: zipped(log=data),
    "tar": tarred,
    "gzip in zip": lambda data: zipped(log=gzip.compress(data)),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", TEXTS)
def test_each_way_of_saving_gives_the_clean_result(name, way):
    read = decode(SAVED[way](TEXTS[name]))
    assert (read.events, read.explanations) == (decode(TEXTS[name]).events, [])


@pytest.mark.parametrize("name", ["flat", "array", "xml_lines", "kibana", "evtx"])
def test_a_newest_first_export_is_put_in_time_order(name):
    assert decode(SHAPES[name](EVENTS[::-1])).events == EVENTS


def test_a_log_keeps_its_arrival_order():
    jittered = [*EVENTS[:5], EVENTS[6], EVENTS[5], *EVENTS[7:]]
    assert decode(SHAPES["flat"](jittered)).events == jittered


@pytest.mark.parametrize("separator", ";\t|")
def test_csv_with_another_separator_a_title_and_upper_case_headers(separator):
    header, _, rows = kibana(EVENTS, separator).partition(b"\n")
    assert (
        decode(b"Export of desk\r\n\r\n" + header.upper() + b"\n" + rows + separator.encode() * 10 + b"\r\n").events
        == EVENTS
    )


def test_json_keys_in_another_case():
    assert (
        decode(as_lines({key.lower(): value for key, value in flat(event).items()} for event in EVENTS)).events
        == EVENTS
    )


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-06-13 06:13:20",
        "2024-06-13T08:13:20+02:00",
        "2024-06-13T06:13:20.0000000Z",
        "Jun 13, 2024 @ 06:13:20.000",
        "6/13/2024 6:13:20 AM",
        "13/06/2024 06:13:20",
        "13.06.2024 06:13:20",
        "2024/06/13 06:13:20 UTC",
        "Thu, 13 Jun 2024 02:13:20 -0400",
        "/Date(1718259200000)/",
        "1718259200",
        1718259200000,
        1718259200 * 10**9,
    ],
)
def test_date_spellings(spelling):
    assert parse_time(spelling) == 1718259200


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("01/02/2024 10:00:00", "ambiguous"),
        ("2024-06-13 06:13:20 CST", "zone"),
        ("13:20.5", "incomplete"),
        ("soon", "not a"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(spelling, cause):
    with pytest.raises(BadRecord, match=cause):
        parse_time(spelling)


@pytest.mark.parametrize("spelling", [5584, "5584", "0x15D0", "5,584", "5.584", "5584.0", " 5584 "])
def test_pid_spellings(spelling):
    assert parse_id(spelling) == 5584


def test_placeholders_are_missing_values():
    record = flat(EVENTS[0]) | {
        "ParentProcessGuid": "{00000000-0000-0000-0000-000000000000}",
        "ParentImage": "-",
        "ParentProcessId": "-",
    }
    (event,) = decode(as_lines([record])).events
    assert (event.parent_uid, event.parent_image, event.parent_pid) == ("", "", None)


@pytest.mark.parametrize("odd", [b"\\ud800", b"\xff"])
@pytest.mark.parametrize("wrap", [b"%s\n", b"[%s]"])
def test_a_file_name_that_is_not_unicode_keeps_its_event(odd, wrap):
    line = json.dumps(flat(EVENTS[1]) | {"TargetFilename": "C:\\aXb"}).encode().replace(b"aXb", b"a" + odd + b"b")
    assert [event.target for event in decode(wrap % line).events] == ["C:\\a\ufffdb"]


def test_xml_entities_are_not_expanded():
    text = (
        "<!DOCTYPE Events [<!ENTITY boom 'expanded'>]><Events>"
        + xml(EVENTS[0]).replace("job.exe", "&boom;")
        + xml(EVENTS[1])
    )
    read = decode(f"{text}</Events>".encode())
    assert (read.events, read.rejected) == ([EVENTS[1]], {"broken_record": 1})


def test_a_damaged_evtx_chunk_costs_only_that_chunk():
    events = Story().encrypt(44).events
    data = bytearray(SHAPES["evtx"](events))
    data[4096 + 65536 : 4096 + 2 * 65536] = bytes(65536)
    read = decode(bytes(data))
    assert (read.events, read.rejected) == (events[:30] + events[60:], {"damaged_chunk": 1})


@pytest.mark.parametrize("indent", [None, 2])
def test_a_damaged_element_of_an_array_costs_only_itself(indent):
    text = json.dumps([flat(event) for event in EVENTS], indent=indent).replace('report 3.jpg"', 'report 3.jpg" oops')
    read = decode(text.encode())
    assert (len(read.events), read.rejected) == (len(EVENTS) - 1, {"broken_record": 1})


def test_a_bad_member_of_an_archive_costs_no_other():
    read = decode(zipped(junk=b"\x89PNG\r\n", cut=gzip.compress(TEXTS["ecs"])[:30], good=TEXTS["flat"]))
    assert (read.events, read.rejected) == (EVENTS, {"unknown_format": 1, "truncated": 1})


def test_a_recording_with_no_host_is_a_scope_of_its_own():
    def scopes(story):
        return {
            event.host for event in decode(as_lines(flat(event) | {"Hostname": ""} for event in story.events)).events
        }

    one, other = scopes(Story().encrypt(2)), scopes(Story(began=5e8).encrypt(2))
    assert len(one) == len(other) == 1
    assert one != other


def test_an_overlong_line_is_refused_and_the_next_is_read():
    lines = TEXTS["flat"].splitlines(keepends=True)
    read = decode(b"".join([lines[0], b'{"a": "' + b"x" * 2 * limits.MAX_LINE_BYTES + b'"}\n', *lines[1:]]))
    assert (read.events, read.rejected) == (EVENTS, {"too_large": 1})


def test_deep_nesting_is_refused():
    read = decode(TEXTS["flat"] + b'{"a":' * 500_000 + b"1" + b"}" * 500_000 + b"\n")
    assert (read.events, read.rejected) == (EVENTS, {"too_deep": 1})
    assert decode(gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))))).rejected == {
        "too_deep": 1
    }


def test_a_decompression_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(containers, "EXPANSION_GRACE_BYTES", 1 << 20)
    assert decode(bz2.compress(bytes(20 << 20))).rejected == {"too_large": 1}


def test_column_names_may_have_spaces_for_underscores():
    events = Story().dump_hashes().events
    header, _, rows = SHAPES["kibana"](events).partition(b"\n")
    assert decode(header.replace(b"_", b" ").title() + b"\n" + rows).events == events


def test_a_document_with_only_carriage_returns_is_read():
    assert decode(json.dumps(flat(EVENTS[0]), indent=1).replace("\n", "\r").encode()).events == EVENTS[:1]


@pytest.mark.parametrize("name", ["flat", "auditd"])
def test_a_log_with_only_carriage_returns_is_refused_by_name(name):
    read = decode(FORMATS[name](Story(windows=name == "flat").encrypt(3).events).replace(b"\n", b"\r"))
    assert read.events == []
    assert "carriage return" in read.explanations[0]
