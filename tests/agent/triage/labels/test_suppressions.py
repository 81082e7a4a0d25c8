import os
import pty
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import SuppressionRule
from agent.patterns import fits_pattern, pattern_for
from agent.presentation import printable, short_name
from agent.store import suppressions
from agent.triage.cases.findings import current_findings
from agent.triage.cases.listing import parse_filter
from agent.triage.labels import suppressing
from tests.support.pipeline import Bench
from tests.support.running import command, installed, json_lines, wait_for
from tests.support.runs import implant, listed
from tests.support.stories import Story


def rule(expires="2999-01-01", **patterns):
    return SuppressionRule(reason="image builds", expires=expires, **patterns)


def expire_now(database):
    database.execute("UPDATE suppressions SET expires = ?", (time.time(),))


def test_a_suppression_hides_at_once_is_counted_and_gives_back():
    bench = Bench().feed(Story("build-1").dump_hashes(), Story("desk").dump_hashes())
    assert suppressing.suppress(bench.database, rule(host="BUILD-*", image="reg.exe"), "ann") == 1
    bench.feed(Story("build-2").dump_hashes())
    assert (bench.hosts, bench.counters["cases.suppressed"]) == (["desk"], 2)
    assert suppressing.lift(bench.database, 1) == 2
    assert len(bench.findings) == 3


def test_what_another_suppression_or_a_label_still_closes_has_not_come_back():
    bench = Bench().feed(Story("build-1").dump_hashes(), Story("desk").dump_hashes(), Story("lab").encrypt())
    encryption = bench.finding_ids[[one["device"]["hostname"] for one in bench.findings].index("lab")]
    assert suppressing.suppress(bench.database, rule(host="build-*"), "ann") == 1
    assert suppressing.suppress(bench.database, rule(image="reg.exe"), "ann") == 1
    assert suppressing.suppress(bench.database, rule(host="lab"), "ann") == 1
    bench.answer(encryption, "benign")
    assert [suppressing.lift(bench.database, number) for number in (1, 3)] == [0, 0]
    assert (suppressions.hidden_counts(bench.database), suppressing.lift(bench.database, 2)) == ({2: 2}, 2)


def test_an_expired_suppression_hides_nothing():
    bench = Bench()
    suppressing.follow_config(bench.database, [rule("2001-01-01", image="reg.exe")])
    assert len(bench.feed(Story().dump_hashes()).findings) == 1


def test_the_daemon_announces_what_an_expired_suppression_hid(new_agent):
    agent = new_agent().start()
    agent.command("suppress", "add", "--image", "reg.exe", "--reason", "a drill", "--expires", "2999-01-01")
    (agent.inbox / "events.jsonl").write_bytes(Story().dump_hashes().lines())
    wait_for(lambda: agent.status["counters"].get("cases.suppressed"))
    assert agent.journal == []
    agent._ask(expire_now)
    (finding,) = wait_for(lambda: agent.journal)
    assert (finding["unmapped"]["status"], agent.status["counters"]["cases.reopened"]) == ("new", 1)


def test_without_a_daemon_the_next_command_releases_it(tmp_path):
    bench = Bench(tmp_path).feed(Story().dump_hashes())
    assert suppressing.suppress(bench.database, rule(image="reg.exe"), "ann") == 1
    expire_now(bench.database)
    assert len(json_lines(command("alerts", "--json", "--state", tmp_path).stdout)) == 1


@pytest.mark.parametrize("key", ["host", "image", "parent", "command"])
@pytest.mark.parametrize("pattern", ["*", "*.*", "?*", "* *", "*\\*", " ** ", "*?.?*"])
def test_a_pattern_that_matches_everything_is_refused(key, pattern):
    with pytest.raises(ValueError, match="match everything"):
        rule(**{key: pattern})


@pytest.mark.parametrize("pattern", ["*.exe", "*.EXE", "C:\\*", "*e*", "/*"])
def test_so_is_one_that_matches_every_program_unless_another_narrows_it(pattern):
    with pytest.raises(ValueError, match="match everything"):
        rule(image=pattern, host="*")
    assert rule(image=pattern, host="build-*").image == pattern


SAVE = "reg save HKLM\\SAM C:\\out\\sam.hiv"
WHOLE_SAVE = "C:\\Windows\\System32\\reg.exe" + SAVE.removeprefix("reg")
COMMANDS = st.text("aB \t\r\n\xa0\u2028\u202e\x1b*?[]!\\u09…", min_size=1, max_size=12).map("x".__add__)


@given(COMMANDS)
def test_a_text_fits_itself_as_it_is_shown_and_with_its_spaces_run_together(text):
    for copied in (text, printable(text), " ".join(printable(text).split()), " ".join(text.split())):
        assert fits_pattern(copied.strip(), text)
    assert fits_pattern(pattern_for(text), text)


@pytest.mark.parametrize(
    ("pattern", "text", "fits"),
    [
        ("a b", "ab", False),
        ("a??b", "a  b", True),
        ("* -x *", "a -x ", True),
        ("tool --password ***", "tool --password ***", True),
        ("tool --password ***", "tool --password *** & other", False),
        ("tool --password ****", "tool --password *** & other", True),
        ("a\\u002a", "a\\u002a & other", False),
        (pattern_for("del *.tmp"), "del other & del *.tmp", False),
    ],
)
def test_only_wildcards_widen_a_pattern(pattern, text, fits):
    assert fits_pattern(pattern, text) == fits


@pytest.mark.parametrize(
    "rest", [" --password hunter2hunter2 /y", " /y " + "long " * 600 + "end"], ids=["secret", "cut"]
)
def test_a_command_from_the_log_itself_hides_its_masked_or_cut_case(rest):
    bench = Bench().feed(Story("desk").run(SAVE + rest), Story("other").run(SAVE))
    assert suppressing.suppress(bench.database, rule(command=WHOLE_SAVE + rest), "ann") == 1
    assert bench.hosts == ["other"]


LONG_HOST = "build-7.east.manufacturing.subsidiary.corp.example"


@pytest.mark.parametrize(
    "host", ["desk", "DESK.corp.example", "d?sk", "build-*", short_name(LONG_HOST), "invoice-7.exe", "invoice-*.exe"]
)
def test_the_host_takes_what_the_host_filter_takes(host):
    stories = (Story(name).dump_hashes() for name in ("desk.corp.example", "desk-2", LONG_HOST))
    bench = Bench().feed(*stories, implant(name="invoice-7.exe").bytes())
    before = set(bench.finding_ids)
    filtered = {one["finding_info"]["uid"] for one in current_findings(bench.database, parse_filter(host))}
    suppressing.suppress(bench.database, rule(host=host), "ann")
    assert before > before - set(bench.finding_ids) == filtered != set()


@pytest.mark.parametrize("host", ["build", "build*", "*.com"])
def test_a_sample_cannot_hide_by_taking_a_name_like_a_suppressed_hosts(host):
    bench = Bench()
    suppressing.suppress(bench.database, rule(host=host), "ann")
    assert [one.verdict for one in listed(bench.feed(implant(name="build.com").bytes()))] == ["alert"]


def test_the_command_asks_at_a_terminal_before_it_turns_a_sample_quiet_and_warns_a_script(tmp_path):
    bench = Bench(tmp_path).feed(implant().bytes())
    add = ("suppress", "add", "--host", "sample.exe", "--reason", "r", "--expires", "2999-01-01", "--state", tmp_path)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    said = installed(*add, stdin=terminal, expect=1).stderr
    os.close(keyboard)
    os.close(terminal)
    assert "sample.exe" in said
    assert (suppressions.everything(bench.database), listed(bench)[0].verdict) == ([], "alert")
    assert "from alert to quiet" in command(*add, input="").stderr
    assert listed(bench)[0].verdict == "quiet"


def test_one_from_the_config_warns_once_that_it_turns_a_sample_quiet(tmp_path):
    Bench(tmp_path / "state").feed(implant().bytes())
    (tmp_path / "a.jsonl").write_bytes(Story().doubtful().lines())
    (tmp_path / "c.yaml").write_text("suppressions: [{host: sample.exe, reason: ours, expires: 2999-01-01}]")
    replay = ("replay", tmp_path / "a.jsonl", "--config", tmp_path / "c.yaml", "--state", tmp_path / "state")
    assert ["from alert to quiet" in command(*replay).stderr for _ in range(2)] == [True, False]
