"""A rule's counts open what they count, and its matches are answered, suppressed and tuned from its page."""

import pytest
from playwright.sync_api import expect

from tests.support.console import Console, click, in_force
from tests.support.rules import on_word, tool_runs
from tests.support.running import wait_for
from tests.support.stories import Story

ODD_ID = "a&b=#1<i>"


@pytest.fixture
def console(new_agent, tmp_path):
    odd = on_word("faint", "low").replace("id: faint", f"id: '{ODD_ID}'").replace("Title of faint", "<b>Faint</b>")
    (rules := tmp_path / "rules.yml").write_text("---\n".join([on_word("loud"), on_word("doubt", "medium"), odd]))
    console = Console(new_agent(rules=str(rules)).start())
    runs = tool_runs("loud a", "loud faint b", "doubt c", *(f"faint n{number}x" for number in range(53)))
    console.feed(runs, Story("lab").run("reg save HKLM\\SAM C:\\out\\loud.hiv", through_shell=False))
    yield console
    console.close()


def rows_on_all_pages(page):
    count = page.locator("[name=shown]").count()
    if (onward := page.locator("a[href*='page=2']")).count() and "page=2" not in page.url:
        page.goto(onward.first.evaluate("link => link.href"))
        count += page.locator("[name=shown]").count()
    return count


def answer(page, text, button):
    with page.expect_navigation():
        page.get_by_role("row").filter(has_text=text).get_by_role("button", name=button).click()


def test_matches_are_answered_and_each_count_is_the_length_of_its_list(console, page):
    page.goto(console.url("/rules"))
    click(page, "link", "<b>Faint</b>")
    answer(page, "n52x", "Malicious")
    expect(page.get_by_role("row").filter(has_text="n52x")).to_contain_text("malicious")
    click(page, "link", "Alerts that stand without it 1")
    expect(page.locator("table")).to_contain_text("against the high rule “Title of loud”, and not this rule")
    answer(page, "faint b", "Benign")
    expect(page.locator(".teaching dd").first).to_contain_text("Title of loud")
    assert len(in_force(console)) == 1
    with page.expect_navigation():
        page.locator("button[name=verdict][value=benign]").click()
    assert (len(in_force(console)), "only=beside" in page.url) == (2, True)

    page.goto(console.url("/rules"))
    read = "links => links.map(one => [one.href, Number(one.innerText.split(' ').pop())])"
    counts = page.locator("td.figure a").evaluate_all(read)
    assert [count for _, count in counts] == [3, 2, 1, 1, 54, 1, 2, 1]
    for name in ("<b>Faint</b>", "Title of doubt"):
        page.goto(console.url("/rules"))
        click(page, "link", name)
        counts += page.locator(".lists a").evaluate_all(read)
    for address, count in dict(counts).items():
        page.goto(address)
        assert rows_on_all_pages(page) == count, address
    assert console.ask("/rule?id=none")[0] == console.ask("/rule?id=loud&only=few")[0] < 500


def test_a_rule_is_suppressed_and_turned_off_from_its_page(console, page):
    page.goto(console.url("/rule?id=loud"))
    click(page, "link", "suppress what it causes")
    page.get_by_label("Account").fill("ann")
    page.get_by_label("Reason").fill("ours")
    click(page, "button", "Suppress")
    expect(page.locator(".notice")).to_contain_text("it hides 2 now")
    assert len(console.agent.findings) == 1
    click(page, "link", "Title of loud")
    page.get_by_label("Level").select_option("off")
    click(page, "button", "Tune")
    expect(page.locator(".notice")).to_contain_text("turned off")
    wait_for(lambda: console.agent.status["rules"] == 2)
    console.feed(tool_runs("loud d", host="other", user="bo"))
    assert len(console.agent.findings) == 1
    click(page, "button", "Take that back")
    wait_for(lambda: console.agent.status["rules"] == 3)
