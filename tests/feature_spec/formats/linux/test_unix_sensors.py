import gzip
from itertools import chain, zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.decoding.files import read_path
from feature_spec.table import ProcessTable
from tests.support.linux_shapes import audit_records
from tests.support.other_shapes import UNIX_FORMATS, cdm_avro, cdm_json
from tests.support.pipeline import decode, merged
from tests.support.stories import Story

EVENTS = Story(windows=False).encrypt(3).encrypt(3, by="rename").events


def essence(events):
    return [
        (
            one.kind,
            one.time,
            one.pid,
            one.image,
            one.target,
            one.detail,
            one.kind == "process_start" and one.command_line,
        )
        for one in events
    ]


@pytest.mark.parametrize("name", UNIX_FORMATS)
def test_the_events_that_were_logged_come_back(name):
    assert essence(decode(UNIX_FORMATS[name](EVENTS)).events) == essence(EVENTS)


def test_interleaved_audit_records_are_gathered():
    groups = [audit_records(event, serial) for serial, event in enumerate(EVENTS)]
    mixed = "".join(chain.from_iterable(zip_longest(*groups, fillvalue="")))
    assert sorted(essence(decode(mixed.encode()).events)) == sorted(essence(EVENTS))


@given(
    st.permutations(
        [line for serial, event in enumerate(EVENTS[:4] + EVENTS[-1:]) for line in audit_records(event, serial)]
    )
)
def test_audit_records_in_any_order_give_the_same_events(lines):
    assert sorted(essence(decode("".join(lines).encode()).events)) == sorted(essence(EVENTS[:4] + EVENTS[-1:]))


def test_a_failed_call_and_a_lost_record_are_skipped_by_kind():
    failed = "".join(audit_records(EVENTS[1], 1)).replace("success=yes", "success=no")
    read = decode((failed + "".join(audit_records(EVENTS[2], 2)[1:])).encode())
    assert (read.events, read.skipped) == ([], {"auditd_failed_call": 1, "auditd_lost_system_call": 1})


def test_a_connection_gives_its_address_and_port():
    head = "msg=audit(1718000000.000:1):"
    text = f'type=SYSCALL {head} arch=c000003e syscall=42 success=no exit=-115 items=0 pid=5 exe="/bin/nc"\n'
    (event,) = decode(f"{text}type=SOCKADDR {head} saddr=0200115CC00002010000000000000000\n".encode()).events
    assert (event.kind, event.target, event.detail) == ("network_connect", "192.0.2.1", "4444")


def test_a_damaged_avro_block_costs_only_that_block():
    events = Story(windows=False).encrypt(60).events
    data = bytearray(cdm_avro(events))
    second_block = data.index(b"0123456789abcdef", data.index(b"0123456789abcdef") + 1) + 16
    data[second_block : second_block + 4] = b"\x02\x02\x7f\x7f"
    read = decode(bytes(data))
    assert read.rejected == {"damaged_chunk": 1}
    assert len(events) - 25 < len(read.events) < len(events)


def test_a_cdm_stream_gives_the_five_views():
    story = Story(windows=False).run("cat x")
    story.act(story.events[-1], "file_delete", "/tmp/x")
    last = ProcessTable(["provenance"]).observe(decode(cdm_json(story.events)).events)[-1]
    assert {"event:EVENT_EXECUTE", "event:EVENT_UNLINK", "exec:cat", "parent:bash"} <= last.facts.keys()


def test_a_real_trace_reads_the_same_from_avro_and_json(public_data):
    avro, text = (public_data / f"cdm/cdm18/git_pull.cdm.{kind}.gz" for kind in ("bin", "json"))
    assert merged(read_path(avro)).events == decode(gzip.decompress(text.read_bytes())).events
