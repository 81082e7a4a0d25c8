"""What a match counts for: out of the box, after answers, in a running daemon and across a fleet."""

import signal

import pytest

from agent.fleet import rule_releases as fleet_rules
from agent.fleet.signing import generate_key, load_signing_key
from agent.rules.documents import parse_file
from agent.state import open_state
from agent.store import outbox, rule_records
from agent.triage.labels.rule_standing import add_lessons, standings
from feature_spec.errors import InputError
from tests.support.console import Console
from tests.support.pipeline import Bench
from tests.support.rules import rules_of, sigma
from tests.support.running import json_lines, wait_for
from tests.support.site import Site
from tests.support.stories import Story

TOOL, POWERSHELL = "C:\\Tools\\tool.exe", "C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe"


def rule(word="marker", level="high", **rest):
    return sigma({"CommandLine|contains": word}, word, level, **rest)


def run_by(actor, arguments="marker", host="desk"):
    story = Story(host)
    if actor == "script":
        story.start("C:\\Windows\\System32\\cmd.exe", f"/c tool {arguments}", story.start(POWERSHELL, "-File a.ps1"))
    else:
        story.start(
            TOOL, arguments, story.start("C:\\Program Files\\Acme\\agent.exe") if actor == "installed" else None
        )
    return story


def outcome(rules, story):
    bench = Bench(rules=rules).feed(story)
    return "alert" if bench.findings else "question" if bench.questions else "quiet"


@pytest.mark.parametrize(
    ("level", "outcomes"),
    [
        ("critical", ["alert", "alert", "alert"]),
        ("high", ["alert", "alert", "question"]),
        ("medium", ["alert", "question", "quiet"]),
        ("low", ["quiet", "quiet", "quiet"]),
    ],
)
def test_a_level_counts_by_who_acts(level, outcomes):
    rules = rules_of(rule(level=level))
    assert [outcome(rules, run_by(actor)) for actor in ("script", "person", "installed")] == outcomes


def test_medium_rules_on_one_act_are_one_act_and_a_chain_of_them_alerts():
    tactics = {"one": "persistence", "two": "discovery", "three": "impact"}
    rules = rules_of(*(rule(word, "medium", tags=[f"attack.{tactic}"]) for word, tactic in tactics.items()))
    assert outcome(rules, run_by("person", "one two three")) == "question"
    story = Story()
    dropper = story.start("C:\\Temp\\a.exe")
    for word in tactics:
        assert outcome(rules, story) != "alert"
        story.start(TOOL, word, dropper)
    assert outcome(rules, story) == "alert"


def test_a_high_rules_match_makes_no_alert_of_the_dual_use_acts_that_follow_it():
    rules = rules_of(rule(tags=["attack.execution"]))
    story = Story()
    terminal = story.start("C:\\Windows\\System32\\cmd.exe")
    story.start(TOOL, "marker", terminal)
    story.start("C:\\Windows\\System32\\net.exe", "user", terminal)
    bench = Bench(rules=rules).feed(story)
    assert (len(bench.findings), [case.why for case in bench.questions]) == (1, ["lone_act"])


def test_a_finding_credits_its_rules_and_a_marked_one_always_alerts():
    rules = rules_of(rule(level="informational", always_alert=True, tags=["attack.t1059.003"]), rule("mark", "low"))
    (finding,) = Bench(rules=rules).feed(run_by("installed")).findings
    assert finding["unmapped"]["rules"] == [
        {"id": name, "title": f"Title of {name}", "level": level, "author": "Ann Author"}
        for name, level in (("mark", "low"), ("marker", "informational"))
    ]
    assert "Title of marker" in finding["message"]
    assert "Ann Author" in finding["message"]
    assert [one["uid"] for one in finding["finding_info"]["related_analytics"]] == ["mark", "marker"]


def varied(word, first=0, count=6):
    programs = ("alpha", "bravo", "carol", "delta", "echo", "fox", "golf", "hotel", "india")
    return [f"{program} {word} {program}s" for program in programs[first : first + count]]


@pytest.mark.slow
def test_answers_quieten_one_rule_and_raise_another(tmp_path):
    in_force = rules_of(rule("noisy"), rule("other"), rule("sharp", "low"), rule("dull", "low"))
    site = Site(tmp_path, rules=in_force)
    rule_records.follow(site.database, in_force)
    later = [*varied("noisy", 6), *varied("other", 6), *varied("sharp", 6), *varied("dull", 6)]
    assert site.alerts(*later) == [True] * 6 + [False] * 6
    site.label("benign", *varied("noisy"))
    site.label("malicious", *varied("sharp"))
    assert site.learn().decision == "promoted"
    assert site.alerts(*later) == [False] * 3 + [True] * 6 + [False] * 3
    # To name the excused rule's word hides nothing else.
    assert site.alerts("golf other noisy", "reg save HKLM\\SAM noisy") == [True, True]

    shown = standings(site.database)
    add_lessons(site.database, shown)
    assert {one.rule.id: (one.rule.matches, one.precision, one.lesson and one.lesson.direction) for one in shown} == {
        "noisy": (6, 0, "quieter"),
        "sharp": (6, 1, "louder"),
        "other": (0, None, None),
        "dull": (0, None, None),
    }


def test_a_reload_takes_up_a_change_and_the_console_shows_it(new_agent, tmp_path):
    (folder := tmp_path / "rules").mkdir()
    (folder / "a.yml").write_text(rule("first").replace("Title of first", "<b>First</b>"))
    agent = new_agent(rules=[str(folder)]).start()

    def feed(host):
        (agent.inbox / f"{host}.jsonl").write_bytes(run_by("person", "first second", host).lines())
        finding = wait_for(lambda: [one for one in agent.findings if one["device"]["hostname"] == host])[0]
        return [one["id"] for one in finding["unmapped"]["rules"]]

    assert feed("before") == ["first"]
    (folder / "a.yml").write_text(rule("second"))
    (folder / "b.yml").write_text("title: [")
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "b.yml" in "".join(agent.status["problems"]))
    assert feed("after") == ["second"]
    folder.rename(tmp_path / "moved")
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "the last good version stays" in agent.log)
    assert (feed("still"), agent.status["rules"]) == (["second"], 1)

    console = Console(agent)
    try:
        status, page, _ = console.ask("/rules")
    finally:
        console.close()
    assert (status, "&lt;b&gt;First" in page, "not in force" in page, "Title of second" in page) == (
        200,
        True,
        True,
        True,
    )


def test_a_member_runs_the_central_vedettes_rules_and_no_forged_ones(broker, new_agent, tmp_path):
    public_key, broker = generate_key(tmp_path / "key"), broker.start()
    (path := tmp_path / "rule.yml").write_text(rule())
    role = {"role": "central", "signing_key_file": str(tmp_path / "key")}
    central = new_agent(name="central", broker=broker.url, fleet=role, rules=str(path)).start()
    member = new_agent(name="one", broker=broker.url, fleet={"role": "member", "trusted_keys": [public_key]}).start()
    wait_for(lambda: member.status["rules"] == 1)
    sensor = broker.client()
    sensor.publish("vedette/events/desk", run_by("person").lines())
    assert wait_for(lambda: central.findings)[0]["unmapped"]["rules"][0]["author"] == "Ann Author"
    assert json_lines(central.command("rules", "list", "--json").stdout)[0]["listed"]["caused"] == 1
    central.command("rules", "tune", "marker", "off")
    wait_for(lambda: member.status["rules"] == 0)
    central.command("rules", "untune", "marker")
    wait_for(lambda: member.status["rules"] == 1)

    sensor.publish(f"{fleet_rules.RULES}0", bytes(200))
    wait_for(lambda: "matches no key" in member.log)
    central.configure(name="central", broker=broker.url, fleet=role)
    central.process.send_signal(signal.SIGHUP)
    wait_for(lambda: member.status["rules"] == 0)


def test_a_release_counts_once_whole_and_an_old_one_never_again(tmp_path, monkeypatch):
    monkeypatch.setattr(fleet_rules, "_PART_BYTES", 60)
    generate_key(tmp_path / "key")
    central, member, key = open_state(None), open_state(None), load_signing_key(tmp_path / "key")

    def release(word):
        before = len(outbox.next_messages(central, 100))
        fleet_rules.send_rules(central, key, fleet_rules.pack(parse_file("a.yml", rule(word).encode())), [])
        return [one.payload[64:] for one in sorted(outbox.next_messages(central, 100), key=lambda one: one.id)][before:]

    def in_force():
        return [one.id for one in fleet_rules.received_rules(member, rule_records.whole_release(member)).rules]

    old, new = release("old"), release("new")
    assert (len(new) > 1, release("new")) == (True, [])
    for part in (*old, *new[:0:-1]):
        fleet_rules.take_part(member, part)
    assert in_force() == ["old"]
    fleet_rules.take_part(member, new[0])
    with pytest.raises(InputError, match="older"):
        fleet_rules.take_part(member, old[0])
    assert in_force() == ["new"]


def test_a_later_case_cites_the_rule_of_its_own_act():
    source = {"product": "windows", "category": "dns_query"}
    rules = rules_of(*(sigma({"QueryName": name}, name, "low", source, always_alert=True) for name in ("one", "two")))
    story = Story()
    process = story.start(TOOL)
    story.act(process, "dns_query", "one")
    bench = Bench(rules=rules).feed(story)
    bench.answer(bench.finding_ids[0], "benign")
    story.events = []
    story.act(process, "dns_query", "two")
    (later,) = bench.feed(story).findings
    assert [(one["title"], one["seen"]) for one in later["unmapped"]["rules"]] == [("Title of two", "two")]
    assert later["message"] == "tool.exe matched the rule “Title of two” by Ann Author, which always alerts"
