import base64
import re

import pytest

from feature_spec.event import Event
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.spec import SPEC_NAMES, load_spec
from feature_spec.table import ProcessTable
from feature_spec.text.masking import mask_secrets
from tests.support.stories import Story


def facts_of(events):
    table = ProcessTable(["ransomware", "intrusion"])
    table.observe(events)
    return [process for host in table.hosts.values() for process in host.processes.values() if process.events][-1].facts


@pytest.mark.parametrize("indicator", all_indicators().values(), ids=all_indicators())
def test_each_indicator_shows_on_its_documented_example(indicator):
    event = indicator.example_event()
    event.uid = "g"
    assert indicator.name in facts_of([event])
    assert indicator.grade == "context" or re.fullmatch(r"T\d{4}(\.\d{3})?", indicator.attack)


@pytest.mark.parametrize("name", SPEC_NAMES)
def test_feature_names_are_unique(name):
    names = load_spec(name).feature_names
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    "command",
    [
        'cmd /c V^SS^ADMIN.EXE   De"le"te   Shadows /all',
        "powershell -e dgBzAHMAYQBkAG0AaQBuACAAZABlAGwAZQB0AGUAIABzAGgAYQBkAG8AdwBzAA==",
        "cmd /c" + " " * 20_000 + "vssadmin delete shadows",
    ],
)
def test_case_escapes_padding_and_encoding_hide_nothing(command):
    assert "shadow_copy_deletion" in facts_of(Story().run(command).events)


@pytest.mark.parametrize(
    ("command", "indicator", "shown"),
    [
        ("net user ann hunter2", "password_changed", True),
        ("net user ann /domain", "password_changed", False),
        ('net user "ann lee"', "password_changed", False),
        ("7z a -phunter2 out.7z data", "archive_with_password", True),
        ("7z a out.7z data; del -Path data", "archive_with_password", False),
        ("zip -P hunter2 out.zip data", "archive_with_password", True),
        ("zip out.zip data; mkdir -p done", "archive_with_password", False),
    ],
)
def test_a_password_in_a_command_is_noticed_whether_or_not_it_is_masked(command, indicator, shown):
    for text in (command, mask_secrets(command)):
        assert (indicator in facts_of(Story().run(text).events)) == shown


@pytest.mark.parametrize("padding", [0, 900])
@pytest.mark.parametrize("script", ["cmd /c w^h^o^a^m^i", "vssadmin delete shadows; x --password hunter2"])
def test_an_encoded_command_shows_the_same_after_it_was_masked_and_forwarded(script, padding):
    command = "powershell -enc " + base64.b64encode(f"{'#' * padding}\n{script}".encode("utf-16-le")).decode()
    direct, forwarded = (facts_of(Story().run(text).events) for text in (command, mask_secrets(command)))
    assert "encoded_powershell" in direct
    assert forwarded == direct


def test_the_marks_of_a_decoded_script_hide_nothing_elsewhere():
    assert "obfuscated_command" in facts_of(Story().run('cmd /c echo "-e <decoded> " & w^h^o^a^m^i').events)
    assert "shadow_copy_deletion" in facts_of(Story().run("powershell -e <decoded> vssadmin delete shadows").events)


@pytest.mark.parametrize("by", ["copy", "rename"])
def test_encryption_is_measured_alike_from_renames_and_from_copies(by):
    facts = facts_of(Story().encrypt(12, by).events)
    measures = (
        "extension_added",
        "documents_made_unknown",
        "one_unknown_extension",
        "documents_replaced",
        "document_types_replaced",
    )
    assert [facts[name] for name in measures] == [12, 12, 12, 12, 4]


@pytest.mark.parametrize("extension", ["gz", "bak", "20240131", "tmp4f2a"])
def test_well_known_and_temporary_endings_are_not_unknown(extension):
    assert "extension_added" not in facts_of(Story().encrypt(12, extension=extension).events)


def test_a_note_counts_once_a_folder_however_often_it_is_logged():
    events = Story().leave_notes(7).events
    assert facts_of(events + events[1:])["note_folders"] == 7


def test_file_work_is_judged_burst_by_burst():
    events = Story().encrypt(5, "rename").events
    later = Event("file_create", events[-1].time + 7200, "desk", events[0].uid, events[0].pid, target="C:\\a.txt")
    assert "extension_added" not in facts_of([*events, later])


def test_relatives_count_only_once_the_process_has_done_something():
    spec = load_spec("intrusion")
    assert "ancestors_strong" not in spec.features({"ancestors.hive_copied": 1, "is_system_program": 1})
    assert spec.features({"ancestors.hive_copied": 1, "user_discovery": 1})["ancestors_strong"] == 1


@pytest.mark.parametrize("name", SPEC_NAMES)
def test_no_two_extractors_of_a_spec_give_one_name_to_a_feature(name):
    names = load_spec(name).feature_names
    assert len(names) == len(set(names))
