"""A label covers true repeats, and nothing else."""

import dataclasses
import time
import uuid

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from feature_spec.event import Event
from tests.support.pipeline import Bench, decode
from tests.support.runs import listed
from tests.support.stories import BEGAN, Story, guid

TEMP = "C:\\Users\\ann\\AppData\\Local\\Temp\\"
POWERSHELL = "C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe"


def dismissed_with(labelled, other):
    """Whether dismissing the findings of one story dismisses those of another, which ran before or runs after."""
    assert Bench().feed(other).findings
    outcomes = set()
    for before, after in (([other], []), ([], [other])):
        bench = Bench().feed(labelled)
        findings = bench.finding_ids
        bench.feed(*before)
        for finding in findings:
            bench.answer(finding, "benign")
        outcomes.add(not bench.feed(*after).findings)
    (outcome,) = outcomes
    return outcome


def encrypting(host, image, arguments="", windows=True, hashes="", contacts=(), parent=None):
    story = Story(host, windows)
    actor = story.start(image, arguments, parent and story.start(parent))
    actor.hashes = hashes
    for address in contacts:
        story.act(actor, "network_connect", *address.rsplit(":", 1))
    for path in story.documents(12):
        story.act(actor, "file_rename", path, f"{path}.vq7lock")
    return story


@pytest.mark.parametrize(
    ("labelled", "other"),
    [
        (TEMP + "setup.tmp", TEMP + "wncry.tmp"),
        (TEMP + "1A2B.tmp", TEMP + "3C4D.tmp"),
        (f"C:\\Users\\ann\\Desktop\\{'ab' * 32}.exe", f"C:\\Users\\ann\\Desktop\\{'cd' * 32}.exe"),
        ("C:\\Tools\\job1.exe", "C:\\Tools\\job2.exe"),
        (f"C:\\Tools\\{guid(1)}.exe", f"C:\\Tools\\{guid(2)}.exe"),
        ("C:\\Tools\\job.exe", "C:\\Users\\Public\\job.exe"),
        ("C:\\Users\\ann\\job.exe", "C:\\Users\\Public\\job.exe"),
    ],
)
def test_another_program_is_no_repeat(labelled, other):
    assert dismissed_with(encrypting("a", labelled), encrypting("b", labelled))
    assert not dismissed_with(encrypting("a", labelled), encrypting("b", other))


@pytest.mark.parametrize(
    ("labelled", "other"),
    [
        ("sync /srv s3:backup-2026", "sync /srv s3:backup-6666"),
        ("sync /srv s3:backup-20260101", "sync /srv s3:backup-20260102"),
        ("sync /srv s3://bucket/2026-01-01/", "sync /srv s3://bucket/2026-01-02/"),
        (f"sync /srv https://files.example/{guid(1)}", f"sync /srv https://files.example/{guid(2)}"),
        ("sync /srv ann@10.0.0.1:/home/ann", "sync /srv ann@10.0.0.2:/home/ann"),
        ("sync /srv --host node1", "sync /srv --host node2"),
        ("sync /srv --port 1004", "sync /srv --port 1008"),
        (f"sync /srv --container {guid(1)}", f"sync /srv --container {guid(2)}"),
        ("sync /srv a1b2c3d4.example", "sync /srv e5f6a7b8.example"),
        ("--script /tmp/backup.sh", "--script /tmp/wipe.sh"),
        ("--mode 644", "--mode 777"),
        ("--key AbCdEf", "--key abcdef"),
        ("x " * 3000 + "keep " + "y " * 3000, "x " * 3000 + "wipe " + "y " * 3000),
    ],
    ids=lambda text: text[:40],
)
def test_another_destination_or_argument_is_no_repeat(labelled, other):
    first, second = (encrypting(host, "/usr/bin/rclone", text, False) for host, text in (("a", labelled), ("b", other)))
    assert not dismissed_with(first, second)


@pytest.mark.parametrize(
    ("labelled", "other", "covered"),
    [
        ({"hashes": "sha256=aa"}, {"hashes": "sha256=bb"}, False),
        ({"hashes": "sha256=aa"}, {}, False),
        ({"hashes": "md5=11,sha256=aa"}, {"hashes": "sha256=aa"}, True),
        ({"contacts": ["10.0.0.1:443"]}, {"contacts": ["10.0.0.2:443"]}, False),
        ({"contacts": ["10.0.0.1:443"]}, {"contacts": ["10.0.0.1:4444"]}, False),
        ({"contacts": ["10.0.0.1:443"]}, {"contacts": ["10.0.0.1:443"]}, True),
        ({}, {"contacts": ["10.0.0.1:443"]}, False),
        ({"parent": "C:\\Tools\\scheduler.exe"}, {"parent": "C:\\Office\\winword.exe"}, False),
    ],
)
def test_hash_contacts_and_parent_must_match(labelled, other, covered):
    image = "C:\\Tools\\job.exe"
    assert dismissed_with(encrypting("a", image, **labelled), encrypting("b", image, **other)) == covered


def test_a_dismissed_repeat_reopens_when_it_calls_another_address():
    bench = Bench().feed(encrypting("a", "C:\\Tools\\job.exe"))
    bench.answer(bench.finding_ids[0], "benign")
    repeat = encrypting("b", "C:\\Tools\\job.exe")
    assert bench.feed(repeat).hosts == []
    repeat.act(repeat.events[0], "network_connect", "203.0.113.9", "443")
    assert bench.feed(repeat.events[-1:]).hosts == ["b"]


@pytest.mark.parametrize(
    "command", [None, POWERSHELL, f'"{POWERSHELL}" -NoProfile', f"{POWERSHELL} -ep bypass -Command -"]
)
def test_a_shell_whose_commands_are_unknown_is_like_nothing_but_itself(command):
    def opening_lsass(host):
        story = Story(host)
        shell = story.start(POWERSHELL) if command else Event("other", BEGAN, host, guid(host), 700, POWERSHELL)
        shell.command_line = command or ""
        story.act(shell, "process_access", "C:\\Windows\\System32\\lsass.exe", "0x1fffff")
        return story

    assert not dismissed_with(opening_lsass("a"), opening_lsass("b"))


def test_a_benign_label_does_not_excuse_what_the_analyst_never_saw():
    assert not dismissed_with(Story("a").leave_notes(), Story("b").encrypt())


@dataclasses.dataclass(frozen=True)
class Job:
    """What makes a job the job that it is."""

    name: str
    sha256: str
    option: str
    destination: str
    address: str


@dataclasses.dataclass(frozen=True)
class Run:
    """What changes by itself from one run to the next."""

    user: str
    session: uuid.UUID
    time: int
    temporary: int
    earlier_events: int


_WORDS = st.from_regex(r"[a-z][a-z0-9]{2,9}", fullmatch=True)
_NUMBERED = _WORDS | st.uuids().map(str) | st.integers(1000, 99_999_999).map(str) | st.dates().map(str)
_PARTS = {
    "name": st.builds("{}.{}".format, _NUMBERED, st.sampled_from(["exe", "tmp"])),
    "sha256": st.binary(min_size=32, max_size=32).map(bytes.hex),
    "option": _WORDS,
    "destination": st.builds(
        str.format,
        st.sampled_from(["s3:backup-{}", "https://{}.example/a", "https://a.example/{}", "\\\\nas\\{}", "bob@{}:in"]),
        _NUMBERED,
    ),
    "address": st.ip_addresses(network="198.51.100.0/24").map(str),
}
_RUNS = st.builds(
    Run,
    _WORDS.filter(lambda name: name not in ("public", "default", "shared")),
    st.uuids(),
    st.integers(1_600_000_000, 1_800_000_000),
    st.integers(0x1000, 0xFFFF),
    st.integers(0, 5),
)


def story_of(host, job, run):
    story = Story(host, began=float(run.time)).chatter(run.earlier_events)
    home, parent = f"C:\\Users\\{run.user}", story.start("C:\\Tools\\scheduler.exe")
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(run.time))
    arguments = (
        f"--{job.option} {job.destination} --session {{{run.session}}} --parent-pid {parent.pid} "
        f"--log {home}\\logs\\{stamp}.log {home}\\AppData\\Local\\Temp\\job{run.temporary:X}.tmp"
    )
    actor = story.start(f"{home}\\AppData\\Local\\Temp\\{job.name}", arguments, parent)
    actor.hashes = f"sha256={job.sha256}"
    story.act(actor, "network_connect", job.address, "443")
    for path in story.documents(12):
        story.act(actor, "file_rename", path, f"{path}.vq7lock")
    return story


@pytest.mark.slow
@settings(max_examples=100)
@given(st.builds(Job, **_PARTS), _RUNS, _RUNS, st.sampled_from(["benign", "malicious"]), st.data())
def test_a_label_covers_each_run_of_its_job_and_no_job_that_differs_in_one_part(job, first, second, verdict, data):
    part = data.draw(st.sampled_from(list(_PARTS)))
    other = dataclasses.replace(job, **{part: data.draw(_PARTS[part])})
    assume(other != job)
    bench = Bench().feed(story_of("labelled", job, first))
    (finding,) = (
        one["finding_info"]["uid"] for one in bench.findings if one["finding_info"]["types"] == ["ransomware"]
    )
    bench.feed(story_of("repeat", job, second), story_of("other", other, first))
    assert sorted(change.host for change in bench.answer(finding, verdict).changed) == ["labelled", "repeat"]


@pytest.mark.parametrize(("task", "verdict"), [("10013", "benign"), ("10011", "malicious")])
def test_a_label_on_a_real_report_changes_no_other_sample(public_data, task, verdict):
    files = public_data / "cuckoo"
    bench = Bench().feed(*(path.read_bytes() for path in sorted(files.glob("*.json*"))))
    before = {report.task: report.verdict for report in listed(bench)}
    (labelled,) = (report.sample.task for report in decode(next(files.glob(f"{task}.*")).read_bytes()).reports)
    bench.answer(labelled, verdict)
    after = {report.task: report.verdict for report in listed(bench)}
    assert (len(before), after) == (17, before | {labelled: "quiet" if verdict == "benign" else "alert"})
