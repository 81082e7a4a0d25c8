"""What the shipped intrusion model makes of the same act at sites with different pasts."""

from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.detection.case import Case
from agent.detection.format_2 import INPUTS
from agent.detection.pipeline import Pipeline
from agent.detection.scorer import Scorer
from agent.store import counters
from feature_spec.extractors.history import USUAL_FROM_DAYS, Seen, as_facts
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.processes.actors import SAYS
from feature_spec.reading.batch import Batch
from feature_spec.spec import EVIDENCE, load_spec
from tests.support.history import SYSTEM, daily, day_on, story_of, work
from tests.support.pipeline import Bench, models
from tests.support.rules import rules_of, sigma

POWERSHELL = f"{SYSTEM}WindowsPowerShell\\v1.0\\powershell.exe"
MONTH = range(30)


def last_case(past, today, rules=None):
    """The judgement of the last process of today's."""
    pipeline = Pipeline(models(), rules=rules)
    pipeline.run(Batch(past))
    pipeline.judge.wanted = lambda snapshot, detector: True
    return [case for case in pipeline.run(Batch(today)).cases if isinstance(case, Case)][-1]


def outcome(past, today, rules=None):
    case = last_case(past, today, rules)
    return "quiet" if case.level == "quiet" or case.why == "audit" else f"{case.level}: {case.why}"


def typed(day, program, arguments="", host="desk", parent=None):
    story = day_on(day, host)
    story.start(f"{SYSTEM}{program}.exe", arguments, parent and story.start(*parent))
    return story.events


def scripted(day, host="desk"):
    return typed(day, "cmd", "/c net user", host, (POWERSHELL, "D:\\job.ps1"))


def busy(days):
    """Each day somebody looks around with another tool."""
    return [event for day in days for event in typed(day, f"tool{'x' * day}", "ipconfig /all")]


@pytest.mark.parametrize(
    ("days", "expected"), [(0, "unsure: lone_act"), (2, "unsure: lone_act"), (30, "alert: rare"), (200, "alert: rare")]
)
def test_a_dual_use_act_that_a_quiet_site_never_did_alerts_once_there_is_history(days, expected):
    assert outcome(daily(range(days), "edit"), work(days, "service")) == expected


def test_a_new_weak_sign_alerts_at_a_quiet_site_but_not_at_a_busy_one_or_from_installed_software():
    quiet, agent = daily(MONTH, "edit"), ("C:\\Program Files\\Fleet\\agent.exe", "")
    assert outcome(quiet, typed(30, "whoami")) == "alert: rare"
    assert outcome(quiet, typed(30, "whoami", parent=agent)) == "quiet"
    assert "alert" not in outcome(busy(MONTH), typed(30, "whoami"))
    assert outcome(busy(MONTH), work(30, "service")) == "alert: rare"


def test_a_new_host_is_judged_by_its_sites_history():
    past = daily(MONTH, "edit", "users")
    assert outcome(past, work(30, "service", host="new")) == "alert: rare"
    assert outcome(past, work(30, "users", host="new")) == "quiet"


def test_a_daily_job_is_asked_about_at_first_and_not_after_weeks():
    assert outcome(daily(range(3), "users"), work(3, "users")).startswith("unsure")
    assert outcome(daily(range(21), "users"), work(21, "users")) == "quiet"


@pytest.mark.parametrize("days_a_batch", [1, 12])
def test_the_questions_of_a_jobs_first_days_leave_the_queue_once_it_is_usual(days_a_batch):
    bench = Bench().feed(story_of(work(0, "service", minute=5)))
    for first in range(0, 12, days_a_batch):
        assert len(bench.questions) == (2 if 0 < first <= USUAL_FROM_DAYS else 1)
        bench.feed(story_of(daily(range(first, first + days_a_batch), "users")))
    assert [case.snapshot.who.image for case in bench.questions] == [f"{SYSTEM}sc.exe"]
    assert counters.totals(bench.database)["queue.became_usual"] == USUAL_FROM_DAYS


def test_a_chain_alerts_until_it_has_been_a_job_for_weeks():
    def after(days):
        return outcome(
            daily(MONTH, "edit") + [one for day in range(30 - days, 30) for one in scripted(day)], scripted(30)
        )

    assert {after(days) for days in range(USUAL_FROM_DAYS)} == {"alert: score"}
    assert after(25) == "quiet"


def test_a_medium_rule_counts_where_it_never_matches_and_not_where_it_matches_daily():
    rules = rules_of(*(sigma({"CommandLine|contains": word}, word, "medium") for word in ("nightly", "unheard")))
    past = [event for day in MONTH for event in typed(day, "tool", "nightly")]
    assert outcome(past, typed(30, "tool", "unheard"), rules) == "alert: rare"
    assert outcome(past, typed(30, "tool", "nightly"), rules) == "quiet"


def test_sensitivity_grows_day_by_day():
    scores = [last_case(daily(range(days), "edit"), work(days, "service")).score for days in range(31)]
    steps = [later - earlier for earlier, later in pairwise(scores)]
    assert min(steps) > -0.01
    assert max(steps) < (scores[-1] - scores[0]) / 2


@st.composite
def histories(draw):
    days = draw(st.integers(1, 180))
    return Seen(days, *(draw(st.integers(0, days)) for _ in Seen._fields[1:]))


def judged(facts):
    (opinion,) = Scorer(models()["intrusion"]).opinions([(tuple(facts.items()), ())])
    return opinion


def signs(*grades):
    computed = load_spec("intrusion").computes
    return st.sampled_from([name for name, one in all_indicators().items() if one.grade in grades and computed(name)])


@given(signs("strong"), st.sampled_from(["person", "script", "unknown"]), histories())
def test_no_history_changes_the_alert_on_a_strong_sign(sign, actor, seen):
    facts = {sign: 1, f"actor.{actor}": 1}
    here = judged(facts | as_facts(seen, "strong"))
    assert (here.level, here.score) == ("alert", judged(facts).score)


@given(st.lists(signs("weak", "medium"), min_size=1, max_size=3), st.sampled_from(sorted(SAYS)), histories())
def test_a_few_days_of_an_act_lower_no_score(names, actor, seen):
    facts = dict.fromkeys((*names, f"actor.{actor}"), 1)
    seen = seen._replace(act_days=seen.act_days % USUAL_FROM_DAYS)
    assert judged(facts | as_facts(seen, "medium")).score >= judged(facts).score


def test_every_strong_sign_alerts_whoever_acts():
    spec = load_spec("intrusion")
    rows = [{name: 1, f"actor.{actor}": 1} for name in all_indicators() for actor in SAYS]
    strong = [(tuple(facts.items()), ()) for facts in rows if "strong_signs" in spec.features(facts)]
    assert {one.level for one in Scorer(models()["intrusion"]).opinions(strong)} == {"alert"}


def test_the_policies_are_given_no_verdict():
    inputs = models()["intrusion"].manifest.policy_inputs
    assert "strong_signs" in inputs
    assert not {EVIDENCE, *INPUTS} & set(inputs)


def test_no_plain_start_of_a_shell_or_a_program_is_asked_about():
    programs, places = ("is_command_shell", "is_powershell", ""), ("is_system_program", "is_installed_program", "")
    parents = ("started_by_shell", "started_by_desktop", "started_by_service", "")
    rows = [(tuple((fact, 1) for fact in facts if fact), ()) for facts in product(programs, places, parents)]
    assert {one.level for one in Scorer(models()["intrusion"]).opinions(rows)} == {"quiet"}
