"""Inputs that overlap give each event once."""

import io
import json
import zipfile

import pytest
from msgspec.structs import replace

from agent.sources.overlaps import Overlaps
from agent.store import event_digests
from agent.store.database import Database
from feature_spec.reading.batch import Batch
from tests.support.running import command
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES

EVENTS = Story().encrypt(12).dump_hashes().events


def given(*inputs):
    """Each input is an id and some events."""
    overlaps, batches = Overlaps(Database(None)), [Batch(list(events)) for _, events in inputs]
    for (input_id, _), batch in zip(inputs, batches, strict=True):
        overlaps.drop_repeats(input_id, batch)
    return [event for batch in batches for event in batch.events]


def test_what_one_input_repeats_has_happened_again():
    thrice = [*EVENTS[:3], replace(EVENTS[2]), replace(EVENTS[2])]
    assert given((1, thrice[:4]), (1, thrice[4:])) == thrice
    assert given((1, thrice[:4]), (2, thrice[:3]), (2, thrice[3:]), (3, thrice)) == thrice


def test_other_events_of_the_same_time_and_other_hosts_are_kept():
    elsewhere = [replace(event, host="vault") for event in EVENTS]
    others = [replace(event, target="other") for event in EVENTS]
    assert given((1, EVENTS), (2, [*elsewhere, *EVENTS, *others])) == [*EVENTS, *elsewhere, *others]


def test_wrong_clocks_do_not_hide_an_overlap():
    events = [replace(event, time=event.time + (number % 3 - 1) * 1e9) for number, event in enumerate(EVENTS)]
    assert given((1, events[:20]), (2, events[5:])) == events


def test_a_rotation_between_two_equal_events_loses_neither():
    assert given((1, EVENTS[:3]), (2, EVENTS[2:])) == [*EVENTS[:3], *EVENTS[2:]]
    assert given((1, EVENTS[:1]), (2, EVENTS)) == EVENTS
    burst = [replace(event, time=5.0) for event in Story().chatter(30).events[1:]]
    assert given((1, burst), (2, burst)) == burst * 2
    files = [replace(event, time=5.0) for event in EVENTS[1:20]]
    assert given((1, files), (2, files)) == files


@pytest.mark.parametrize("order", ["earlier first", "later first"])
def test_nor_does_it_matter_how_the_batches_fall_or_which_part_is_read_first(order):
    database, before, after = Database(None), [*EVENTS[:3], EVENTS[2]], [EVENTS[2], *EVENTS[2:6]]
    inputs = [(1, before), (2, after)] if order == "earlier first" else [(2, after), (1, before)]
    for input_id, events in inputs:
        for event in events:
            # Anew each time, as after a restart.
            Overlaps(database).drop_repeats(input_id, batch := Batch([event]))
            assert batch.events == [event]


def test_only_the_latest_events_are_remembered(monkeypatch):
    monkeypatch.setattr(event_digests, "MAX_EVENTS", 100)
    later = Story(began=2e9).chatter(200).events
    assert given((1, EVENTS), (2, later), (3, EVENTS), (4, later)) == [*EVENTS, *later, *EVENTS]


def findings(*arguments):
    done = command("replay", *arguments, "--json")
    found = [json.loads(line) for line in done.stdout.splitlines()]
    return sorted((one["finding_info"]["uid"], one["confidence_score"], str(one["evidences"])) for one in found), done


@pytest.mark.slow
@pytest.mark.parametrize("way", ["serial", "jobs", "archive"])
def test_replay_of_overlapping_exports_gives_the_findings_of_one(tmp_path, way):
    (tmp_path / "whole").write_bytes(SHAPES["flat"](EVENTS))
    parts = {"a.evtx": SHAPES["evtx"](EVENTS[:9]), "b.csv": SHAPES["kibana"](EVENTS[::-1])}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, data in parts.items():
            (tmp_path / name).write_bytes(data)
            zipped.writestr(name, data)
    (tmp_path / "both.zip").write_bytes(archive.getvalue())
    paths = [tmp_path / "both.zip"] if way == "archive" else [tmp_path / name for name in parts]
    found, done = findings(*paths, *(["--jobs", "2"] if way == "jobs" else []))
    assert (len(found), found) == (2, findings(tmp_path / "whole")[0])
    assert f"{len(EVENTS)} events from" in done.stderr
    assert "duplicate_event 9" in done.stderr


def test_the_work_for_a_small_file_does_not_grow_with_the_files_before_it():
    database, steps = Database(None), []
    overlaps, same_key = Overlaps(database), replace(EVENTS[1], kind="registry_set")
    database._connection.set_progress_handler(lambda: steps.append(1), 1)

    def work_for(number):
        """Each file shares its first instant with the one before it, as the parts of a busy log do."""
        steps.clear()
        overlaps.drop_repeats(number, Batch([replace(same_key, time=same_key.time + number + n) for n in (0, 1)]))
        return len(steps)

    work = [work_for(number) for number in range(1, 300)]
    assert work[-1] <= 2 * work[5]
