"""Suppressions by rule and by account."""

import pytest

from agent.config import SuppressionRule, load_config
from agent.store import suppressions
from agent.triage.forecast.recent import RecentWork
from agent.triage.labels.suppressing import lift, suppress
from feature_spec.errors import InputError
from tests.support.pipeline import Bench, models
from tests.support.rules import on_word, rules_of, tool_runs
from tests.support.running import command, json_lines
from tests.support.runs import implant
from tests.support.stories import Story

RULES = (on_word("loud"), on_word("twin"), on_word("doubt", "medium"), on_word("marked", "low", always_alert=True))
DUMP = "reg save HKLM\\SAM C:\\out\\loud.hiv"


def add(site, **patterns):
    return suppress(site.database, SuppressionRule(reason="ours", expires="2099-01-01", **patterns), "ann")


def still_open(site):
    """The last word of each finding's and each question's command."""
    commands = [one["evidences"][0]["process"]["cmd_line"] for one in site.findings]
    return {one.split()[-1] for one in (*commands, *(case.snapshot.who.command_line for case in site.questions))}


@pytest.mark.parametrize("comes_first", [True, False])
@pytest.mark.parametrize(
    ("rule", "hidden"),
    [("loud", {"a"}), ("title of LOUD", {"a"}), ("doubt", {"c"}), ("marked", {"d"}), ("Title*", {*"abcde"})],
)
def test_one_by_rule_hides_only_what_needs_the_rule(rule, hidden, comes_first):
    site = Bench(rules=rules_of(*RULES))
    stories = tool_runs("loud a", "loud twin b", "doubt c", "marked d", "marked loud e"), Story("lab").run(f"{DUMP} f")
    if comes_first:
        add(site, rule=rule)
        site.feed(*stories)
    else:
        assert add(site.feed(*stories), rule=rule) == len(hidden)
    assert {*"abcdef"} - still_open(site) == hidden


@pytest.mark.parametrize("lifted", [0, 1])
def test_what_two_hide_together_comes_back_when_either_goes(lifted):
    site = Bench(rules=rules_of(*RULES)).feed(tool_runs("loud twin b"))
    assert (add(site, rule="loud"), add(site, rule="twin")) == (0, 1)
    assert lift(site.database, suppressions.everything(site.database)[lifted].id) == 1
    assert still_open(site) == {"b"}


def test_a_hidden_process_comes_back_when_it_shows_a_sign_of_its_own():
    site, story = Bench(rules=rules_of(*RULES)), tool_runs("loud a")
    add(site, rule="loud")
    assert still_open(site.feed(story)) == set()
    story.act(story.events.pop(), "file_create", "C:\\Temp\\lsass.dmp")
    assert still_open(site.feed(story)) == {"a"}


def test_one_by_rule_hides_no_repeat_of_a_known_attack():
    site = Bench(rules=rules_of(*RULES)).feed(tool_runs("loud a"))
    site.answer(site.finding_ids[0], "malicious")
    add(site, rule="loud")
    assert site.feed(tool_runs("loud a", host="other")).hosts == ["desk", "other"]


@pytest.mark.parametrize(
    ("account", "hidden"), [("svc", "abc"), ("lab\\SVC", "a"), ("svc@*", "c"), ("LAB\\*", "ad"), ("ann", "")]
)
def test_an_account_goes_by_its_name_with_or_without_its_domain(account, hidden):
    site = Bench(rules=rules_of(*RULES))
    for name, user in zip("abcde", ("LAB\\svc", "svc", "svc@lab.example", "LAB\\svc2", ""), strict=True):
        site.feed(tool_runs(f"loud {name}", host=name, user=user))
    add(site, account=account)
    assert {*"abcde"} - still_open(site) == {*hidden}


def test_an_account_alone_releases_no_sample():
    site = Bench()
    add(site, account="a*")
    add(site, account="*e*")
    assert site.feed(implant().bytes()).findings


@pytest.mark.parametrize("patterns", [{"rule": "*"}, {"account": "*\\*"}, {"rule": " ", "account": "?*"}])
def test_one_that_names_nothing_is_refused(patterns):
    with pytest.raises(ValueError, match="everything"):
        SuppressionRule(reason="ours", expires="2099-01-01", **patterns)


@pytest.mark.parametrize("key", ["rule", "Account", "host", "image", "parent"])
def test_a_pattern_without_a_value_does_not_widen_one_in_the_config(tmp_path, key):
    text = f"rules:\nsuppressions:\n- command: backup *\n  {key}:  # to do\n  reason: ours\n  expires: 2099-01-01"
    (config := tmp_path / "vedette.yaml").write_text(text)
    with pytest.raises(InputError, match=f"line 4: `{key.lower()}` has no value"):
        load_config(config)


def test_a_forecast_leaves_out_what_a_rule_no_longer_raises(tmp_path):
    site, model = Bench(tmp_path, rules=rules_of(*RULES)), models()["intrusion"]
    site.feed(tool_runs("loud a", "twin b"))

    def alerts():
        return RecentWork(site.database, model).forecast(model, model).after.alerts

    before = alerts()
    add(site, rule="loud")
    assert 0 < alerts() == before / 2


def test_the_commands_and_the_config_take_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.yml").write_text("---\n".join(RULES))
    (tmp_path / "log.jsonl").write_bytes(
        tool_runs("loud a", "twin b").lines() + tool_runs("loud c", host="b", user="bo").lines()
    )
    (tmp_path / "new.yaml").write_text("suppressions: [{rule: loud, account: ann, reason: ours, expires: 2099-01-01}]")
    compared = command("compare", "log.jsonl", "--old-rules", "rules.yml", "--config", "new.yaml", "--json")
    assert [one["after"]["level"] for one in json_lines(compared.stdout) if one["kind"] == "finding"] == ["suppressed"]
    command("replay", "log.jsonl", "--rules", "rules.yml", "--state", "state")
    rest = ("--reason", "ours", "--expires", "2099-01-01", "--state", "state")
    assert "it hides 1 now" in command("suppress", "add", "--rule", "loud", "--account", "ann", *rest).stderr
    assert "No rule that is known" in command("suppress", "add", "--rule", "lowd", *rest).stderr
    listed = json_lines(command("suppress", "list", "--json", "--state", "state").stdout)
    assert {(one["rule"], one["account"]) for one in listed} == {("loud", "ann"), ("lowd", "")}
