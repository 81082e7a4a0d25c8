"""Wherever a case is shown, it says what the site's history says of it."""

import io

import pytest
from msgspec.structs import replace

from agent.detection.acts import acts_of, with_only
from agent.detection.case import require_sound
from agent.detection.explanation import headline, history_reason, reasons
from agent.store import cases
from agent.triage.cases.scope import scope_of
from agent.triage.labels.label_files import export_labels, import_labels
from feature_spec.extractors.history import Seen, seen_in, without_history
from tests.support.history import daily
from tests.support.in_process import run_in_process
from tests.support.judged import MOST_DAYS, NEVER, QuietSite, with_history
from tests.support.pipeline import Bench
from tests.support.stories import Story

SAYS = "no host here has done this in 34 days"


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (NEVER, SAYS),
        (Seen(days=1), "no host here has done this in 1 day, or run this program"),
        (Seen(34, 3), "this site has done the like on 3 of 34 days, but never in this way"),
        (MOST_DAYS, "this account does this most days (30 of 34 days)"),
        (Seen(34, 30, 30, 1, 30), "this host does this most days (30 of 34 days)"),
        (Seen(34, 30, 30, 9), "this site does this most days (30 of 34 days)"),
        (Seen(34, 2, 2, 3), "3 hosts here have done this on 2 of 34 days, but never this host"),
        (Seen(34, 1, 1, 1, 1), "1 host here has done this on 1 of 34 days"),
    ],
)
def test_the_counts_in_words(seen, expected):
    assert seen.in_words() == expected


def test_it_is_never_the_headline_and_never_cut_off():
    (case,) = QuietSite().judge(Story().doubtful().events)
    assert "service" in headline(case) and "no host" not in headline(case)
    assert reasons(case, 1)[1:] == [SAYS] and reasons(case, 20).count(SAYS) == 1


def test_it_excuses_no_strong_sign():
    (finding,) = QuietSite(seen=MOST_DAYS).feed(Story().dump_hashes()).findings
    assert finding["finding_info"]["desc"].endswith("most days (30 of 34 days), which does not excuse it")
    (question,) = QuietSite(seen=MOST_DAYS).judge(Story().doubtful().events)
    assert history_reason(question).endswith("(30 of 34 days)")


def test_beside_a_strong_sign_it_is_not_said_to_move_the_score():
    bench = Bench().feed(daily(range(12), "dump"))
    features = bench.findings[-1]["unmapped"]["features"]
    assert [one["push"] for one in features if one["name"] == "history"] == [0]


def test_a_finding_has_the_counts_as_data():
    (finding,) = QuietSite().feed(Story().doubtful()).findings
    assert finding["unmapped"]["history"] == {"says": SAYS, **NEVER._asdict()}
    assert finding["unmapped"]["reasons"][-1] == SAYS and SAYS not in finding["message"]


def test_every_command_says_it_and_names_no_fact(tmp_path):
    site = QuietSite(tmp_path).feed(Story().doubtful())
    (asked,) = site.judge(Story("lab").doubtful("Other").events)
    site.record([replace(asked, level="unsure", why="lone_act")])
    (name,) = site.finding_ids
    plain = ("alerts", "queue list", f"queue show {name}", f"incidents show {name}")
    for command in (*plain, *(f"{one} --json" for one in plain), f"incidents show {name} --markdown"):
        output = run_in_process("vedette", [*command.split(), "--state", str(tmp_path)]).stdout
        assert SAYS in output and "history." not in output, command
    assert f"History: {SAYS}" in site.delivered()[0]["lines"]


def test_another_day_of_history_is_no_news_and_no_other_scope():
    site = QuietSite(seen=NEVER._replace(days=99))
    (case,) = site.judge(Story().doubtful().events)
    later = with_history(case, NEVER._replace(days=100))
    site.record([case]).delivered()
    site.record([later])
    assert (len(site.published()), len(site.published("vedette/incidents")), site.delivered()) == (1, 1, [])
    plain = replace(case.snapshot, facts=without_history(case.snapshot.facts))
    assert scope_of(later.snapshot, "intrusion") == scope_of(plain, "intrusion")


def test_a_label_file_keeps_the_history(tmp_path):
    site, other, file = QuietSite().feed(Story().doubtful()), QuietSite(), io.StringIO()
    (name,) = site.finding_ids
    site.answer(name, "malicious")
    export_labels(site.database, file, False)
    (tmp_path / "labels.csv").write_text(file.getvalue())
    assert import_labels(other.database, tmp_path / "labels.csv", "bob", pytest.fail) == {"imported": 1}
    assert seen_in(require_sound(cases.body(other.database, name)).snapshot.facts) == NEVER


def test_a_later_case_is_not_judged_by_the_history_of_an_answered_sign():
    (case,) = QuietSite().judge(Story().doubtful().events)
    assert seen_in(with_only(case.snapshot, acts_of(case.snapshot)).facts) == NEVER
    assert seen_in(with_only(case.snapshot, [], without=case.evidence).facts) == Seen()
