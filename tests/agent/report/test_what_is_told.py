"""Every form of an incident tells the same answers, counts the same attacks, and names what could not be read."""

import html
import re
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from agent.presentation import timestamp
from agent.report import story as story_module
from agent.report.overview import Overview, unread_in
from agent.state import open_state
from agent.store import labels, rejections
from agent.store.filters import Filter
from agent.triage.incidents import folding
from agent.triage.incidents.summary import incident_named, summaries
from agent.triage.labels import answers
from agent.triage.labels.briefing import brief
from agent.triage.labels.targets import find_target, of_incident
from tests.support.console import Console
from tests.support.pipeline import Bench
from tests.support.running import command
from tests.support.stories import Story


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


def incidents_by_host(database):
    return {one.host: one for one in summaries(database, Filter(statuses=()))}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """alpha is confirmed and then resolved, beta has a repeat of it, and gamma is a false alarm."""
    folder = tmp_path_factory.mktemp("site")
    logs, state = folder / "logs", folder / "state"
    logs.mkdir()
    stories = Story("alpha").dump_hashes(), Story("beta").dump_hashes(), Story("gamma").encrypt()
    (logs / "a.jsonl").write_bytes(b"".join(story.lines() for story in stories))
    (logs / "broken.json").write_text("{]")
    with zipfile.ZipFile(logs / "pack.zip", "w") as archive:
        archive.writestr("inner.json", "{]")
    command("replay", logs, "--state", state, expect=1)
    database = open_state(state)
    ids = {host: one.id for host, one in incidents_by_host(database).items()}
    alpha, gamma = of_incident(database, ids["alpha"]), of_incident(database, ids["gamma"])
    answers.undo(database, answers.give(database, alpha, "benign", "dora", "a slip").id)
    answers.give(database, alpha, "malicious", "ann", "owner phoned", when=1_750_000_000)
    answers.close(database, [alpha], "malicious", "bob", "rebuilt")
    answers.close(database, [gamma], "benign", "carl", "our archiver")
    console = Console(SimpleNamespace(state=state))
    yield SimpleNamespace(state=state, ids=ids, console=console, database=database, folder=folder)
    console.close()


@pytest.fixture(params=["console", "page", "markdown", "terminal"])
def tell(request, site):
    def told(host):
        path = f"/incidents/{site.ids[host]}"
        if request.param == "terminal":
            return " ".join(command("incidents", "show", site.ids[host], "--state", site.state).stdout.split())
        if request.param == "markdown":
            return " ".join(site.console.ask(f"{path}/report?format=md")[1].split())
        return words_of(site.console.ask(path if request.param == "console" else f"{path}/report")[1])

    return told


def test_resolving_keeps_earlier_answers_and_undoing_does_not(tell):
    told = tell("alpha")
    assert re.search(r"bob.*rebuilt.*ann.*replaced.*owner phoned", told)
    assert timestamp(1_750_000_000) in told
    assert "a slip" not in told and "elsewhere" not in told
    assert "2 inputs could not be read in full" in told


def test_an_answer_from_another_host_says_so_before_its_note(tell):
    assert re.search(r"bob.{,40} on `?a repeat elsewhere, .{,150} on alpha .{,60}rebuilt", tell("beta"))


def test_a_dismissed_incident_is_not_called_critical(tell):
    told = tell("gamma")
    assert "our archiver" in told and "none now; it was raised as critical" in told
    assert "critical" not in told.partition("none now")[0].lower()


def test_a_finding_keeps_every_answer_with_what_it_was_on(site):
    (case,) = of_incident(site.database, site.ids["alpha"]).cases
    given = [(one.label.analyst, one.standing, one.note) for one in brief(site.database, case).answers]
    assert sorted(given) == [
        ("ann", "replaced", "owner phoned"),
        ("bob", "in force", "rebuilt"),
        ("dora", "undone", "a slip"),
    ]
    shown = command("queue", "show", case.id, "--state", site.state).stdout
    assert re.search(rf'{timestamp(1_750_000_000)} malicious by ann \(replaced\), on .*alpha.*"owner phoned"', shown)
    assert re.search(
        r"ann answered .* on alpha .*replaced owner phoned", words_of(site.console.ask(f"/cases/{case.id}")[1])
    )


@pytest.mark.parametrize("name", ["all.html", "all.md"])
def test_a_report_of_a_state_has_resolved_attacks_and_unread_files(site, name):
    def report(*options):
        listed = command("incidents", "--report", site.folder / name, *options, "--state", site.state).stdout
        assert ("alpha" in listed) == ("--all" in options)
        return words_of((site.folder / name).read_text())

    told = report()
    assert "2 incidents on 2 hosts: 2 critical. 1 has been resolved." in told and "gamma" not in told
    assert "logs/broken.json" in told and "pack.zip/inner.json" in told
    told = report("--all")
    assert "2 critical. 1 has been resolved. 1 other incident was dismissed as harmless." in told
    assert told.index("gamma") > max(told.index("alpha"), told.index("beta"))
    assert "Files, backups or services were attacked" not in told


def test_a_replay_names_only_its_own_unread_files_however_many(site, tmp_path):
    shutil.copytree(site.state, tmp_path / "state")
    (tmp_path / "logs").mkdir()
    names = [f"bad{number}.json" for number in range(13)]
    for name in names:
        (tmp_path / "logs" / name).write_text("{]")
    for report in (tmp_path / "case.html", tmp_path / "case.md"):
        command("replay", tmp_path / "logs", "--state", tmp_path / "state", "--report", report, expect=1)
        assert sorted(re.findall(r"\w+\.json\b", report.read_text())) == sorted(names)


def test_a_replay_names_each_unread_member_and_a_file_that_it_could_not_judge(site, tmp_path):
    (tmp_path / "other.jsonl").write_text('{"EventID": 1000, "Channel": "Application", "Hostname": "desk"}\n')
    command("replay", site.folder / "logs", tmp_path / "other.jsonl", "--report", tmp_path / "case.md", expect=1)
    told = (tmp_path / "case.md").read_text()
    assert "pack.zip/inner.json" in told and "other.jsonl`: `no record is of a kind" in told


def test_the_demo_tells_of_its_attack_once_that_is_resolved(tmp_path):
    command("demo", "--state", "kept", cwd=tmp_path)
    database = open_state(tmp_path / "kept")
    (incident,) = incidents_by_host(database).values()
    answers.close(database, [of_incident(database, incident.id)], "malicious", "bob", "rebuilt")
    command("demo", "--state", "kept", cwd=tmp_path)
    assert f'id="{incident.id}"' in (tmp_path / "vedette-demo.html").read_text()


def test_answers_on_findings_that_the_story_leaves_out_and_notes_added_later_are_told(monkeypatch):
    monkeypatch.setattr(folding, "MOST_FOLDS_SHOWN", 1)
    bench = Bench().feed(Story().dump_hashes().run("wevtutil cl Security").run("vssadmin delete shadows /all /quiet"))
    (incident,) = bench.incidents
    whole = bench.answer(incident.id, "malicious", "ann", "seen")
    bench.answer(incident.findings[1], "malicious", "ann", "logs are gone")
    bench.answer(incident.findings[2], "benign", "bob", "our backup")
    story = story_module.story_of(bench.database, incident_named(bench.database, incident.id))
    assert [(one.note, one.standing) for one in story.answers] == [
        ("our backup", "in force"),
        ("seen; logs are gone", "in force"),
    ]
    assert len(story.steps) == 1 and len(labels.of_answer(bench.database, whole.id)) == 3


def test_the_headline_of_one_closed_incident():
    bench = Bench().feed(Story().dump_hashes())
    target = find_target(bench.database, bench.incidents[0].id)
    for verdict, headline in (
        ("malicious", "Vedette found 1 incident on 1 host: 1 critical. It has been resolved."),
        ("benign", "1 incident was dismissed as harmless."),
    ):
        answers.close(bench.database, [target], verdict, "ann")
        assert Overview(list(incidents_by_host(bench.database).values())).headline == headline


def test_a_noisy_member_does_not_push_out_the_others_and_a_list_that_may_be_cut_says_so():
    database = Bench().database
    rejections.add(database, "a.zip", "a.zip/first", ["broken"])
    rejections.add(database, "a.zip", "a.zip/noisy", ["broken"] * 2 * rejections.MAX_PER_INPUT)
    assert unread_in(database).in_words.startswith("2 inputs")
    for number in range(rejections.MAX_PER_INPUT):
        rejections.add(database, "a.zip", f"a.zip/{number}", ["broken"])
    assert unread_in(database).in_words.startswith("At least 20 inputs")
    database = Bench().database
    for number in range(rejections.MAX_REJECTIONS + 1):
        rejections.add(database, f"{number}.log", f"{number}.log", ["broken"])
    assert unread_in(database).in_words.startswith("At least 900 inputs")
