import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.knowledge.indicators import all_indicators
from feature_spec.table import ProcessTable
from feature_spec.text.paths import command_in_one_form, one_form, true_path
from tests.support.pipeline import Bench
from tests.support.stories import Story

SVCHOST = [
    "C:\\Windows\\System32\\svchost.exe",
    "C:\\Windows\\sysnative\\svchost.exe",
    "C:\\Windows\\SysWOW64\\svchost.exe",
    "\\??\\C:\\Windows\\System32\\svchost.exe",
    "\\\\?\\C:\\Windows\\Sysnative\\svchost.exe",
    "\\Device\\HarddiskVolume3\\Windows\\SysWOW64\\svchost.exe",
    "\\\\?\\GLOBALROOT\\Device\\HarddiskVolume12\\Windows\\System32\\svchost.exe",
    "\\SystemRoot\\System32\\svchost.exe",
    "%WinDir%\\sysnative\\svchost.exe",
    "C:\\Users\\..\\Windows\\.\\System32\\svchost.exe",
]


def facts(story):
    return [(one.spec, one.facts) for one in ProcessTable(["intrusion", "ransomware"]).observe(story.events)]


@pytest.mark.parametrize("image", SVCHOST)
def test_each_spelling_of_a_program_gives_the_same_facts(image):
    stories = Story(), Story()
    for story, path in zip(stories, (image, SVCHOST[0]), strict=True):
        story.act(story.start(path), "process_access", path.replace("svchost", "lsass"), "0x1010")
    assert one_form(image) == SVCHOST[0]
    assert facts(stories[0]) == facts(stories[1])


@pytest.mark.parametrize(
    ("given_path", "plain"),
    [
        ("C:\\PROGRA~2\\Acme\\a.exe", "C:\\Program Files (x86)\\Acme\\a.exe"),
        ("C:\\Users\\ADMINI~1\\DOCUME~1\\REPORT~1.DOC", "C:\\Users\\Administrator\\Documents\\REPORT~1.DOC"),
        ("C:\\DOCUME~1\\ann\\LOCALS~1\\Temp\\a", "C:\\Documents and Settings\\ann\\Local Settings\\Temp\\a"),
        ("%PUBLIC%\\a.exe", "C:\\Users\\Public\\a.exe"),
        ("\\\\?\\UNC\\files\\drop\\a.exe", "\\\\files\\drop\\a.exe"),
        ("\\Device\\Mup\\files\\drop\\a.exe", "\\\\files\\drop\\a.exe"),
        ("\\Device\\HarddiskVolume5\\Tools\\a.exe", "C:\\Tools\\a.exe"),
    ],
)
def test_other_spellings(given_path, plain):
    assert one_form(given_path) == plain


@pytest.mark.parametrize(
    "odd",
    [
        "C:\\Windows \\System32\\a.exe",
        "C:\\Users\\ann\\Windows\\sysnative\\svchost.exe",
        "C:\\Users\\ann\\POWERS~1.EXE",
        "\\Device\\HarddiskVolumeShadowCopy1\\Windows\\System32\\config\\SAM",
        "\\\\.\\PhysicalDrive0",
        "C:\\a.txt:b.exe",
        "%UNKNOWN%\\a.exe",
        "/home/ann/%temp%/~1/../a",
    ],
)
def test_what_is_odd_in_a_way_that_matters_stays(odd):
    assert one_form(odd) == odd


def test_a_finding_names_the_real_folder_and_guesses_no_drive():
    assert true_path(SVCHOST[5]) == SVCHOST[2]
    assert true_path("\\??\\Device\\x") == "\\??\\Device\\x"
    assert true_path("\\Device\\HarddiskVolume5\\Tools\\a.exe") == "\\Device\\HarddiskVolume5\\Tools\\a.exe"


def test_paths_in_a_command_and_signs_that_rest_on_a_variable():
    assert Bench().feed(Story().run("esentutl /y %windir%\\sysnative\\config\\SAM /d a")).detectors == ["intrusion"]
    for command in ("%comspec:~-3,1%%temp:~1,1% /c a", "copy a %userprofile%\\b", "echo a > \\\\.\\pipe\\b"):
        assert command_in_one_form(command) == command


def test_one_file_under_two_spellings_is_one_file():
    story = Story()
    actor = story.start("C:\\Tools\\job.exe")
    for path in story.documents(8):
        story.act(actor, "file_create", f"\\??\\{path}.vq7")
        story.act(actor, "file_delete", path.replace("C:", "\\Device\\HarddiskVolume2"))
    assert facts(story)[-1][1]["documents_made_unknown"] == 8


def test_no_indicator_loses_its_example():
    for indicator in all_indicators().values():
        event, table = indicator.example_event(), ProcessTable(["intrusion", "ransomware"])
        event.pid = 7
        table.observe([event])
        assert any(indicator.name in process.facts for process in table.changed.values()), indicator.name


PARTS = ["C:", "\\", "\\??\\", "\\Device\\HarddiskVolume1", "Windows", "sysnative", "PROGRA~1", "%temp%", "..", "a"]


@given(st.lists(st.sampled_from(PARTS), max_size=9).map("".join))
def test_one_form_is_final(path):
    assert one_form(one_form(path)) == one_form(path)
