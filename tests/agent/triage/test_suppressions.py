import time

import pytest

from agent.config import SuppressionRule
from agent.store import suppressions
from agent.triage import suppressing
from tests.support.pipeline import Bench
from tests.support.running import command, json_lines, wait_for
from tests.support.stories import Story


def rule(expires="2999-01-01", **patterns):
    return SuppressionRule(reason="image builds", expires=expires, **patterns)


def in_seconds(seconds):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time() + seconds))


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
    agent.command("suppress", "add", "--image", "reg.exe", "--reason", "a drill", "--expires", in_seconds(8))
    (agent.inbox / "events.jsonl").write_bytes(Story().dump_hashes().lines())
    wait_for(lambda: agent.status["counters"].get("cases.suppressed"))
    (finding,) = wait_for(lambda: agent.journal)
    assert (finding["unmapped"]["status"], agent.status["counters"]["cases.reopened"]) == ("new", 1)


def test_without_a_daemon_the_next_command_releases_it(tmp_path):
    bench = Bench(tmp_path).feed(Story().dump_hashes())
    assert suppressing.suppress(bench.database, rule(in_seconds(3), image="reg.exe"), "ann") == 1
    wait_for(lambda: not suppressions.active(bench.database, time.time()))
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
