"""An answer on an incident is about the commands and acts that the analyst was shown."""

from playwright.sync_api import expect

from tests.support.console import click, in_force, press
from tests.support.jobs import SYSTEM, attack, run_job
from tests.support.running import json_lines
from tests.support.stories import Story


def test_repeats_are_one_line_and_a_dismissal_from_the_list_names_each_command_first(console, page):
    console.feed(run_job(attack(run_job(Story(), 1)), 11))
    page.goto(console.url("/incidents"))
    expect(page.locator("table.rows")).to_contain_text("2 findings and 11 repeats")
    page.locator("input[name=shown]").check()
    click(page, "button", "Dismiss ticked")
    rows = page.locator("table.rows tr:has(td)")
    expect(rows).to_have_count(2)
    expect(rows.filter(has_text="backup.hiv").locator("td.end")).to_have_text("12")
    expect(rows.filter(has_text="Set-MpPreference").locator("td.end")).to_have_text("1")
    assert in_force(console) == []

    (incident,) = json_lines(console.agent.command("incidents", "--json").stdout)
    page.goto(console.url(f"/incidents/{incident['id']}"))
    expect(page.locator("ol.steps li")).to_have_count(2)
    expect(page.locator("ol.steps")).to_contain_text("12 times, the last at")
    press(page, "b", "The incident is dismissed")
    expect(page.locator(".notice")).to_contain_text("powershell.exe")


def test_resolve_is_refused_if_the_process_has_done_more_since_the_page_was_drawn(console, page):
    def service(name):
        story = Story()
        story.act(story.running(SYSTEM + "services.exe", 640), "service_install", name, f"cmd /c C:\\ops\\{name}.bat")
        return story

    console.feed(service("first"))
    (incident,) = json_lines(console.agent.command("incidents", "--json").stdout)
    page.goto(console.url(f"/incidents/{incident['id']}"))
    console.feed(service("second"))
    press(page, "r", "has done more since that page was drawn")
    expect(page.locator("ol.steps")).to_contain_text("second.bat")
    press(page, "r", "The incident is resolved")
