"""A rule's matches: each count is the length of its list, each can be answered, and they are bounded."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config import Limits
from agent.daemon.housekeeping import apply_retention
from agent.store import rule_matches, rule_records
from agent.triage.labels.rule_standing import LISTS, matches_of, standings
from feature_spec.sign import LEVELS
from tests.support.pipeline import Bench
from tests.support.rules import lines, on_word, rules_of, security, sigma, tool_runs
from tests.support.running import command, json_lines
from tests.support.runs import implant
from tests.support.stories import Story

RULES = (
    on_word("loud"),
    on_word("twin"),
    on_word("doubt", "medium"),
    on_word("faint", "low"),
    on_word("marked", "low", always_alert=True),
    on_word("never"),
    sigma({"EventID": 4798}, "listed", "low", {"product": "windows", "service": "security"}),
    sigma({"Image|endswith": "svchost.exe"}, "sample", "low"),
)


@pytest.fixture
def site(tmp_path):
    site = Bench(tmp_path, rules=(rules := rules_of(*RULES)))
    rule_records.follow(site.database, rules)
    runs = ("loud a", "loud faint b", "loud twin", "doubt", "faint c", "faint d", "marked faint", "nothing")
    return site.feed(
        tool_runs(*runs),
        Story("lab").run("reg save HKLM\\SAM C:\\out\\loud.hiv", through_shell=False),
        lines(security(4798)),
        implant().bytes(),
    )


def sizes(site):
    found = {one.rule.id: one for one in standings(site.database)}
    for one in found.values():
        for name in LISTS:
            rows = matches_of(site.database, one, name, 100)
            assert len({row.case.id for row in rows}) == len(rows) == one.sizes[name], (one.rule.id, name)
    return {id: {name: size for name, size in one.sizes.items() if size and name} for id, one in found.items()}


def run(site, *arguments, **options):
    return command(*arguments, "--state", site.database.folder, **options)


def test_every_match_is_listed_and_a_rule_causes_only_the_alerts_that_need_it(site):
    assert sizes(site) == {
        "loud": {"caused": 2, "beside": 2},
        "twin": {"beside": 1},
        "doubt": {"questions": 1},
        "faint": {"beside": 2, "quiet": 2},
        "marked": {"caused": 1},
        "never": {},
        "listed": {"quiet": 1},
        "sample": {"beside": 1},
    }
    assert all(one.rule.matches == one.sizes[""] for one in standings(site.database))


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(LEVELS[1:]), st.sampled_from(["impact", "discovery", "persistence"])),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["tool", "net user", "sc create a binPath= b.exe", "reg save HKLM\\SAM a"]),
    st.sampled_from(
        ["C:\\Windows\\explorer.exe", "C:\\Program Files\\Acme\\agent.exe", "C:\\Windows\\System32\\wscript.exe"]
    ),
)
def test_a_rule_causes_an_alert_exactly_if_a_run_without_it_has_none(kinds, text, parent):
    rules = {f"w{n}": on_word(f"w{n}", level, tags=[f"attack.{tactic}"]) for n, (level, tactic) in enumerate(kinds)}
    story = Story()
    story.desktop.image = parent
    story.run(f"{text} {' '.join(rules)}", through_shell=False)
    site = Bench(rules=rules_of(*rules.values())).feed(story)
    caused = {id for id, found in rule_matches.counts(site.database).items() if "caused" in found}
    rests = {id: rules_of(*(rule for other, rule in rules.items() if other != id)) for id in rules if site.findings}
    assert caused == {id for id, rest in rests.items() if not Bench(rules=rest or None).feed(story).findings}


def test_the_commands_counts_are_the_lengths_of_its_lists(site):
    listed = json_lines(run(site, "rules", "list", "--json").stdout)
    assert (listed[0]["rule"], len(listed)) == ("loud", 7)
    for rule in listed[:3]:
        for name, size in rule["listed"].items():
            assert len(json_lines(run(site, "rules", "show", rule["title"], "--only", name, "--json").stdout)) == size
    assert "Title of never" in run(site, "rules", "list", "--all").stdout
    assert "last 1 of 4" in run(site, "rules", "show", "loud", "--limit", 1).stderr
    assert "Title of loud" in run(site, "rules", "show", "Title of lowd", expect=1).stderr
    run(site, "rules", "show", "loud", "--only", "few", expect=2)


@pytest.mark.parametrize("verdict", ["malicious", "benign"])
@pytest.mark.parametrize("rule", ["faint", "listed"])
def test_a_quiet_match_can_be_answered(site, rule, verdict):
    match = json_lines(run(site, "rules", "show", rule, "--only", "quiet", "--json").stdout)[0]
    before = sizes(site)[rule]
    run(site, "queue", "label", match["id"][:12], verdict)
    assert sizes(site)[rule] == before | {"labelled": 1}
    (labelled,) = json_lines(run(site, "rules", "show", rule, "--only", "labelled", "--json").stdout)
    assert (labelled["id"], labelled["status"]) == (match["id"], verdict)
    assert (match["id"] in site.finding_ids) == (verdict == "malicious")


def test_quiet_matches_are_bounded_and_outlast_other_processes(site, monkeypatch):
    monkeypatch.setattr(rule_matches, "MAX_QUIET_OF_A_RULE", 3)
    site.feed(tool_runs(*(f"faint {number}" for number in range(9)), host="busy"))
    site.database.execute("UPDATE processes SET is_live = 0")
    apply_retention(site.database, Limits(past_processes=1))
    assert (sizes(site)["faint"], sizes(site)["listed"]) == ({"beside": 2, "quiet": 3}, {"quiet": 1})
    assert "13 matches, and 5 of them are kept" in run(site, "rules", "show", "faint").stderr
    monkeypatch.setattr(rule_matches, "MAX_QUIET", 2)
    apply_retention(site.database, Limits())
    assert (sizes(site)["faint"]["quiet"], sizes(site)["listed"]["quiet"]) == (1, 1)


def test_matches_go_with_what_they_point_to(site, monkeypatch):
    site.database.execute("UPDATE processes SET is_live = 0")
    monkeypatch.setattr("time.time", lambda: 4e9)
    apply_retention(site.database, Limits())
    assert (site.database.value("SELECT count(*) FROM rule_matches"), any(sizes(site).values())) == (0, False)


def test_processes_that_match_nothing_leave_no_row(tmp_path):
    site = Bench(tmp_path, rules=rules_of(*RULES)).feed(tool_runs("nothing"), Story("lab").dump_hashes())
    assert (len(site.findings), site.database.value("SELECT count(*) FROM rule_matches")) == (1, 0)


def test_a_tuning_is_given_listed_used_by_a_replay_and_taken_back(site, tmp_path):
    (rules := tmp_path / "rules.yml").write_text(on_word("loud"))

    def alerts(host):
        (log := tmp_path / f"{host}.jsonl").write_bytes(tool_runs("loud z", host=host).lines())
        return len(run(site, "replay", log, "--rules", rules, "--json").stdout.splitlines())

    assert (
        "turned off by ann (ours)"
        in run(site, "rules", "tune", "title of LOUD", "Off", "--reason", "ours", "--analyst", "ann").stderr
    )
    (tuned,) = json_lines(run(site, "rules", "list", "tuned:", "--json").stdout)
    assert (tuned["level"], tuned["own_level"], tuned["in_force"], alerts("one")) == ("off", "high", False, 0)
    run(site, "rules", "tune", "loud", "louder", expect=2)
    assert "is high again" in run(site, "rules", "untune", "loud").stderr
    assert alerts("two") == 1
    assert "is not tuned" in run(site, "rules", "untune", "loud", expect=1).stderr


def test_a_label_still_covers_its_repeats_when_the_rule_has_another_level(tmp_path):
    site = Bench(tmp_path, rules=rules_of(on_word("loud"))).feed(tool_runs("loud"))
    site.answer(site.finding_ids[0], "benign")
    later = Bench(tmp_path, rules=rules_of(on_word("loud", "critical"))).feed(tool_runs("loud", host="other"))
    assert [one["unmapped"]["status"] for one in later.all_findings] == ["dismissed"] * 2
