"""An answer or an undo acts on what was shown, names it, and loses nothing that was typed."""

import time

from playwright.sync_api import expect

from tests.support.console import Console, click, dump, in_force, press, questions, ready
from tests.support.running import json_lines, wait_for
from tests.support.runs import implant
from tests.support.stories import Story


def test_two_quick_presses_or_a_double_click_give_one_answer(console, page):
    console.feed(questions(5))
    page.goto(console.url("/review"))
    # The page's clock stands still until the second press, so that a busy machine cannot stretch the gap.
    page.add_init_script(
        """const [runningClock, began] = [Date.now, Date.now()];
        if (!sessionStorage.pressed) Date.now = () => began;
        addEventListener("load", () => {
            if (sessionStorage.pressed) return;
            sessionStorage.pressed = 1;
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "b", bubbles: true}));
            document.querySelector("button.benign").click();
            Date.now = runningClock;
        })"""
    )
    press(page, "b", "Labelled benign")
    ready(page)
    assert len(in_force(console)) == 1
    page.locator("button.benign").dblclick()
    expect(page.locator(".item")).to_have_count(3)
    ready(page)
    assert len(in_force(console)) == 2


def test_a_key_works_as_soon_as_its_button_shows_however_late_the_script_comes(console, page):
    console.feed(questions(1))
    page.route("**/console.js", lambda route: (time.sleep(1), route.continue_()))
    page.goto(console.url("/review"), wait_until="commit")
    expect(page.locator("button.benign")).to_be_visible()
    page.keyboard.press("b")
    expect(page.locator(".notice")).to_contain_text("Labelled benign")


def test_skipping_an_item_chosen_in_the_sidebar_goes_on_to_another_and_keeps_its_note(console, page):
    console.feed(questions(3))
    page.goto(console.url("/review"))
    with page.expect_navigation():
        page.locator(".item").nth(1).click()
    chosen = page.locator(".command").inner_text()
    page.get_by_label("Note").fill("ask the owner")
    page.keyboard.press("Escape")
    press(page, "s", "Skipped")
    assert page.locator(".command").inner_text() != chosen
    expect(page.get_by_label("Note")).to_have_value("")
    page.locator(".item").last.click()
    expect(page.locator(".command")).to_have_text(chosen)
    expect(page.get_by_label("Note")).to_have_value("ask the owner")


def test_u_on_a_cases_page_undoes_only_ones_own_answer_on_that_case(console, page):
    console.feed(dump("desk-1", "a"), dump("desk-2", "b"), dump("desk-3", "c"))
    own, colleagues, unanswered = (one["finding_info"]["uid"] for one in console.agent.findings)
    page.goto(console.url(f"/cases/{own}"))
    press(page, "m", own[:8])
    console.agent.command("queue", "label", colleagues, "benign", "--analyst", "bob")
    for other in (colleagues, unanswered):
        page.goto(console.url(f"/cases/{other}"))
        assert page.locator("[data-key=u]").count() == 0
    page.goto(console.url(f"/cases/{own}"))
    press(page, "u", own[:8])
    assert [label.analyst for label in in_force(console)] == ["bob"]


def test_undo_stays_after_the_last_item_and_on_every_list_and_is_this_browsers(console, page):
    console.feed(questions(1), dump("desk-2"))
    page.goto(console.url("/review"))
    press(page, "b", "Labelled benign: sc.exe")
    # From the terminal under the same name, and later.
    console.agent.command("queue", "label", console.agent.findings[0]["finding_info"]["uid"], "malicious")
    with page.expect_response(lambda response: "vedette-refresh" in response.request.headers):
        pass
    expect(page.locator(".last")).to_contain_text("benign, on sc.exe")
    page.goto(console.url("/findings"))
    press(page, "u", "Undone: benign")
    assert [label.verdict for label in in_force(console)] == ["malicious"]


def test_a_note_and_a_name_survive_a_refusal_and_a_colleagues_answer(console, page):
    story = Story()
    service = story.start("C:\\Windows\\System32\\sc.exe", "create Sync binPath= D:\\tools\\sync.exe")
    console.feed(story)
    page.goto(console.url("/review"))
    page.get_by_label("Analyst").fill("Zoë")
    note = "Счёт " * 300 + "конец"
    page.get_by_label("Note").fill(note)
    story.events.clear()
    story.act(service, "network_connect", "192.0.2.9", "443")
    console.feed(story)
    page.get_by_role("button", name="Benign").click()
    expect(page.locator(".notice.bad")).to_contain_text("has done more")
    expect(page.get_by_label("Note")).to_have_value(note)

    console.agent.command("queue", "label", page.url.rpartition("/")[2], "malicious", "--analyst", "bob")
    press(page, "b", "It replaces bob's answer")
    assert [(label.analyst, label.note) for label in in_force(console)] == [("Zoë", note)]
    expect(page.get_by_label("Note")).to_have_value("")
    page.get_by_label("Note").fill("x" * 2001)
    ready(page)
    page.get_by_role("button", name="Malicious").click()
    expect(page.locator(".notice.bad")).to_contain_text("the limit is 2,000")
    expect(page.get_by_label("Note")).to_have_value("x" * 2001)


def test_a_refused_suppression_keeps_its_form_and_a_long_pattern_is_kept_whole(console, page):
    pattern = "*" + "--option " * 100 + "end*"
    page.goto(console.url("/suppressions"))
    page.get_by_label("Command").fill(pattern)
    page.get_by_label("Reason").fill("nightly job")
    page.get_by_label("Expires").fill("2001-01-01")
    click(page, "button", "Suppress")
    expect(page.locator(".notice.bad")).to_contain_text("in the past")
    expect(page.get_by_label("Reason")).to_have_value("nightly job")
    page.get_by_label("Expires").fill("2099-01-01")
    click(page, "button", "Suppress")
    expect(page.locator(".notice")).to_contain_text("Added")
    assert json_lines(console.agent.command("suppress", "list", "--json").stdout)[0]["command"] == pattern


def test_rows_stay_put_under_the_pointer(console, page):
    (console.agent.inbox / "a.json").write_bytes(implant().bytes())
    wait_for(lambda: console.agent.status["reports"] == 1)
    page.goto(console.url("/samples"))
    page.get_by_role("link", name="sample.exe").hover()
    (console.agent.inbox / "b.json").write_bytes(implant(name="later.exe").bytes())
    expect(page.locator("#behind")).to_be_visible()
    assert page.get_by_text("later.exe").count() == 0
    page.mouse.move(0, 0)
    expect(page.get_by_role("link", name="later.exe")).to_be_visible()


def test_an_answer_on_an_incident_leaves_out_what_came_after_the_page(console, page):
    story = dump("desk")
    console.feed(story)
    page.goto(console.url(f"/incidents/{console.agent.findings[0]['metadata']['correlation_uid']}"))
    shown, story.events = story.events, []
    story.start("C:\\Windows\\System32\\vssadmin.exe", "delete shadows /all", shown[0])
    console.feed(story)
    press(page, "b", "1 finding came after the page was drawn")
    assert [one["evidences"][0]["process"]["name"] for one in console.agent.findings] == ["vssadmin.exe"]


def test_many_are_answered_at_once_in_place_and_each_answer_reaches_the_broker(broker, new_agent, page):
    console = Console(new_agent(broker=broker.start().url).start())
    oncall = broker.client("vedette/alerts/#", "vedette/incidents/#")

    def told(topic, status_of):
        return sorted(
            {one.get("id") or one["finding_info"]["uid"]: status_of(one) for one in oncall.on(topic)}.values()
        )

    try:
        console.feed(*(dump(f"desk-{number}", chr(97 + number)) for number in range(20)))
        page.goto(console.url("/findings"))
        page.get_by_role("button", name="Confirm", exact=True).last.click()
        expect(page.locator(".notice")).to_contain_text("Labelled malicious")
        ready(page)
        assert page.evaluate("scrollY") > 300
        for row in (0, 1, 2):
            page.get_by_label("Tick this row").nth(row).check()
        click(page, "button", "Dismiss ticked")
        expect(page.locator(".notice")).to_contain_text("3 findings of 3 incidents")
        expected = ["confirmed", *["dismissed"] * 3, *["new"] * 16]
        wait_for(lambda: told("vedette/alerts", lambda one: one["unmapped"]["status"]) == expected)
        wait_for(lambda: told("vedette/incidents", lambda one: one["status"]) == expected)

        page.goto(console.url("/"))
        page.get_by_label("All on this page").check()
        click(page, "button", "Resolve ticked")
        expect(page.get_by_text("No open incidents")).to_be_visible()
        wait_for(lambda: told("vedette/incidents", lambda one: one["status"]) == ["dismissed"] * 3 + ["resolved"] * 17)
    finally:
        console.close()
