"""A page says when it is out of date and where a list stops, and can be read in any window."""

import html
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.console import Console
from tests.support.running import wait_for
from tests.support.runs import implant
from tests.support.stories import BEGAN, Story


def text_of(console, path):
    status, page, _ = console.ask(path)
    assert status == 200, page
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_an_open_tab_says_that_it_lost_contact_and_then_that_its_link_expired(console, page):
    page.goto(console.url("/health"))
    expect(page.locator(".tiles")).to_contain_text("Running")
    console.close()
    expect(page.get_by_role("alert")).to_contain_text("Lost contact")
    expect(page.locator(".tiles")).not_to_contain_text("Running")
    again = Console(console.agent, console.address.partition(":")[2])
    try:
        expect(page.get_by_role("alert")).to_contain_text("link has expired")
        page.context.new_page().goto(again.link)
        page.bring_to_front()
        expect(page.locator(".tiles")).to_contain_text("Running")
        expect(page.get_by_role("alert")).to_be_hidden()
    finally:
        again.close()


def test_a_missing_state_folder_is_named_on_each_page_and_in_an_open_tab(console, page):
    page.goto(console.link)
    console.agent.stop()
    shutil.rmtree(console.agent.state)
    expect(page.get_by_role("alert")).to_contain_text("there is no state in")
    for path in ("/", "/findings", "/models", "/health"):
        status, said, _ = console.ask(path)
        assert (status, "there is no state in" in said) == (503, True)


def test_no_list_stops_without_saying_so(console):
    story = Story()
    shell = story.start("C:\\Windows\\System32\\cmd.exe")
    for number in range(60):
        story.start("C:\\Windows\\System32\\reg.exe", f"save HKLM\\SAM C:\\out\\{number}.hiv", shell)
    early = Story("other", began=BEGAN - 9999).run("ping long-ago", through_shell=False)
    console.feed(story)
    console.feed(early)
    assert "60 findings, page 1 of 2" in text_of(console, "/findings")
    assert "60 findings, page 2 of 2" in text_of(console, "/findings?page=99")
    assert "long-ago" not in text_of(console, "/processes")
    assert re.search(r"long-ago.* 64 processes, page 2 of 2", text_of(console, "/processes?page=2"))
    finding = console.agent.findings[0]
    assert "and 47 more" in text_of(console, f"/cases/{finding['finding_info']['uid']}")
    assert "60 cases, page 1 of 3" in text_of(console, f"/trees/{finding['unmapped']['process_tree']}")
    console.agent.command("suppress", "add", "--image", "reg.exe", "--reason", "a drill", "--expires", "2099-01-01")
    assert "List all 60" in text_of(console, "/suppressions")
    assert "60 cases, page 3 of 3" in text_of(console, "/suppressions/1?page=3")


def test_a_mistake_in_a_filter_is_named(console):
    assert "is not an ATT&CK id" in text_of(console, "/incidents?technique=mimikatz")


@pytest.mark.parametrize("width", [1024, 420])
def test_nothing_is_cut_or_squeezed_in_a_narrow_window(console, page, width):
    story, long_name = Story("a-host-with-a-long-name.corp.example"), "export-" + "x" * 150 + "-end.json"
    parent = story.start("C:\\Windows\\System32\\cmd.exe", "/k " + "padding " * 40 + "the-middle " + "padding " * 40)
    story.start("C:\\Windows\\System32\\reg.exe", "save HKLM\\SAM C:\\out\\sam.hiv", parent)
    console.feed(story.doubtful())
    (console.agent.inbox / "a.json").write_bytes(implant(name="quarterly-invoice.exe").bytes())
    (console.agent.inbox / long_name).write_text('{"kind": "none"}\n')
    wait_for(lambda: console.agent.status["reports"] and console.agent.status["rejected"])
    (finding,) = (one for one in console.agent.findings if "hostname" in one["device"])
    page.set_viewport_size({"width": width, "height": 800})
    whole = {
        f"/cases/{finding['finding_info']['uid']}": "the-middle",
        f"/incidents/{finding['metadata']['correlation_uid']}": "sam.hiv",
        "/health": long_name,
        "/samples": "quarterly-invoice.exe",
        "/models": "Came with this release",
        **dict.fromkeys(("/", "/findings"), "reg.exe"),
        **dict.fromkeys(("/review", "/processes"), "sc.exe"),
    }
    for path, text in whole.items():
        page.goto(console.url(path))
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        shown = page.locator("main :not(svg *)").get_by_text(text).last
        assert shown.evaluate("one => one.scrollWidth <= one.clientWidth + 1 && one.parentNode.offsetWidth > 150"), path
