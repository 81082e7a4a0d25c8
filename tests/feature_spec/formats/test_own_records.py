"""What `convert` writes is read back."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.event import TASK_SCOPE, Event
from feature_spec.rules.log_sources import LOG
from feature_spec.text.masking import mask_event
from tests.support.pipeline import decode
from tests.support.rules import lines, security, start
from tests.support.running import command, json_lines

WORD = st.from_regex(r"[g-m]{3,8}", fullmatch=True)
BY_TYPE = {str: WORD, bool: st.just(True), float: st.floats(1e9, 2e9)} | dict.fromkeys(
    (int, int | None), st.integers(1, 99999)
)
BY_NAME = {
    # The kind and the host that may have every field.
    "kind": st.just("process_start"),
    "host": WORD.map(TASK_SCOPE.__add__),
    "time": st.integers(10**9, 2 * 10**9).map(float),
    "hashes": st.just("md5=" + "a" * 32),
    "staged": st.sampled_from(["path", "command"]),
    "installs": st.sampled_from(["installer", "installed"]),
    "record": st.fixed_dictionaries({LOG: WORD, "field": WORD}),
    # Only a transport sets it, and `convert` reads files.
    "reporter": st.just(""),
}
# No field is left at its default, and a new one is drawn too.
EVENTS = st.builds(
    Event,
    **{
        one.name: BY_NAME[one.name] if one.name in BY_NAME else BY_TYPE[one.type]
        for one in msgspec.structs.fields(Event)
    },
)


def read_back(event):
    return decode(msgspec.json.encode(event) + b"\n")


@given(EVENTS)
def test_every_field_that_is_written_is_read_back(event):
    assert read_back(mask_event(event)).events == [mask_event(event)]


def test_a_real_hosts_record_cannot_claim_a_sandboxs_excuses():
    (read,) = read_back(Event("process_start", 1e9, "desk", pid=4, staged="command", installs="installer")).events
    assert (read.staged, read.installs) == ("", "")


@pytest.mark.parametrize("seconds", ["soon", "nan", "inf"])
def test_a_zone_that_is_no_number_is_named(seconds):
    (explanation,) = read_back(Event("process_start", 1e9, "desk", pid=4, log_ahead=seconds)).explanations
    assert "not a number of seconds" in explanation


def test_a_converted_log_keeps_its_time_zone(tmp_path):
    dump = start("a.exe sekurlsa::logonpasswords") | {"TimeCreated": "2024-06-09T23:00:00Z"}
    (log := tmp_path / "log.jsonl").write_bytes(lines(dump, security(1102, TimeCreated="2024-06-09T23:01:00Z")))
    (converted := tmp_path / "converted.jsonl").write_text(command("convert", log).stdout)
    first, second = (
        one["time"] for one in json_lines(command("replay", converted, "--json").stdout) if "finding_info" in one
    )
    assert second - first == 60_000
