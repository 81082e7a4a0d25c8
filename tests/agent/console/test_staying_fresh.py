"""No page goes stale without a word: a list is drawn anew, and any other page says that it has changed."""

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, click, dump
from tests.support.running import json_lines, wait_for
from tests.support.runs import implant
from tests.support.stories import Story

RULE = """title: Saved hive
id: saved-hive
level: high
logsource: {category: process_creation, product: windows}
detection: {selection: {CommandLine|contains: .hiv}, condition: selection}
"""


def refreshed(page):
    page.evaluate("refresh()")
    return page


def opened(console, page, *paths):
    """A tab for each. None may claim a change that has not happened."""
    tabs = [page.context.new_page() for _ in paths]
    for tab, path in zip(tabs, paths, strict=True):
        tab.goto(console.url(path))
        assert refreshed(tab).locator("#behind").is_hidden(), path
    return tabs


@pytest.fixture
def ruled(new_agent, tmp_path):
    (tmp_path / "rule.yml").write_text(RULE)
    console = Console(new_agent(rules=[str(tmp_path / "rule.yml")]).start())
    yield console
    console.close()


def test_lists_are_drawn_anew(ruled, page):
    ruled.feed(dump("desk"))
    paths = ("/rules", "/rule?id=saved-hive", "/processes", "/suppressions", "/rejections")
    rules, rule, processes, suppressions, rejections = opened(ruled, page, *paths)
    suppressions.get_by_label("Reason").fill("half typed")
    (ruled.agent.inbox / "broken.json").write_text("{]\n")
    ruled.feed(dump("laptop", "other"))
    ruled.agent.command("suppress", "add", "--host", "build-7", "--reason", "noisy", "--expires", "2099-01-01")
    expect(refreshed(rules).locator("[data-of=matches] a")).to_have_text("2")
    for tab, text in ((rule, "laptop"), (processes, "laptop"), (suppressions, "build-7"), (rejections, "broken.json")):
        expect(refreshed(tab).locator("main")).to_contain_text(text)
        expect(tab.locator("#behind")).to_be_hidden()
    expect(suppressions.get_by_label("Reason")).to_have_value("half typed")


def test_a_page_that_takes_an_answer_says_that_it_has_changed_and_stays_put(console, page):
    (console.agent.inbox / "a.json").write_bytes(implant().bytes())
    wait_for(lambda: console.agent.status["reports"] == 1)
    console.feed(dump("desk"), Story("laptop").doubtful())
    (report,) = json_lines(console.agent.command("reports", "--json").stdout)
    (incident,) = json_lines(console.agent.command("incidents", "--json", "--host", "desk").stdout)
    question = console.answer_form()["draft"]
    paths = (f"/sample?task={report['task']}", f"/incidents/{incident['id']}", f"/cases/{incident['findings'][0]}")
    tabs = opened(console, page, *paths, "/review")
    for name in (report["task"], incident["findings"][0], question):
        console.agent.command("queue", "label", name, "malicious", "--note", "seen by bob")
    for tab in tabs:
        expect(refreshed(tab).locator("#behind")).to_be_visible()
        expect(tab.locator("main")).not_to_contain_text("seen by bob")
        click(tab, "link", "Show it as it is now")
        expect(tab.locator("main")).to_contain_text("seen by bob")


def test_further_questions_and_a_refused_form_are_no_change_to_what_is_being_answered(console, page):
    review, suppressions = opened(console, page, "/review", "/suppressions")
    for count, host in enumerate(("desk", "laptop"), 1):
        console.feed(Story(host).doubtful(host))
        expect(refreshed(review).locator(".item")).to_have_count(count)
        assert refreshed(review).locator("#behind").is_hidden()
    suppressions.get_by_label("Reason").fill("no pattern")
    click(suppressions, "button", "Suppress")
    expect(suppressions.locator(".notice.bad")).to_be_visible()
    assert refreshed(suppressions).locator("#behind").is_hidden()


def test_processes_marks_those_with_a_finding(console, page):
    console.feed(dump("desk"))
    (finding,) = (one["finding_info"]["uid"] for one in json_lines(console.agent.command("alerts", "--json").stdout))
    listed = json_lines(console.agent.command("processes", "--json").stdout)
    assert {one["image"][-7:]: one["findings"] for one in listed if one["findings"]} == {"reg.exe": [finding]}
    assert console.agent.command("processes").stdout.count(f"{finding[:8]} (new)") == 1
    page.goto(console.url("/processes"))
    click(page, "link", f"critical {finding[:8]}")
    assert page.url.endswith(f"/cases/{finding}")
