import re

import pytest

from feature_spec.event import Event
from feature_spec.indicators import all_indicators
from feature_spec.masking import mask_secrets
from feature_spec.spec import SPEC_NAMES, load_spec
from feature_spec.table import ProcessTable
from tests.support.stories import Story


def facts_of(events):
    table = ProcessTable(["ransomware", "intrusion"])
    table.observe(events)
    return [process for host in table.hosts.values() for process in host.processes.values() if process.events][-1].facts


@pytest.mark.parametrize("indicator", all_indicators().values(), ids=all_indicators())
def test_each_indicator_shows_on_its_documented_example(indicator):
    event = indicator.example_event()
    event.uid, event.command_line = "g", mask_secrets(event.command_line)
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


@pytest.mark.parametrize(
    "command",
    [
        "tool --password=hunter2 --fast",
        "tool --password hunter2",
        'tool /Password:"hunter2 x"',
        "tool --api-key hunter2",
        "env GITHUB_TOKEN=hunter2 make",
        "env PGPASSWORD=hunter2 psql",
        "env AWS_SECRET_ACCESS_KEY=hunter2 aws",
        "git clone https://ann:hunter2@git.example/a",
        'curl -H "Authorization: Bearer hunter2" https://a.example',
        'curl -H "X-Api-Key: hunter2" https://a.example',
        'curl -d {"password":"hunter2"} https://a.example',
        "curl -u ann:hunter2 https://a.example",
        "curl https://a.example/?a=1&access_token=hunter2&b=2",
        "net user ann hunter2 /add",
        "net use \\\\files\\docs hunter2 /user:ann",
        "net use Z: \\\\files\\docs /user:ann hunter2",
        "mysql -u root -phunter2",
        "sqlcmd -U sa -P hunter2",
        "sshpass -p hunter2 ssh a",
        "psexec \\\\a -u ann -p hunter2 cmd",
        "schtasks /create /ru ann /rp hunter2 /tn a",
        "cmdkey /add:a /user:ann /pass:hunter2",
        "powershell ConvertTo-SecureString 'hunter2' -AsPlainText",
        "powershell 'hunter2' | ConvertTo-SecureString",
        "openssl enc -pass pass:hunter2",
        "app Server=a;Pwd=hunter2;Db=b",
        "sh -c 'echo ann:hunter2 | chpasswd'",
        "sh -c 'echo hunter2 | sudo -S id'",
    ],
)
def test_secrets_are_masked(command):
    masked = mask_secrets(command)
    assert "hunter2" not in masked
    assert masked.split()[0] == command.split()[0]
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p /a/b",
        "ssh -p 22 a",
        "net user ann /add",
        "powershell -ep bypass -file a.ps1",
        "cat /etc/passwd /etc/group",
        "m sekurlsa::logonpasswords token::elevate",
    ],
)
def test_other_words_are_left_alone(command):
    assert mask_secrets(command) == command
