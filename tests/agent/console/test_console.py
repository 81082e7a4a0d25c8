import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from playwright.sync_api import expect

from agent.console.server import ACTIONS, PAGES
from tests.support.console import click, press
from tests.support.other_shapes import anyrun_report
from tests.support.running import train, wait_for
from tests.support.runs import Run, harmless, implant, with_hash
from tests.support.stories import Story

HOSTILE = "<img src=x onerror=document.title='owned'>\x1b[2J\u202egpj.exe"


def feed(console, name, data, events):
    (console.agent.inbox / name).write_bytes(data)
    console.agent.wait_for_events(events)


def test_nothing_is_shown_or_changed_without_the_token_the_host_the_origin_and_the_csrf_value(console):
    feed(console, "a.jsonl", Story().doubtful().lines(), 1)
    for path in (*PAGES, *ACTIONS, "/static/console.js", "/absent", "/?token=wrong", "/?token=%ff"):
        assert console.ask(path, signed=False)[:2] == (401, "Open the link that `vedette console` printed.")
    form = console.answer_form() | {"verdict": "benign"}
    assert console.ask("/review", Host="rebound.example")[0] == 403
    assert console.ask("/label", form, Origin="http://127.0.0.1:1")[0] == 403
    for change, refusal in (({"csrf": "guess"}, 403), ({"note": "x" * 70_000}, 413)):
        status, _, headers = console.ask("/label", form | change)
        assert (status, headers["Refresh"]) == (refusal, f"0; url={form['again']}")
    assert console.ask("/label", form, signed=False)[0] == 401
    assert console.agent.status["labels"] == 0
    status, _, headers = console.ask("/label", form | {"back": "//elsewhere.example"})
    assert (status, headers["Location"], console.agent.status["labels"]) == (303, "/incidents", 1)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]


def test_analysts_who_answer_one_item_at_once_lose_no_answer(console):
    feed(console, "a.jsonl", Story().doubtful().lines(), 1)
    form = console.answer_form()
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda n: console.ask(
                    "/label", form | {"verdict": ["benign", "malicious"][n % 2], "note": f"note-{n}"}
                ),
                range(8),
            )
        )
    page = console.ask(form["again"])[1]
    assert all(f"note-{number}" in page for number in range(8))


def test_odd_queries_and_unknown_ids_get_a_page(console):
    odd = urlencode(
        {"search": "%' OR 1 --\0", "host": '"', "page": "-1", "since": "9" * 30, "status": "x", "detector": "x"}
    )
    named = ("/covers", "/sample", "/export", "/models/rollback", "/rule")
    assert {console.ask(f"{path}?{odd}")[0] for path in PAGES if "{" not in path and path not in named} == {200}
    assert {
        console.ask(path)[0]
        for path in (
            "/cases/absent",
            "/answers/absent",
            "/processes/absent",
            "/incidents/absent",
            *(f"{one}?{odd}" for one in named),
        )
    } == {404}


def test_the_whole_story_in_a_browser(console, page):
    page.goto(console.link)
    expect(page.get_by_text("No open incidents")).to_be_visible()
    assert "token" not in page.url
    story = Story().encrypt().doubtful("A").doubtful("B").doubtful("C").run("tool --quiet")
    feed(console, "attack.jsonl", story.lines(), len(story.events))
    page.get_by_role("link", name="job.exe behaved like ransomware").click()
    expect(page.locator(".steps")).to_contain_text("turned")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#incident .tag.confirmed")).to_be_visible()
    wait_for(lambda: console.agent.journal and console.agent.journal[-1]["unmapped"]["status"] == "confirmed")

    page.get_by_role("link", name="Review").click()
    expect(page.locator(".item")).to_have_count(3)
    first = page.locator(".command").inner_text()
    press(page, "s", "Skipped")
    assert page.locator(".command").inner_text() != first
    press(page, "m", "Labelled malicious")
    press(page, "u", "Undone: malicious")
    page.keyboard.press("n")
    page.keyboard.type("our backup, mostly")
    page.keyboard.press("Enter")
    press(page, "b", "Labelled benign")
    expect(page.get_by_text("our backup, mostly")).to_be_visible()
    for _ in range(2):
        press(page, "b", "Labelled benign")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    page.get_by_role("link", name="Models").click()
    version = json.loads(train("finetune", "--state", console.agent.state, "--detector", "intrusion", "--json").stdout)[
        "version"
    ]
    expect(page.get_by_role("row").filter(has_text=version).locator(".tag.running")).to_be_visible()
    wait_for(lambda: console.agent.status["models"]["intrusion"] == version)
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("Roll back the intrusion model?")).to_be_visible()
    assert console.agent.status["models"]["intrusion"] == version
    click(page, "button", "Yes, roll back")
    expect(page.locator(".notice")).to_contain_text(f"{version} is rolled back")
    wait_for(lambda: console.agent.status["models"]["intrusion"] != version)
    click(page, "button", "Run it again")
    wait_for(lambda: console.agent.status["models"]["intrusion"] == version)
    expect(page.locator(".notice")).to_contain_text("runs again")

    page.get_by_role("link", name="Processes").click()
    page.get_by_label("Search").fill("--quiet")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    with page.expect_navigation():
        page.get_by_role("link", name="intrusion").click()
    press(page, "m", "Labelled malicious")
    assert len(console.agent.findings) == 2


def test_an_answer_in_a_list_first_shows_the_other_cases_that_it_covers(console, page):
    stories = [Story(host).dump_hashes() for host in ("desk-1", "desk-2", "desk-3")]
    feed(console, "a.jsonl", b"".join(story.lines() for story in stories), 6)
    page.goto(console.link.replace("/?", "/findings?"))
    click(page, "button", "Dismiss")
    expect(page.get_by_text("covers 3 cases on 3 hosts")).to_be_visible()
    expect(page.locator("td.host")).to_have_count(3)
    assert console.agent.status["labels"] == 0
    click(page, "button", "Label benign")
    expect(page.locator(".notice")).to_contain_text("settled 3")
    assert "/findings" in page.url

    repeat, *_ = wait_for(
        lambda: [one for one in console.agent.journal if "on its repeat" in one.get("status_detail", "")]
    )
    page.goto(f"http://{console.address}/cases/{repeat['finding_info']['uid']}")
    expect(page.locator(".covered")).to_contain_text("labelled its repeat")
    click(page, "button", "Take that answer back")
    page.get_by_role("link", name="3 cases on 3 hosts").first.click()
    expect(page.locator("td.host")).to_have_count(3)
    assert len(console.agent.findings) == 3


def test_hostile_text_stays_text_on_every_page(console, page):
    story = Story(HOSTILE).doubtful("<b>").encrypt(image=f"C:\\{HOSTILE}")
    report = anyrun_report(story.events[1:], "task-1", HOSTILE)
    report["analysis"]["permanentUrl"] = "javascript:document.title='owned'"
    feed(console, "a.jsonl", story.lines() + json.dumps(report).encode() + b"\n", len(story.events) + 41)
    page.goto(console.link.replace("/?", "/suppressions?"))
    page.get_by_label("Image").fill("<img*")
    page.get_by_label("Reason").fill(HOSTILE)
    click(page, "button", "Suppress")
    expect(page.locator(".warning")).to_contain_text("<img src=x")
    click(page, "button", "Suppress anyway")
    expect(page.get_by_text("Hides 3 cases")).to_be_visible()
    incident = wait_for(lambda: console.agent.journal)[0]["metadata"]["correlation_uid"]
    for path in (
        f"incidents/{incident}",
        "suppressions",
        "review",
        "findings?status=all",
        "incidents?status=all",
        "processes",
        "sample?task=task-1",
        "samples",
    ):
        page.goto(f"http://{console.address}/{path}")
        assert "\\u001b[2J\\u202egpj.exe" in page.locator("main").inner_text()
        assert page.locator("main img, [href^=javascript]").count() == 0
    click(page, "button", "Malicious")
    expect(page.locator(".tag.malicious")).to_be_visible()


def test_a_sample_leads_to_those_that_share_its_mutex_or_its_family(console, page):
    runs = (implant(detections=[{"family": HOSTILE}]), with_hash(implant(name="twin.exe"), 1), harmless(2))
    (console.agent.inbox / "a.jsonl").write_bytes(b"".join(run.bytes() + b"\n" for run in runs))
    wait_for(lambda: console.agent.status["reports"] == 3)
    page.goto(console.link.replace("/?", "/samples?"))
    page.get_by_role("link", name="twin.exe").click()
    expect(page.locator("section", has_text="behaved most like it")).to_contain_text(
        re.compile(r"sample\.exe.*%", re.S)
    )
    page.get_by_role("link", name="<img src=x").first.click()
    expect(page.locator("td.wide")).to_have_count(1)
    page.go_back()
    page.get_by_role("link", name="Global\\vq7-once").click()
    expect(page.locator("td.wide")).to_have_count(2)
    assert "is not a time" in console.ask("/samples?since=soon")[1]


def test_a_sample_is_found_read_exported_labelled_and_unlabelled(console, page):
    (console.agent.inbox / "a.json").write_bytes(implant(malscore=5).bytes())
    (console.agent.inbox / "b.json").write_bytes(Run(name="broken.exe").bytes())
    wait_for(lambda: console.agent.status["reports"] == 2)
    page.goto(console.link.replace("/?", "/samples?"))
    page.get_by_label("verdict").select_option("alert")
    click(page, "button", "Filter")
    expect(page.get_by_text("broken.exe")).to_have_count(0)
    page.get_by_role("link", name="sample.exe").click()
    for text in (
        "hollowed svchost.exe",
        "suspicious (score 5)",
        "T1055.012",
        "Global\\vq7-once",
        "1 process of the guest's",
    ):
        expect(page.locator("main")).to_contain_text(text)
    with page.expect_download() as download:
        page.get_by_role("link", name="STIX 2.1").click()
    assert json.loads(download.value.path().read_text())["type"] == "bundle"
    assert "gate.vq7.example" in console.ask(page.get_by_role("link", name="CSV").get_attribute("href"))[1]
    press(page, "b", "Labelled benign")
    expect(page.locator(".reasons")).to_contain_text("changed from alert by")
    page.goto(f"http://{console.address}/samples?label=benign")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("No sandbox reports match")).to_be_visible()
