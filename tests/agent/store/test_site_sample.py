import json

import pytest

from agent.store import site_sample
from feature_spec.reading.batch import Batch
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import Bench
from tests.support.stories import Story


def name(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


def jobs(host, numbers):
    story = Story(host)
    for number in numbers:
        story.start("C:\\Tools\\job.exe", name(number))
    return story


def test_the_sample_is_bounded_keeps_what_recurs_and_still_adds_up_to_the_traffic(tmp_path, monkeypatch):
    monkeypatch.setattr(site_sample, "MAX_ROWS", 200)
    bench = Bench(tmp_path)
    for lot in range(10):
        story = Story(f"desk-{lot}")
        for number in range(200):
            story.start("C:\\Tools\\job.exe", name(200 * lot + number) if number % 4 else "routine")
        bench.feed(story)
    rows = site_sample.of_spec(bench.database, "intrusion")
    assert len(rows) <= 200
    assert [row.count for row in rows if "routine" in row.snapshot.who.command_line] == [500]
    assert sum(row.weight for row in rows) == pytest.approx(2000, rel=0.2)


def test_a_full_sample_spares_most_new_commands_the_reading_of_their_words(tmp_path, monkeypatch):
    monkeypatch.setattr(site_sample, "MAX_ROWS", 100)
    Bench(tmp_path).feed(jobs("desk", range(1000)))
    restarted = Bench(tmp_path).engine.pipeline
    drawn = restarted.run(Batch(jobs("other", range(1000, 3000)).events)).examined
    assert len(drawn) < 250
    # Seen once is seen once, or a command that was drawn would pass for one that the site often runs.
    assert {one.count for one in drawn} == {1}
    assert sum(one.count + one.passed_over for one in drawn) == pytest.approx(2000, rel=0.2)


def test_a_command_that_begins_to_recur_in_a_full_sample_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(site_sample, "MAX_ROWS", 100)
    bench = Bench(tmp_path).feed(jobs("desk", range(1000)), jobs("other", [77777] * 6))
    rows = site_sample.of_spec(bench.database, "intrusion")
    assert [row.count for row in rows if name(77777) in row.snapshot.who.command_line] in ([5], [6])


def test_what_a_member_sends_adds_up_to_its_traffic(tmp_path, monkeypatch):
    monkeypatch.setattr(site_sample, "MAX_ROWS", 200)
    member, central = Bench(tmp_path), Bench().database
    for lot in range(6):
        member.feed(jobs(f"desk-{lot}", range(500 * lot, 500 * lot + 500)))
        if lot % 2:
            site_sample.add(central, site_sample.take_unsent(member.database, 50), "member")
    assert site_sample.take_unsent(member.database, 50) == []
    assert sum(row.weight for row in site_sample.of_spec(central, "intrusion")) == pytest.approx(3000, rel=0.25)


def test_a_sandbox_run_is_not_the_sites_ordinary_work(tmp_path):
    bench = Bench(tmp_path).feed(json.dumps(anyrun_report(Story().run("hostname").events)).encode())
    assert (bench.counters["reports"], site_sample.of_spec(bench.database, "intrusion")) == (1, [])
