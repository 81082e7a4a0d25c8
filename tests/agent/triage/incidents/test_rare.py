"""What only the site's history raises is cheap to answer: a visit is one low incident, and a rollout is one thing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.severity import Severity
from agent.store import findings, labels
from agent.store.filters import Filter
from agent.triage.cases.run_details import without_own_name
from agent.triage.incidents.summary import summaries
from agent.triage.labels import answers
from feature_spec.extractors.history import Seen
from tests.support.history import daily
from tests.support.in_process import run_in_process
from tests.support.jobs import AS_SYSTEM, SYSTEM, attack
from tests.support.judged import QuietSite
from tests.support.pipeline import Bench
from tests.support.stories import BEGAN, Story

HOUR, ANN = 3600, "LAB\\ann"
MORNING = BEGAN // 86400 * 86400 + 7 * HOUR
COMMANDS = (
    "sc create Sync binPath= D:\\tools\\sync.exe",
    "cmdkey /list",
    "netsh advfirewall firewall add rule name=sync dir=in action=allow localport=8080",
    "whoami /all",
)
JOB = (
    COMMANDS[0],
    "schtasks /create /tn Sync /tr D:\\tools\\sync.exe /sc daily",
    "sc create Watch binPath= D:\\tools\\watch.exe DisplayName= {host}",
)


def run(story, command, parent=None, user=ANN):
    program, _, arguments = command.format(host=story.host).partition(" ")
    return story.start(f"{SYSTEM}{program}.exe", arguments, parent, user=user)


def in_new_shell(story, command, user=ANN):
    return run(story, command, story.start(SYSTEM + "cmd.exe", user=user), user)


def step(number, place, seconds=None):
    """One command of the job on one host."""
    story = Story(f"desk-{number}", began=BEGAN + (number + 120 * place if seconds is None else seconds))
    run(story, JOB[place], story.running("C:\\Deploy\\agent.exe", 88), AS_SYSTEM)
    return story


def rollout(hosts, first=0):
    return [step(number, place) for number in range(first, first + hosts) for place in range(len(JOB))]


def shapes(site):
    return sorted((len(one.hosts), len(one.findings)) for one in site.incidents)


def visit(site, story, hours_apart=3):
    for command in COMMANDS:
        known = len(story.events)
        in_new_shell(story.wait(hours_apart * HOUR), command)
        yield from site.feed(story.events[known:]).delivered()


def test_a_visit_of_many_shells_and_tactics_is_one_low_incident_with_one_notice():
    site = QuietSite()
    (notice,) = visit(site, Story(began=MORNING))
    (incident,) = site.incidents
    assert (incident.severity, incident.severity_reason) == ("low", "what is rare at this site")
    assert len(incident.findings) == 4 and len(incident.tactics) >= 3 and notice["title"].startswith("Low")
    assert {one["severity"] for one in site.findings} == {"Low"}


def test_a_visit_may_go_past_midnight_and_ends_with_the_day_or_the_account():
    site, story = QuietSite(), Story(began=MORNING + 8 * HOUR)
    assert len(list(visit(site, story))) == 1
    known = len(story.events)
    in_new_shell(story.wait(60), "sc create Other binPath= D:\\other.exe", "LAB\\bob")
    in_new_shell(story.wait(24 * HOUR), "sc create Third binPath= D:\\third.exe")
    assert shapes(site.feed(story.events[known:])) == [(1, 1), (1, 1), (1, 4)]


def test_what_no_person_did_is_at_most_medium():
    site = QuietSite().feed(step(1, 0))
    assert [one.severity for one in site.incidents] == ["medium"]


def test_what_would_alert_anyway_raises_the_visit_as_ever():
    site, story = QuietSite(), Story(began=MORNING)
    list(visit(site, story))
    known = len(story.events)
    (notice,) = site.feed(attack(story, ANN).events[known:]).delivered()
    (incident,) = site.incidents
    assert (incident.severity, incident.severity_reason) == ("high", "defense impairment")
    assert "powershell.exe" in notice["title"]


def test_a_confirmed_finding_has_the_severity_of_its_act():
    site = QuietSite().feed(Story().doubtful())
    answer = site.answer(site.finding_ids[0], "malicious")
    assert [one.severity for one in site.incidents] == ["high"]
    answers.undo(site.database, answer.id)
    assert [one.severity for one in site.incidents] == ["low"]


@pytest.mark.parametrize("order", ["host by host", "step by step"])
def test_a_rollout_is_one_incident_one_notice_and_one_answer(order):
    site, stories = QuietSite(), rollout(30)
    if order == "step by step":
        stories.sort(key=lambda story: story.clock)
    assert sum(len(site.feed(story).delivered()) for story in stories) == 1
    (incident,) = site.incidents
    assert (incident.hosts_in_words, incident.size_in_words) == (
        "desk-0 and 29 other hosts",
        "3 findings and 87 repeats",
    )
    assert {one["metadata"]["correlation_uid"] for one in site.findings} == {incident.id}
    assert [one.id for one in summaries(site.database, Filter(host="DESK-17"))] == [incident.id]
    answer = site.close(incident.id, "benign")
    assert (len(answer.changed), len(labels.in_force(site.database))) == (90, 3)
    assert (site.feed(*rollout(5, first=30)).incidents, site.delivered()) == ([], [])


def test_a_step_that_would_alert_anyway_raises_its_rollout_once():
    site = QuietSite().feed(*rollout(4))
    site.delivered()
    stories = [Story(f"desk-{number}", began=BEGAN + 400) for number in range(4)]
    for story in stories:
        run(story, COMMANDS[2], story.running("C:\\Deploy\\agent.exe", 88), AS_SYSTEM)
    (notice,) = (notice for story in stories for notice in site.feed(story).delivered())
    assert shapes(site) == [(4, 16)] and notice["title"].startswith("High incident on desk-0 and 3 other hosts")


def test_a_rollout_can_be_confirmed_and_corrected():
    site = QuietSite().feed(*rollout(4))
    (incident,) = site.incidents
    site.answer(incident.findings[-1], "malicious")
    site.answer(incident.id, "malicious")
    assert (shapes(site), site.incidents[0].unanswered) == ([(4, 12)], 0)
    site.delivered()
    assert len(site.feed(*rollout(1, first=9)).delivered()) == 1 and shapes(site) == [(1, 3), (4, 12)]
    site.close(incident.id, "benign")
    assert site.incidents == []


def test_summing_up_a_rollout_takes_linear_work(monkeypatch):
    read, of_incident = [], findings.of_incident
    monkeypatch.setattr(findings, "of_incident", lambda *given: read.extend(rows := of_incident(*given)) or rows)
    site = QuietSite().feed(*(step(number, 0) for number in range(200)))
    assert len(read) < 12 * 200 and len(site.published("vedette/incidents")[-1]["findings"]) >= 160
    assert shapes(site) == [(200, 200)]


def stranger(kind, number, seconds):
    story = Story(f"desk-{number}", began=BEGAN + seconds)
    if kind == "strong":
        return attack(story, AS_SYSTEM)
    run(story, "sc create Evil binPath= D:\\evil.exe", story.running("C:\\Web\\w3wp.exe", 99), AS_SYSTEM)
    return story


@pytest.mark.slow
@settings(max_examples=40)
@given(st.data(), st.sampled_from(["strong", "rare"]), st.integers(0, 2), st.integers(0, 9), st.booleans())
def test_an_attack_beside_a_rollout_stays_apart_whenever_it_comes(data, kind, host, place, in_one_batch):
    stories = data.draw(st.permutations(rollout(3)))
    stories.insert(place, stranger(kind, host, 100.5))
    site = QuietSite().feed(*([[event for story in stories for event in story.events]] if in_one_batch else stories))
    assert shapes(site) == [(1, 1), (3, 9)]
    assert {one["finding_info"]["uid"]: one["metadata"]["correlation_uid"] for one in site.published()} == {
        name: one.id for one in site.incidents for name in one.findings
    }
    assert len(site.delivered()) == 2
    site.close(max(site.incidents, key=lambda one: len(one.hosts)).id, "benign")
    assert shapes(site) == [(1, 1)]


def test_a_finding_that_goes_on_to_a_strong_sign_leaves_its_rollout():
    site, story = QuietSite().feed(*rollout(3)), step(7, 0)
    site.feed(story).delivered()
    story.act(story.events[0], "process_access", SYSTEM + "lsass.exe", "0x1fffff")
    (notice,) = site.feed(story.events[1:]).delivered()
    assert shapes(site) == [(1, 1), (3, 9)] and "on desk-7 - " in notice["title"]


def test_an_attackers_rare_commands_stay_with_his_attack_on_each_host():
    site = QuietSite()
    for host in ("desk-1", "desk-2"):
        story = Story(host)
        in_new_shell(story, "reg save HKLM\\SAM C:\\out\\sam.hiv")
        in_new_shell(story, COMMANDS[0])
        site.feed(story)
    assert shapes(site) == [(1, 2), (1, 2)]


def test_two_visits_that_share_a_command_are_two():
    site = QuietSite()
    for host, began in (("desk-1", MORNING), ("desk-2", MORNING + 2 * HOUR)):
        list(visit(site, Story(host, began=began), hours_apart=0.01))
    assert shapes(site) == [(1, 4), (1, 4)]


@pytest.mark.parametrize(
    ("parent", "command", "expected"),
    [
        ("C:\\Program Files\\Deploy\\agent.exe", "wevtutil cl Security", [(3, 3)]),
        ("C:\\Program Files\\Deploy\\agent.exe", "reg save HKLM\\SAM C:\\out\\sam.hiv", [(1, 1)] * 3),
        ("C:\\Temp\\job.exe", "wevtutil cl Security", [(1, 1)] * 3),
    ],
)
def test_a_strong_sign_is_a_rollout_only_from_installed_software_and_if_not_critical(parent, command, expected):
    stories = [Story(f"desk-{number}") for number in range(3)]
    for story in stories:
        run(story, command, story.running(parent, 88), AS_SYSTEM)
    site = QuietSite().feed(*stories)
    assert shapes(site) == expected and {one.severity for one in site.incidents} <= {"high", "critical"}


def test_without_history_hosts_stay_apart():
    site = QuietSite(seen=Seen())
    assert shapes(site.feed(step(1, 0), step(2, 0))) == [(1, 1), (1, 1)]


def test_a_command_that_only_one_host_ran_stands_out_before_a_dismissal(tmp_path):
    site, odd = QuietSite(tmp_path).feed(*rollout(3)), Story("desk-1", began=BEGAN + 300)
    run(odd, "sc create Odd binPath= D:\\odd.exe", odd.running("C:\\Deploy\\agent.exe", 88), AS_SYSTEM)
    (incident,) = site.feed(odd).incidents
    for command in (["show", incident.id], ["close", incident.id, "benign"]):
        output = run_in_process("vedette", ["incidents", *command, "--state", str(tmp_path)]).stdout
        assert "only on desk-1" in output and "on desk-0 and 2 other hosts" in output
    markdown = run_in_process("vedette", ["incidents", "show", incident.id, "--markdown", "--state", str(tmp_path)])
    assert "`only on desk-1`" in markdown.stdout


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("x /out:C:\\logs\\DESK-12_a.txt", "x /out:C:\\logs\\<host>_a.txt"),
        ("x \\\\srv\\share\\desk-12.log", "x \\\\srv\\share\\<host>.log"),
        ("x -ComputerName desk-12.lab.example /node:desk-12", "x -ComputerName <host> /node:<host>"),
        ("x sync-desk-12 desk-123 mydesk-12", "x sync-<host> desk-123 mydesk-12"),
        *(
            (same, same)
            for same in (
                *("x https://desk-12.example/a", "x s3://desk-12/a", "x \\\\srv\\desk-12\\a", "x desk-12.com"),
                *("x --bucket desk-12", "x --bucket=desk-12", "x C:\\a\\desk-12.exe", "x me@desk-12:/a"),
            )
        ),
    ],
)
def test_a_hosts_own_name_is_no_difference_unless_it_picks_a_place_or_program(command, expected):
    assert without_own_name(command, "Desk-12.lab.example") == expected


def test_a_host_that_is_named_like_a_word_changes_no_command():
    assert without_own_name("reg save hklm\\sam out", "sam") == "reg save hklm\\sam out"


def quiet_month():
    bench = Bench(notify={"chat": Severity.LOW})
    return bench.feed(daily(range(-34, 0), "edit"))


def test_the_shipped_model_makes_a_first_visit_one_low_incident():
    bench = quiet_month()
    (notice,) = visit(bench, Story(began=MORNING))
    (incident,) = bench.incidents
    assert incident.severity == "low" and len(incident.findings) > 1
    assert notice["lines"][1].startswith("History: no host here has done this in 34 days")


def test_the_shipped_model_makes_a_rollout_one_thing_to_answer():
    bench = quiet_month().feed(*rollout(10), stranger("strong", 3, 100.5))
    assert (shapes(bench), len(bench.delivered())) == ([(1, 1), (10, 30)], 2)
    bench.close(bench.incidents[-1].id, "benign")
    assert (shapes(bench.feed(*rollout(3, first=10))), bench.questions) == ([(1, 1)], [])
