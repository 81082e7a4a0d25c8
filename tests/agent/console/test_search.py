"""A word that a row or its page tells of a thing finds that row, on every page with a search box."""

import html
import random
import re
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from msgspec.structs import replace

from agent.store import cases, findings
from agent.store.filters import Filter
from agent.triage.incidents.joining import Joiner
from feature_spec.process import Logon
from tests.support.console import Console
from tests.support.pipeline import Bench, processes_with
from tests.support.running import command, json_lines
from tests.support.runs import implant
from tests.support.stories import Story

# Each made-up name begins with this, which tells it from the page's own wording.
MARK = "zq"


def attack(name):
    story = Story(f"{name()}.{name()}.example")
    top = story.start(f"C:\\{name()}\\{name()}.exe", f"--{name()}")
    shell = story.start("C:\\Windows\\System32\\cmd.exe", f"/k {name()}", story.start(f"C:\\{name()}.exe", "", top))
    for program, arguments in (("reg", "save HKLM\\SAM"), ("vssadmin", "delete shadows /all")):
        image, user = f"C:\\Windows\\System32\\{program}.exe", f"{name()}\\{name()}"
        actor = story.start(image, f"{arguments} {name()}\t{name()}", shell, user=user)
        story.act(actor, "dns_query", f"{name()}.example")
        story.act(actor, "registry_set", f"HKCU\\Software\\{name()}", name())
    return story


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("search"), random.Random(31)

    def name():
        return MARK + "".join(draw.choices("abcdefghiklmnoprstuvwéж", k=6))

    run = implant(name=f"{name()}.exe")
    run.processes[0].write(f"C:\\{name()}\\{name()}.dll", "MZ")
    (folder / f"{name()}.json").write_bytes(run.bytes())
    (folder / f"{name()}.jsonl").write_bytes(attack(name).lines() + attack(name).lines())
    nameless = Story("").run(f"reg save HKLM\\SYSTEM {name()}")
    (folder / f"{name()}.jsonl").write_bytes(nameless.lines())
    rule = f"title: {name()} {name()}\nid: {name()}\nauthor: {name()}\nlevel: high\n"
    rule += "logsource: {category: process_creation, product: windows}\n"
    (folder / "rule.yml").write_text(rule + "detection: {one: {CommandLine|contains: shadows}, condition: one}")
    state = folder / "state"
    command("replay", *folder.glob("*.json*"), "--state", state, "--rules", folder / "rule.yml")
    (first, *_) = json_lines(command("alerts", "--json", "--search", "vssadmin", "--state", state).stdout)
    answer = ("malicious", "--analyst", name(), "--note", name(), "--state", state)
    command("queue", "label", first["finding_info"]["uid"], *answer)
    console = Console(SimpleNamespace(state=state))
    yield SimpleNamespace(state=state, console=console)
    console.close()


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", " ", markup))


def rows_of(site, path, search=""):
    page = site.console.ask(f"{path}?{urlencode({'search': search})}")[1]
    return [row for row in re.findall(r"<tr>.*?</tr>", page, re.DOTALL) if "<td" in row]


# What a page tells of other things than its own.
OF_OTHERS = r"Also in this tree:.*?</p>|<h2>Nearest labelled cases.*|<dt>(Other hosts|Also seen with)</dt>.*?</dd>"


@pytest.mark.parametrize(
    ("path", "own_page"),
    [
        ("/incidents", "/incidents/"),
        ("/findings", "/cases/"),
        ("/processes", None),
        ("/samples", "/sample?"),
        ("/rules", None),
        ("/history", None),
    ],
)
def test_words_of_a_row_or_its_page_find_the_row(site, path, own_page):
    draw, tried = random.Random(path), 0
    for row in rows_of(site, path):
        shown = text_of(row)
        if own_page:
            link = html.unescape(re.search(rf'href="({re.escape(own_page)}[^"]+)', row)[1])
            page = site.console.ask(link)[1].partition("<main")[2]
            shown += text_of(re.sub(OF_OTHERS, "", page, flags=re.DOTALL))
        words = sorted({word for word in shown.split() if MARK in word.lower()})
        if path not in ("/rules", "/history"):
            words += re.findall(r"\d{4}-\d\d-\d\d|\d\d:\d\d\S*|\b[0-9a-f]{8}\b", text_of(row))
        if own_page:
            words += re.findall(r'class="tag (\w+)', row) + text_of(re.search(r'"wide">(.*?)</a>', row)[1]).split()
        draw.shuffle(words)
        # All the words of a search must be found, so one search tries several.
        for start in range(0, len(words), 8):
            search = " ".join(words[start : start + 8])
            found = [text_of(one) for one in rows_of(site, path, search.upper().replace("\\U00", "\\u00"))]
            assert text_of(row) in found, search
            tried += 1
    assert tried and not any(MARK in row for row in rows_of(site, path, f"{MARK}absent"))


def test_an_incident_is_found_by_its_id_with_words_of_two_findings(site):
    def found(kind, *options):
        return json_lines(command(kind, "--json", "--state", site.state, *options).stdout)

    first, _ = found("incidents", "--search", "vssadmin HKLM\\SAM")
    assert found("incidents", "--search", f"{first['id'][:8]} {first['title']} HKLM\\SAM") == [first]
    assert found("incidents", "--host", first["host"][3:12]) == [first]
    assert len(found("alerts", "--search", first["id"][:8])) == len(first["findings"])
    assert not found("alerts", "--search", "vssadmin HKLM\\SAM")


def test_a_whole_name_finds_no_other_host():
    bench = Bench().feed(Story("desk-7").dump_hashes(), Story("desk-70").dump_hashes())
    assert [len(findings.matching(bench.database, Filter(host=name))) for name in ("desk-7", "sk-7")] == [1, 2]


def test_a_process_is_found_by_its_page_after_those_whose_row_shows_the_word(tmp_path):
    story = Story()
    parent = story.start("C:\\Tools\\needle.exe")
    story.act(story.start("C:\\Tools\\child.exe", "", parent), "file_create", "C:\\out\\plans.docx")
    database = Bench(tmp_path).feed(story).database
    assert [one.who.image[9:] for one in processes_with(database, "needle")] == ["needle.exe", "child.exe"]
    assert [one.who.image[9:] for one in processes_with(database, "PLANS 2024-06-10")] == ["child.exe"]


def test_a_finding_is_found_by_its_logon():
    bench = Bench().feed(Story().dump_hashes())
    record, case = cases.with_body(bench.database, bench.finding_ids[0])
    logon = Logon(0, "CORP\\eve", "by remote desktop", "203.0.113.77", "KALI")
    with bench.database.transaction():
        joiner = Joiner(bench.database)
        joiner.take(replace(case, snapshot=replace(case.snapshot, logon=logon)), record)
        joiner.save_texts()
    assert findings.matching(bench.database, Filter(search="corp\\eve 203.0.113.77 kali"))
