"""The History page, and what the other pages say of the history."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, click
from tests.support.history import daily, day_on
from tests.support.judged import QuietSite
from tests.support.pipeline import Bench
from tests.support.stories import Story


@pytest.fixture
def console(tmp_path):
    Bench(tmp_path)
    console = Console(SimpleNamespace(state=tmp_path))
    yield console
    console.close()


def test_the_history_can_be_searched_and_paged(console, page, tmp_path):
    page.goto(console.url("/history"))
    expect(page.locator("main")).to_contain_text("No history yet")
    story = day_on(11, "<i>lab</i>")
    for number in range(60):
        story.start(f"C:\\Tools\\<b>tool{number}.exe")
    Bench(tmp_path).feed(daily(range(12), "users"), story)
    page.reload()
    expect(page.locator("#history tr").nth(1)).to_contain_text("usual net.exe listed")
    page.get_by_label("Search").fill("<B>TOOL")
    click(page, "button", "Filter")
    click(page, "link", "Next →")
    expect(page.locator(".pages")).to_contain_text("60 rows, page 2 of 2")
    expect(page.locator("#history td.host")).to_have_text(["<i>lab</i>"] * 10)
    assert "12 days of Windows hosts; sensitivity" in console.ask("/health")[1]


def test_a_rollout_says_what_the_history_does_and_is_dismissed_at_once(console, page, tmp_path):
    site = QuietSite(tmp_path).feed(*(Story(f"desk-{number}").doubtful() for number in range(4)))
    (incident,) = site.incidents
    for path in ("/incidents", "/findings", f"/cases/{incident.findings[0]}", f"/incidents/{incident.id}/report"):
        text = console.ask(path)[1].lower()
        assert "no host here has done this in 34 days" in text and "history.days" not in text, path
    page.goto(console.url(f"/incidents/{incident.id}"))
    expect(page.locator(".steps")).to_contain_text("4 times on desk-0 and 3 other hosts")
    click(page, "button", "Dismiss B")
    expect(page.locator(".notice")).to_contain_text("That settled 4 cases. The incident is dismissed.")
