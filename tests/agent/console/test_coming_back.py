"""What was ticked, typed or on the screen stays with its own case: after Back, paging, an undo and a restart."""

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, click, dump, in_force, press, questions
from tests.support.running import wait_for
from tests.support.runs import implant
from tests.support.stories import BEGAN, Story


def row_of(page, text):
    return page.get_by_role("row").filter(has_text=text)


def answers_on_hosts(console):
    return sorted((label.case.snapshot.host, label.note) for label in in_force(console))


@pytest.mark.parametrize("path", ["/findings", "/incidents?order=newest"])
def test_after_back_the_same_rows_are_ticked_and_the_answer_names_them(console, page, path):
    console.feed(*(dump(f"desk-{name}", name, BEGAN + number) for number, name in enumerate("abcd")))
    page.goto(console.url(path))
    for host in ("desk-a", "desk-c"):
        row_of(page, host).get_by_label("Tick this row").check()
    page.get_by_label("Note").fill("a drill")
    with page.expect_navigation():
        row_of(page, "desk-a").locator(".wide a").first.click()
    console.feed(dump("desk-e", "e", BEGAN + 9))
    page.go_back()
    expect(row_of(page, "desk-e")).to_be_visible()
    click(page, "button", "Dismiss ticked")
    assert answers_on_hosts(console) == [("desk-a", "a drill"), ("desk-c", "a drill")]
    for host in ("desk-a", "desk-c"):
        expect(page.locator(".notice")).to_contain_text(f"on {host}")
    click(page, "link", "List all 2")
    assert sorted(page.locator("td.host").all_inner_texts()) == ["desk-a", "desk-c"]


def test_ticks_on_samples_survive_back_and_a_refusal_but_not_their_answer(console, page):
    def add(name, count):
        (console.agent.inbox / f"{name}.json").write_bytes(implant(name=name, began=1.7e9 + count).bytes())
        wait_for(lambda: console.agent.status["reports"] == count)

    add("first.exe", 1)
    add("second.exe", 2)
    page.goto(console.url("/samples"))
    page.get_by_label("All on this page").check()
    click(page, "link", "first.exe")
    add("third.exe", 3)
    page.go_back()
    ticked = page.locator("tr:has(:checked) b")
    expect(ticked).to_have_text(["second.exe", "first.exe"])
    expect(page.get_by_label("All on this page")).not_to_be_checked()
    page.get_by_label("Note").fill("x" * 2001)
    page.get_by_label("Tick this row").first.check()
    click(page, "button", "Label ticked malicious")
    expect(page.locator(".notice.bad")).to_contain_text("the limit is")
    expect(ticked).to_have_count(3)
    page.get_by_label("Note").fill("one family")
    click(page, "button", "Label ticked malicious")
    for name in ("first.exe", "second.exe", "third.exe"):
        expect(page.locator(".notice")).to_contain_text(name)
    page.go_back()
    expect(ticked).to_have_count(0)
    expect(page.get_by_label("Note")).to_have_value("")


def test_after_back_the_filters_and_the_name_are_those_in_force(console, page):
    console.feed(dump("desk"))
    page.goto(console.url("/findings"))
    page.get_by_label("Analyst").fill("ann")
    page.get_by_label("Host").fill("other")
    page.get_by_label("severity").select_option("critical")
    click(page, "button", "Filter")
    page.get_by_label("Analyst").fill("bob")
    page.go_back()
    expect(row_of(page, "desk")).to_be_visible()
    assert [page.get_by_label(name).input_value() for name in ("Host", "severity", "Analyst")] == ["", "", "bob"]


def test_a_note_goes_through_every_page_of_covers_and_onto_that_answer_alone(console, page):
    console.feed(*(Story(f"desk-{number}").dump_hashes() for number in range(27)), dump("other", "b", BEGAN - 9))
    page.goto(console.url("/findings"))
    page.get_by_label("Note").fill("our imaging")
    click(page, "button", "Dismiss")
    click(page, "link", "Next →")
    expect(page.get_by_label("Note")).to_have_value("our imaging")
    page.get_by_label("Note").fill("our imaging job")
    click(page, "link", "← Previous")
    click(page, "button", "Label benign")
    expect(page.get_by_label("Note")).to_have_value("")
    click(page, "button", "Confirm")
    assert [note for _, note in answers_on_hosts(console)] == ["our imaging job", ""]


def test_a_note_that_was_left_on_a_list_is_not_stored_on_a_later_visit(console, page):
    console.feed(dump("desk"))
    page.goto(console.url("/findings"))
    page.get_by_label("Note").fill("never mind")
    page.get_by_label("Tick this row").check()
    click(page, "link", "Health")
    click(page, "link", "Findings")
    expect(page.get_by_label("Tick this row")).not_to_be_checked()
    click(page, "button", "Confirm")
    assert answers_on_hosts(console) == [("desk", "")]


def test_a_note_that_is_refused_on_covers_comes_back_to_its_own_item(console, page):
    console.feed(questions(3))
    page.goto(console.url("/review"))
    with page.expect_navigation():
        page.locator(".item").last.click()
    chosen = page.locator(".command").inner_text()
    click(page, "link", "1 case on 1 host")
    page.get_by_label("Note").fill("x" * 2001)
    click(page, "button", "Label benign")
    expect(page.get_by_label("Note")).to_have_value("x" * 2001)
    assert page.locator(".command").inner_text() == chosen


def test_review_shows_the_same_item_after_back_and_the_undone_one_after_u(console, page):
    console.feed(questions(4), *(Story(host).doubtful("Shared") for host in ("desk-1", "desk-2")))
    page.goto(console.url("/review"))
    shown = page.locator(".details code").last
    first = shown.inner_text()
    click(page, "link", "Health")
    console.agent.command("queue", "review", input="s\nq\n")
    page.go_back()
    expect(shown).to_have_text(first)
    for item in (page.locator(".item").nth(2), page.locator(".item").filter(has_text="covers 2")):
        with page.expect_navigation():
            item.click()
        answered = shown.inner_text()
        press(page, "b", "Labelled benign")
        press(page, "u", "Undone")
        assert shown.inner_text() == answered
        expect(page.locator(".item[aria-current]")).to_have_count(1)
        expect(page.locator(".item")).to_have_count(5)
    press(page, "s", "Skipped")


@pytest.fixture
def restart(console):
    """Starts the console again on its port, and returns the new one."""
    started = []

    def start_again():
        console.close()
        started.append(Console(console.agent, console.address.partition(":")[2]))
        return started[0]

    yield start_again
    for again in started:
        again.close()


def test_an_old_tab_takes_answers_once_the_new_link_has_been_opened(console, page, restart):
    console.feed(dump("desk"))
    page.goto(console.url("/findings"))
    page.get_by_label("Tick this row").check()
    again = restart()
    expect(page.get_by_role("alert")).to_contain_text("link has expired")
    page.context.new_page().goto(again.link)
    page.bring_to_front()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#behind")).to_be_hidden()
    click(page, "button", "Dismiss ticked")
    assert answers_on_hosts(console) == [("desk", "")]


@pytest.mark.parametrize("is_link_opened", [True, False])
def test_an_answer_from_a_tab_that_has_not_noticed_the_restart_is_explained_and_kept(
    console, page, restart, is_link_opened
):
    console.feed(dump("desk"))
    page.add_init_script("fetch = () => new Promise(() => {})")
    page.goto(console.url("/findings"))
    page.get_by_label("Tick this row").check()
    page.get_by_label("Note").fill("a drill")
    again = restart()
    if is_link_opened:
        page.context.new_page().goto(again.link)
    page.get_by_role("button", name="Dismiss ticked").click()
    expect(page.locator(".notice.bad" if is_link_opened else "body")).to_contain_text(
        "Not done: the console was started"
    )
    assert in_force(console) == []
    if not is_link_opened:
        page.context.new_page().goto(again.link)
        page.go_back()
    click(page, "button", "Dismiss ticked")
    assert answers_on_hosts(console) == [("desk", "a drill")]
