"""The gate's forecast: that it tells what a replay would, and keeps out a model that would swamp the analyst."""

import copy
import json
from itertools import product

import pytest

from agent.models import versions
from agent.models.files import save_model
from agent.store import labels, model_history, site_sample
from agent.store.settings import FALSE_ALARM_BUDGET
from agent.triage.forecast.recent import RecentWork
from agent.triage.labels import answers
from agent.triage.labels.applying import apply_labels
from tests.support.pipeline import Bench, models
from tests.support.running import command, json_lines, train
from tests.support.runs import BEGAN as RUN_BEGAN
from tests.support.runs import ROAMING, RUN_KEY, TEMP, Run, listed
from tests.support.site import CHECKS, MISSED, Site, story_of
from tests.support.stories import BEGAN, Story
from trainer.site import trying

NAMES = ["".join(letters) for letters in product("bcdfghklmn", "aeiou", "prstvwxz", "aeo")]


def shipped_with(**thresholds):
    model = copy.deepcopy(models()["intrusion"])
    for name, value in thresholds.items():
        setattr(model.manifest.thresholds, name, value)
    return model


def saved(model, folder):
    save_model(model, folder)
    return folder


def forecast_of(bench, model):
    return RecentWork(bench.database, model).forecast(models()["intrusion"], model)


def doubtful(names, began=BEGAN):
    story = Story(began=began)
    for name in names:
        story.doubtful(name)
    return story


def report(number, act):
    run = Run(name=f"{NAMES[number]}.exe", began=RUN_BEGAN + number)
    run.more["target"] = {"file": {"name": run.name, "sha256": f"{number:064}"}}
    run.more["info"] = {"id": number + 1}
    act(run.start(f"{TEMP}\\{run.name}"))
    return run.bytes()


def writes(process):
    process.write(f"{ROAMING}\\notes.txt")


def lists_and_calls(process):
    process.start("C:\\Tools\\exporter.exe", "--collect wallets --upload drop")


def persists(process):
    process.set_value(f"{RUN_KEY}\\Vq", f"{ROAMING}\\vq.exe").connect("203.0.113.9", 8443)


def test_it_tells_what_a_replay_with_each_model_gives(tmp_path):
    commands = [*MISSED * 2, *CHECKS * 2, "psexec \\\\forum iisreset /status", "psexec \\\\files -d cmd"]
    commands += [f"exporter --collect {name}" for name in NAMES[:5]] + [f"{name} --upload" for name in NAMES[:5]] * 3
    inputs = [story_of(text, f"host-{number}") for number, text in enumerate(commands + ["git status"] * 30)]
    inputs += [doubtful(["Sync", "Sync", "Copy"]), report(0, writes), report(1, lists_and_calls), report(2, persists)]
    site = Site(tmp_path, rounds=0).feed(*inputs)
    answered = Site(tmp_path / "elsewhere", rounds=0)
    answered.label("malicious", *MISSED)
    answered.label("benign", *CHECKS)
    given = labels.in_force(answered.database)
    apply_labels(site.database, given)
    forecast, verdicts = site.learn().forecast, []
    for model, expected in ((models()["intrusion"], forecast.before), (site.model, forecast.after)):
        replay = Bench(running=models() | {"intrusion": model})
        apply_labels(replay.database, given)
        earlier = len(replay.findings)
        replay.feed(*inputs)
        questions = [case for case in replay.questions if case.why != "audit"]
        assert (expected.alerts, expected.questions) == (len(replay.findings) - earlier, len(questions))
        verdicts.append({one.task: one.verdict for one in listed(replay)})
    changed = {(task, was, verdicts[1][task]) for task, was in verdicts[0].items() if was != verdicts[1][task]}
    assert {(one.id, one.before, one.after) for one in forecast.verdicts} == changed != set()
    assert forecast.before != forecast.after


def test_repeats_share_a_question_and_what_is_covered_or_suppressed_is_not_met(tmp_path):
    bench = Bench(tmp_path).feed(
        doubtful(["Sync"] * 5 + ["Copy", "Move"]), *(Story(host).dump_hashes() for host in "ab")
    )

    drill = ("--reason", "a drill", "--expires", "2099-01-01")

    def met():
        work = forecast_of(bench, shipped_with()).after
        return work.alerts, work.questions

    assert met() == (len(bench.findings), 3) and bench.findings
    bench.answer(bench.questions[0].id, "benign")
    assert met() == (len(bench.findings), 2)
    command("suppress", "add", "--image", "reg.exe", *drill, "--state", tmp_path)
    assert met() == (len(bench.findings), 2) and not bench.findings
    command("suppress", "add", "--host", "desk", *drill, "--state", tmp_path)
    assert met() == (0, 0)


def test_commands_that_a_model_cannot_tell_apart_are_still_questions_of_their_own(tmp_path):
    story = Story()
    for number in [*range(300), *[7] * 20]:
        story.doubtful(f"Sync{1000 + number}")
    bench = Bench(tmp_path).feed(story)
    assert len(site_sample.of_spec(bench.database, "intrusion")) < 5 and len(bench.questions) == 300
    assert forecast_of(bench, shipped_with()).after.questions == pytest.approx(300, rel=0.2)


def test_a_job_that_has_run_for_months_counts_by_its_runs_in_a_day(tmp_path):
    bench = Bench(tmp_path).feed(*(story_of("git pull", began=BEGAN + 86400 * day) for day in range(120)))
    forecast = forecast_of(bench, shipped_with())
    assert (forecast.days, forecast.processes) == pytest.approx((31, 1), rel=0.1)


@pytest.mark.parametrize(
    ("hours", "words"),
    [
        ([0, 0, 0, 0], "about 12 more alerts and 12 fewer questions in the events so far"),
        ([0, 1, 2, 5], "about 12 more alerts and 12 fewer questions in the 5 hours of events so far"),
        ([0, 24, 48, 72], "about 3 more alerts and 3 fewer questions a day"),
        ([0, 24, 24 * 400, 24 * 401], "about 3 more alerts and 3 fewer questions a day"),
    ],
)
def test_a_day_is_a_day_of_events(tmp_path, hours, words):
    stories = (doubtful(NAMES[3 * part : 3 * part + 3], BEGAN + 3600 * hour + part) for part, hour in enumerate(hours))
    bench = Bench(tmp_path).feed(*stories)
    lowest = min(case.score for case in bench.questions)
    assert forecast_of(bench, shipped_with(alert=lowest)).says == words


def test_a_model_that_takes_53_questions_to_818_is_installed_only_by_force(tmp_path):
    site = Site(tmp_path / "state", rounds=0).feed(doubtful(NAMES[:53]))
    story = Story("busy")
    for name in NAMES[:765]:
        story.start(f"C:\\Tools\\{name}.exe", "--run")
    site.feed(story)
    call = ("models", "install", saved(shipped_with(margin=1.1), tmp_path / "model"), "--state", tmp_path / "state")
    told = command(*call, expect=1).stderr
    assert "it would swamp the queue, whose questions go from 53 to 818 in the events so far" in told
    assert "It would have meant about as many alerts and 765 more questions in the events so far." in told
    assert site.model.manifest.thresholds.margin < 1
    assert "Expect about as many alerts and 765 more questions" in command(*call, "--force").stderr
    assert command("models", "list", "--state", tmp_path / "state").stdout.count("765 more questions") == 2


@pytest.fixture
def sandbox(tmp_path):
    """Nine quiet reports, of which eight ran a tool that the model will be told is an attack."""
    site = Site(tmp_path / "state", rounds=5)
    site.feed(report(0, writes), *(report(number, lists_and_calls) for number in range(1, 9)))
    assert [one.verdict for one in listed(site)] == ["quiet"] * 9
    site.label("malicious", *MISSED)
    return site


def test_a_model_that_leaves_1_of_9_quiet_reports_quiet_is_refused_until_they_are_answered(sandbox, tmp_path):
    told = train("finetune", "--state", tmp_path / "state", "--detector", "intrusion").stderr
    assert "refused" in told and "it would leave only 1 of 9 quiet reports quiet" in told
    assert f"these 8 verdicts change: {NAMES[8]}.exe (" in told and "from quiet to alert" in told
    assert sandbox.model.site is None
    for summary in listed(sandbox)[:6]:
        sandbox.answer(summary.task, "malicious")
    result = sandbox.learn()
    assert (result.decision, result.forecast.verdicts_changed) == ("promoted", 2)


def test_the_answers_that_would_swamp_the_alerts_wait_and_block_no_others(tmp_path):
    site = Site(tmp_path)
    site.run(*(f"exporter --collect {name} --upload drop" for name in NAMES[:80]))
    site.label("malicious", *MISSED)
    (result,) = json_lines(train("finetune", "--state", tmp_path, "--detector", "intrusion", "--json").stdout)
    assert (result["decision"], result["forecast"]["after"]["alerts"]) == ("refused", 83)
    assert "it would swamp the alerts, which go from 3 to 83" in result["reason"]
    site.label("malicious", *(f"grabber /steal {what} /quietly" for what in ("keys", "notes", "tokens")))
    site.label("benign", *CHECKS)
    result = site.learn()
    assert [one.fate for one in result.labels] == ["not_learnt"] * 3 + ["learnt"] * 6
    assert site.alerts("exporter --collect more --upload drop", "grabber /steal mail /quietly") == [False, True]
    assert result.forecast.after.alerts == result.forecast.before.alerts


def test_a_model_may_find_the_attacks_that_its_answers_describe(tmp_path):
    lab = Site(tmp_path, rounds=5)
    lab.run(*(f"reg save HKLM\\SAM C:\\{name}.hiv" for name in NAMES[:100]))
    lab.run(*(f"exporter --collect {name} --upload drop" for name in NAMES[:50]))
    lab.label("malicious", *(f"exporter --collect {name} --upload drop" for name in NAMES[-6:]))
    result = lab.learn()
    assert (result.decision, result.forecast.before.alerts, result.forecast.after.alerts) == ("promoted", 106, 156)
    assert result.forecast == model_history.everything(lab.database)[0].forecast


def test_a_stated_budget_allows_more_alerts(tmp_path):
    site = Site(tmp_path, rounds=100).feed(doubtful(NAMES[:40]))
    recent = RecentWork(site.database, site.model)
    forecast = recent.forecast(
        site.model, shipped_with(alert=min(case.score for case in site.questions if case.evidence))
    )
    assert "swamp the alerts" in recent.objection(forecast)
    FALSE_ALARM_BUDGET.save(site.database, 0.05)
    assert RecentWork(site.database, site.model).objection(forecast) == ""


def test_where_only_the_questions_would_swamp_the_margin_is_narrowed(tmp_path, monkeypatch):
    def learnt(folder):
        site = Site(folder)
        site.run(*(f"{name} --{name} export" for name in NAMES[:160]))
        site.label("malicious", *(f"exporter{number} --collect export" for number in range(12)))
        return site, site.learn()

    site, result = learnt(tmp_path / "narrowed")
    assert result.decision == "promoted" and result.forecast.after.questions <= 12
    assert site.model.manifest.thresholds.margin < models()["intrusion"].manifest.thresholds.margin
    monkeypatch.setattr(trying, "_narrow_margin", lambda *anything: None)
    assert "swamp the queue" in learnt(tmp_path / "wide")[1].reason


def test_models_list_gives_the_forecast_as_data(tmp_path):
    site = Site(tmp_path)
    site.run("exporter --collect keys --upload drop")
    site.label("malicious", *MISSED)
    version = site.learn().version
    entry = json.loads(command("models", "list", "--json", "--state", tmp_path).stdout.splitlines()[0])
    assert (entry["version"], entry["forecast"]["says"][:18]) == (version, "about 1 more alert")
    assert [one["after"] for one in entry["forecast"]["examples"]] == ["alert"]
    assert versions.history(site.database)[0].forecast.examples[0].name.endswith("--collect keys --upload drop")


def test_the_alerts_that_a_new_budget_asks_for_cost_no_label(tmp_path):
    site = Site(tmp_path, rounds=200)
    site.run(*(f"{name} --collect {name} --upload" for name in NAMES[:20]))
    site.label("malicious", *MISSED)
    site.learn()
    FALSE_ALARM_BUDGET.save(site.database, 0.1)
    result = site.learn(min_labels=3)
    assert (result.decision, len(site.model.manifest.labels)) == ("promoted", 3)
    assert result.forecast.after.alerts == result.forecast.before.alerts + 20


def test_undone_dismissals_are_forgotten_though_their_alerts_come_back(tmp_path):
    site = Site(tmp_path)
    site.run(*(f"psexec \\\\{name} iisreset /status" for name in NAMES[:60]))
    given = site.label("benign", *CHECKS)
    assert site.learn().forecast.after.alerts == 0
    for answer in given:
        answers.undo(site.database, answer.id)
    site.label("malicious", *MISSED)
    result = site.learn()
    assert (result.decision, [one.fate for one in result.labels]) == ("promoted", ["learnt"] * 3)
    assert result.forecast.says.startswith("about 63 more alerts")
