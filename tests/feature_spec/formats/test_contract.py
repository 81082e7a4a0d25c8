"""What every reader must do."""

import io

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.files import files_under, read_file, read_path, read_stream
from feature_spec.reading.checkpoint import Checkpoint
from feature_spec.table import ProcessTable
from tests.support.export_shapes import EXPORTS
from tests.support.logon_shapes import AUDIT_SHAPES, SYSLOG_SHAPES, VISITS
from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES

SAMPLES = {name: write(Story(windows=name in WINDOWS_FORMATS).encrypt(8).events) for name, write in FORMATS.items()}
SAMPLES["own"] = Story().encrypt(8).lines()
SAMPLES["utf16_lines"] = SAMPLES["flat"].decode().encode("utf-16")
SAMPLES |= {f"{name}_logons": SYSLOG_SHAPES[name](VISITS) for name in ("iso", "journald", "filebeat_module")}
SAMPLES |= {f"{name}_logons": AUDIT_SHAPES[name](VISITS) for name in ("auditd", "red_hat", "auditbeat")}
every_format = pytest.mark.parametrize("name", SAMPLES)


@pytest.mark.parametrize("name", SHAPES | EXPORTS)
def test_every_sysmon_shape_gives_back_the_events_that_were_logged(name):
    events = Story().encrypt().dump_hashes().events
    read = decode(FORMATS[name](events))
    assert (read.events, read.explanations) == (events, [])


@pytest.mark.slow
@every_format
@given(data=st.data())
def test_any_split_into_pieces_gives_the_same_events(name, data):
    whole, decoder = SAMPLES[name], Decoder()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=6)))
    batches = []
    for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True):
        batches += decoder.feed(whole[start:end])
    read = merged([*batches, *decoder.end()])
    assert read.all_events()
    assert (read.all_events(), read.rejected) == (decode(whole).all_events(), {})


@pytest.mark.slow
@every_format
@given(data=st.data())
def test_resuming_from_a_checkpoint_gives_the_same_events(name, data):
    whole, first = SAMPLES[name], Decoder()
    batches = list(first.feed(whole[: data.draw(st.integers(0, len(whole)))]))
    # While a decoder holds an export back, the place to go on from is where that began.
    state = Checkpoint() if first.is_holding else first.checkpoint()
    state = msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=Checkpoint)
    read = merged([*batches, *read_stream(io.BytesIO(whole[state.offset :]).read, Decoder(state))])
    assert (read.all_events(), read.rejected) == (decode(whole).all_events(), {})


@pytest.mark.slow
@every_format
@given(data=st.data())
def test_damage_never_crashes_the_reader_or_the_table(name, data):
    damaged = bytearray(SAMPLES[name])
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, min(len(damaged), 20_000) - 1))
        damaged[at : at + data.draw(st.integers(0, 40))] = data.draw(st.binary(min_size=1, max_size=8))
    read = decode(bytes(damaged))
    ProcessTable(["ransomware", "intrusion", "provenance"]).observe(read.all_events())
    assert read.all_events() or read.rejected or read.skipped
    assert "reader_fault" not in read.rejected


def test_a_fault_in_a_reader_is_counted_and_later_input_is_read(monkeypatch):
    decoder = Decoder()
    with monkeypatch.context() as patch:
        patch.setattr("feature_spec.formats.envelopes.json_lines.JsonLines.read", lambda *arguments: 1 / 0)
        batches = list(decoder.feed(SAMPLES["own"]))
    read = merged([*batches, *decoder.feed(SAMPLES["own"]), *decoder.end()])
    assert (read.events, read.rejected) == (decode(SAMPLES["own"]).events, {"reader_fault": 1})


# Splunk's text has no mark for the end of an event.
@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "splunk_text"])
def test_a_file_cut_off_mid_record_is_a_counted_rejection(name):
    whole = SAMPLES[name]
    cut = (
        whole.rindex(b"type=") + 12
        if name.startswith(("auditd", "red_hat"))
        else len(whole) - (90 if name == "kibana" else 40)
    )
    assert decode(whole[:cut]).rejected


@pytest.mark.parametrize("name", ["flat", "ecs", "own", "xml_lines", "kibana", "cdm_json", "auditd", "iso_logons"])
def test_a_broken_line_costs_only_itself_and_is_named(name):
    lines = SAMPLES[name].splitlines(keepends=True)
    read = decode(b"".join([*lines[:3], b'junk "\xff\x00 {\n', *lines[3:]]))
    assert read.events == decode(SAMPLES[name]).events
    assert sum(read.rejected.values()) == 1
    assert read.explanations[0].startswith(("line 4:", "line 3:"))


def test_every_public_recording_is_used_or_skipped_by_kind(public_data):
    folders = [public_data / name for name in ("sysmon", "anyrun", "cuckoo", "cdm", "auditd")]
    paths = [
        path
        for path in files_under(folders)
        if not {"not-reports", "metadata.tar.xz", "LICENSE.upstream.txt"} & {*path.parts}
    ]
    rejected = {}
    for path in paths:
        read = merged(read_path(path))
        assert read.all_events() or read.reports or read.skipped, path
        rejected |= {path.name: dict(read.rejected)} if read.rejected else {}
    # These two are damaged on purpose by those who published them.
    assert rejected == {"damaged-chunk.evtx.xz": {"damaged_chunk": 8}, "audit-rhel7.log.xz": {"broken_record": 1}}


def test_each_line_of_a_real_recording_is_accounted_for(public_data):
    import lzma

    data = lzma.decompress(next((public_data / "sysmon/otrf/atomic").glob("*fodhelper*")).read_bytes())
    read = merged(batch for _, batch in read_file(io.BytesIO(data)))
    assert len(read.events) + sum(read.skipped.values()) == len(data.splitlines())
