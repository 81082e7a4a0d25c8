import base64

import pytest
from msgspec.structs import replace

from feature_spec.event import Event
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.rereading import kept_events, read_again
from feature_spec.table import ProcessTable
from tests.support.decoded import decoded_script
from tests.support.stories import Story


def last_snapshot(events, spec="intrusion"):
    return ProcessTable([spec]).observe(events)[-1]


def encoded(script):
    return base64.b64encode(script.encode("utf-16-le")).decode()


def test_a_snapshot_gives_back_its_events_masked():
    story = Story()
    start = story.start("C:\\x\\tool.exe", "--password hunter2")
    start.user, start.hashes, start.original_name = "LAB\\ann", "md5=1", "T.EXE"
    story.act(start, "file_rename", "C:\\a to b.txt", "C:\\c.txt")
    story.act(start, "network_connect", "10.0.0.1", "443")
    expected = [replace(start, command_line="C:\\x\\tool.exe --password ***"), *story.events[1:]]
    assert kept_events(last_snapshot(story.events)) == expected


def test_destinations_that_the_timeline_has_no_room_for_come_back_too():
    contacts = [("network_connect", f"10.0.0.{n}", "80") for n in range(6)]
    contacts += [("network_connect", "2001:db8::1", "443"), ("network_connect", "::1", "")]
    contacts += [("dns_query", f"{n}.example", "") for n in range(6)]
    snapshot = last_snapshot([Event(kind, 1, "desk", "g", 7, "a", *where) for kind, *where in contacts])
    assert len(snapshot.timeline) < len(contacts)
    assert sorted((one.kind, one.target, one.detail) for one in kept_events(snapshot)) == sorted(contacts)


@pytest.mark.parametrize("name", ["run_key", "startup_folder"])
def test_an_event_that_a_sign_rests_on_outlasts_any_amount_of_work(name):
    story, example = Story().encrypt(300), all_indicators()[name].example_event()
    sign = replace(story.events[50], kind=example.kind, target=example.target, detail=example.detail)
    snapshot = last_snapshot([*story.events[:50], sign, *story.events[50:]], "ransomware")
    assert name in read_again(replace(snapshot, facts={}), "indicators").facts


def test_counts_of_all_events_stand_against_those_of_the_kept_ones():
    snapshot = last_snapshot(Story().encrypt(256).events, "ransomware")
    assert len(snapshot.timeline) < 30
    assert read_again(snapshot, "file_work").facts == snapshot.facts
    assert read_again(replace(snapshot, facts={}), "indicators").facts == {}


@pytest.mark.parametrize("padding", [0, 900], ids=["whole", "cut"])
@pytest.mark.parametrize(("tail", "kept"), [("", ""), ("; x --password hunter2", "; x --password ***")])
def test_an_encoded_command_is_kept_decoded_and_masked(padding, tail, kept):
    script = f"{'#' * padding}\nvssadmin delete shadows /all"
    snapshot = last_snapshot(Story().run(f"powershell -enc {encoded(script + tail)}", through_shell=False).events)
    assert decoded_script(snapshot.who.command_line) == script + kept
    assert {"shadow_copy_deletion", "encoded_powershell"} <= snapshot.facts.keys()
    assert read_again(replace(snapshot, facts={}), "indicators").facts == snapshot.facts
    assert not tail or encoded(script + tail)[-24:] not in snapshot.who.command_line
