"""A suppression hides what was copied into it, and a sample's page agrees with its verdict."""

from playwright.sync_api import expect

from tests.support.console import click, press
from tests.support.running import json_lines, wait_for
from tests.support.runs import implant
from tests.support.stories import Story

SAVE = "reg save HKLM\\SAM C:\\out\\"


def suppress(page, **fields):
    for name, value in (fields | {"Reason": "ours"}).items():
        page.get_by_label(name, exact=True).fill(value)
    click(page, "button", "Suppress")


def add_sample(console):
    (console.agent.inbox / "a.json").write_bytes(implant().bytes())
    wait_for(lambda: console.agent.status["reports"] == 1)


def test_a_command_copied_from_a_list_hides_its_finding(console, page):
    ends = ("a  /y", "b\t/y\r\n/z ", "c --password hunter2hunter2", "d " + "long  " * 500 + "end", "[e]*.hiv")
    story = Story("desk.corp.example")
    for end in ends:
        story.start("C:\\Windows\\System32\\reg.exe", command_line=f"{SAVE}{end} ")
    console.feed(story)
    for _ in ends:
        page.goto(console.url("/findings"))
        page.locator("td code").first.select_text()
        copied = page.evaluate("getSelection().toString()")
        page.goto(console.url("/suppressions"))
        suppress(page, Command=copied, Host="desk")
        expect(page.locator(".notice")).to_contain_text("it hides 1 now")
    assert console.agent.findings == []


def test_a_cases_link_fills_the_form_in_so_that_a_star_in_its_command_is_not_wild(console, page):
    console.feed(Story().run(f"{SAVE}*.hiv").run(f"{SAVE}other.hiv"))
    page.goto(console.url("/findings"))
    with page.expect_navigation():
        page.get_by_role("row").filter(has_text="*.hiv").locator(".wide a").first.click()
    click(page, "link", "Suppress it")
    suppress(page)
    (left,) = console.agent.findings
    assert left["evidences"][0]["process"]["cmd_line"].endswith("other.hiv")


def test_one_that_would_turn_a_sample_quiet_asks_first_and_is_named_on_the_sample(console, page):
    add_sample(console)
    page.goto(console.url("/suppressions"))
    suppress(page, Host="sample.exe")
    expect(page.locator(".warning")).to_contain_text("from alert to quiet")
    assert console.agent.command("suppress", "list", "--json").stdout == ""
    click(page, "button", "Suppress anyway")
    expect(page.locator(".notice")).to_contain_text("from alert to quiet")
    expect(page.locator("main")).to_contain_text("It has changed the verdict of 1 sample")
    click(page, "link", "Samples")
    expect(page.get_by_role("row").last).to_contain_text("changed from alert by suppression 1: ours")


def test_a_sample_labelled_benign_and_then_confirmed_on_its_finding_is_malicious_everywhere(console, page):
    add_sample(console)
    page.goto(console.url("/samples"))
    click(page, "link", "sample.exe")
    press(page, "b", "Labelled benign")
    click(page, "link", "intrusion")
    press(page, "m", "Labelled malicious")
    click(page, "link", "Samples")
    expect(page.locator("td .tag")).to_have_text(["alert", "malicious"])
    click(page, "link", "sample.exe")
    expect(page.locator(".covered .tag")).to_have_text("malicious")
    assert [one["label"] for one in json_lines(console.agent.command("reports", "--json").stdout)] == ["malicious"]
    exported = {
        label: console.agent.command("reports", "export", "--label", label).stdout for label in ("benign", "malicious")
    }
    assert ["gate.vq7.example" in text for text in exported.values()] == [False, True]
