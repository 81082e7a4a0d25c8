import json

import pytest

from agent.store import site_sample
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import Bench
from tests.support.stories import Story


def name(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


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


def test_a_sandbox_run_is_not_the_sites_ordinary_work(tmp_path):
    bench = Bench(tmp_path).feed(json.dumps(anyrun_report(Story().run("hostname").events)).encode())
    assert (bench.counters["reports"], site_sample.of_spec(bench.database, "intrusion")) == (1, [])
