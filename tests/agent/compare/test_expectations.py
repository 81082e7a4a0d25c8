"""`vedette compare` as a test: `--expect` and `--write-expect`."""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.support.rules import lines, security, sigma
from tests.support.running import command, json_lines
from tests.support.runs import Run
from tests.support.stories import Story

MET, UNMET, BAD = 0, 1, 2


def check(text, status, *options, inputs="logs"):
    Path("expected.yaml").write_text(text)
    done = command("compare", inputs, "--expect", "expected.yaml", *options, expect=status)
    return done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entry", "status", "says"),
    [
        ("input: logs/dump.jsonl, expect: alert, findings: 1, process: REG.EXE", MET, "1 of 1 expectation met"),
        ("Input: 'logs\\dump.jsonl', Expect: Alert, process: '*save HKLM*'", MET, "1 of 1"),
        ("input: notes.jsonl, expect: alert, rule: Title of notes", MET, "1 of 1"),
        ("input: ./logs/, expect: alert or unsure", MET, "4 of 4"),
        ("input: logs/service.jsonl, expect: [quiet, unsure]", MET, "nothing is expected of 3 inputs"),
        ("input: logs/dump.jsonl, expect: quiet, process: cmd.exe", MET, "1 of 1"),
        ("input: logs/dump.jsonl, expect: quiet, rule: notes", MET, "1 of 1"),
        ("input: logs/report.json, expect: alert, sample: sample.exe", MET, "1 of 1"),
        ("input: logs/*.jsonl, expect: alert", UNMET, "it is unsure: sc.exe"),
        ("input: logs/dump.jsonl, expect: quiet", UNMET, "it is alert: reg.exe"),
        ("input: logs/dump.jsonl, expect: alert, findings: 2", UNMET, "it has 1 finding"),
        ("input: logs/dump.jsonl, expect: alert, rule: notes", UNMET, "nothing of the kind was raised"),
        ("input: logs/dump.jsonl, expect: alert, rule: gone", UNMET, "no loaded rule"),
        ("input: logs/report.json, expect: quiet", UNMET, "sample.exe is alert"),
        ("input: logs/other.jsonl, expect: quiet", BAD, "it names none of the inputs"),
        ("input: logs/dump.jsonl, expect: quiet, rule: nots", BAD, "no loaded rule"),
        ("input: logs/dump.jsonl, expect: quiet, sign: nots", BAD, "no sign of this name"),
        ("input: logs/dump.jsonl, expect: quiet, process: rge.exe", BAD, "no such process"),
        ("input: logs/report.json, expect: quiet, sample: other.exe", BAD, "no report of this sample"),
        ("input: logs/dump.jsonl, expect: alret", BAD, "entry 1: `expect` takes alert"),
        ("input: logs/dump.jsonl, expect: []", BAD, "`expect` takes"),
        ("input: logs/dump.jsonl, expect: alert, proces: a", BAD, "unknown field `proces`"),
        ("input: logs/dump.jsonl, expect: alert, rule: ' '", BAD, "`rule` is empty"),
        ("expect: alert", BAD, "missing required field `input`"),
    ],
)
def test_an_entry(work, entry, status, says):
    assert says in check(f"- {{{entry}}}", status, "--rules", "critical.yml")


def test_an_accent_may_be_typed_apart_from_its_letter(work):
    shutil.copy("logs/dump.jsonl", "logs/büro.jsonl")
    check("- {input: bu\u0308ro.jsonl, expect: alert}", MET)


def test_a_sign_goes_by_the_name_that_the_json_gives(work):
    found = json_lines(command("compare", "logs/dump.jsonl", "--model", "timid", "--json").stdout)[1]
    sign = found["before"]["signs"][0]
    check(f"- {{input: dump.jsonl, expect: alert, sign: {sign}}}", MET)
    check(f"- {{input: service.jsonl, expect: quiet, sign: {sign}}}", MET)
    check(f"- {{input: dump.jsonl, expect: quiet, sign: {sign}}}", UNMET)


@pytest.mark.parametrize("text", ["", "[]", "# nothing\n", "input,expect\na.evtx,alert\n", "a.evtx: alert"])
def test_a_file_without_entries_is_refused(work, text):
    assert "is not a YAML list of expected results" in check(text, BAD)


@pytest.mark.parametrize(
    "content",
    [b"", b"\0\1\2 nothing", Story().chatter(3).lines()[:-20], lines(security(4723))],
    ids=["empty", "unknown", "cut", "of no kind that is judged"],
)
def test_what_was_not_judged_is_not_quiet(work, content):
    Path("logs/bad.jsonl").write_bytes(content)
    assert "Could not be tested" in check("- {input: bad.jsonl, expect: quiet}", BAD)
    assert "bad.jsonl is left out" in command("compare", "logs", "--write-expect", "new.yaml", expect=BAD).stderr
    written = Path("new.yaml").read_text()
    assert ("bad.jsonl" in written, "dump.jsonl" in written) == (False, True)


def test_an_alert_stands_in_a_recording_that_is_cut(work):
    Path("cut.jsonl").write_bytes(Story().dump_hashes().chatter(3).lines()[:-20])
    check("- {input: cut.jsonl, expect: alert}", MET, inputs="cut.jsonl")


def test_a_log_that_no_loaded_rule_reads_is_not_quiet(work):
    Path("logs/bad.jsonl").write_bytes(lines(security(4723)))
    assert "no record is of a kind" in check("- {input: bad.jsonl, expect: quiet}", BAD, "--rules", "low.yml")


@pytest.mark.parametrize("key", ["rule", "sign", "process", "sample", "findings"])
def test_a_key_without_a_value_does_not_widen_an_entry(work, key):
    assert f"line 3: `{key}` has no value" in check(f"- input: dump.jsonl\n  expect: alert\n  {key}:", BAD)


def test_a_near_miss_in_a_log_that_only_rules_read_is_quiet(work):
    source = {"product": "windows", "service": "security"}
    Path("rule.yml").write_text(sigma({"EventID": 4723, "SubjectUserName": "bob"}, "reset", "critical", source))
    for name in ("ann", "bob"):
        Path(f"logs/{name}.jsonl").write_bytes(lines(security(4723, name)))
    text = "- {input: ann.jsonl, expect: quiet, rule: reset}\n- {input: bob.jsonl, expect: alert, rule: reset}"
    check(text, MET, "--rules", "rule.yml")


def test_a_broken_rule_or_an_empty_folder_fails_the_test(work):
    Path("broken.yml").write_text(sigma({"selection": {"Image": "a"}, "condition": "absent"}))
    entry = "- {input: notes.jsonl, expect: quiet}"
    assert "1 rule did not load" in check(entry, BAD, "--rules", "low.yml", "--rules", "broken.yml")
    Path("empty").mkdir()
    assert "no file to judge" in check(entry, BAD, inputs="empty")


def test_each_input_is_judged_by_itself(work):
    shutil.copy("logs/dump.jsonl", "logs/same.jsonl")
    check("- {input: same.jsonl, expect: quiet}", UNMET)
    together, apart = (json_lines(command("compare", "logs", "--json", *more).stdout)[0] for more in ([], ["--apart"]))
    assert apart["findings"]["after"] == together["findings"]["after"] + 1


@pytest.mark.slow
def test_a_written_file_is_stable_holds_when_moved_and_notices_gains_and_losses(work):
    Path("logs/[odd] #1: ü.jsonl").write_bytes(Story("web").encrypt(image="C:\\Tools\\*a, [b].exe").lines())
    harmless = Run(name="harmless.exe", began=1_770_000_000.0)
    harmless.start().exit()
    Path("harmless.json").write_bytes(harmless.bytes())
    with tarfile.open("logs/both.tar", "w") as archive:
        archive.add("harmless.json")
        archive.add("logs/report.json")
    command("compare", "logs", "--rules", "critical.yml", "--write-expect", "logs/expected.yaml")
    text = Path("logs/expected.yaml").read_text()
    assert "- {input: notes.jsonl, expect: alert, rule: notes}  # Title of notes\n" in text
    assert text.count("sample: ") == 2
    moved = Path("logs").rename("moved").absolute()
    command("compare", moved, "--rules", "critical.yml", "--write-expect", "moved/expected.yaml")
    assert Path("moved/expected.yaml").read_text() == text
    test = ("compare", "moved", "--expect", moved / "expected.yaml", "--rules")
    checks = [one for one in json_lines(command(*test, "critical.yml", "--json").stdout) if "status" in one]
    assert [one["status"] for one in checks] == ["met"] * text.count("\n- ")
    command(*test, "medium.yml", expect=UNMET)
    Path("more.yml").write_text(sigma({"Image|endswith": "cmd.exe"}, "shell", "critical"))
    assert "it has 2 findings" in command(*test, "critical.yml", "--rules", "more.yml", expect=UNMET).stdout


def test_no_other_file_is_overwritten(work):
    held = Path("logs/dump.jsonl").read_bytes()
    assert "not overwritten" in command("compare", "logs", "--write-expect", "logs/dump.jsonl", expect=BAD).stderr
    assert Path("logs/dump.jsonl").read_bytes() == held
    assert "is a folder" in command("compare", "logs", "--write-expect", "logs", expect=BAD).stderr
