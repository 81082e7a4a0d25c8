"""Each of the gate's objections, on both sides of its limit. The trainer's test_choice.py meets them in real use."""

import copy
import re

import numpy as np
import pytest

from agent.models import gate
from agent.models.gate.costs import Validation
from agent.models.versions import shipped_model
from tests.support.pipeline import Bench
from tests.support.stories import Story

# Of each class. The validation set's allowance is then five misses, or twenty false alarms.
VALIDATED = 50


def classes(each):
    return np.repeat([1, 0], each)


def alerts_with(each, misses=0, false_alarms=0):
    places = np.arange(each)
    return np.concatenate([places >= misses, places < false_alarms])


def model(answered, on_validation=(), on_answers=(), included=None):
    """Its errors are given as misses and false alarms."""
    included = np.ones(2 * answered, bool) if included is None else included
    return gate.Alerts(included, alerts_with(answered, *on_answers), alerts_with(VALIDATED, *on_validation))


def held_to(base, cases=None):
    rows = np.arange(2 * VALIDATED)
    validation = Validation(rows[:, None], rows, classes(VALIDATED), rows if cases is None else cases)
    return gate.Baseline(classes(len(base.included) // 2), validation, base)


@pytest.mark.parametrize(
    ("allowed", "too_many", "words"),
    [
        ((6, 2), (7, 2), "misses go from 1 to 7 and false alarms from 2 to 2"),
        ((1, 22), (1, 23), "misses go from 1 to 1 and false alarms from 2 to 23"),
        ((0, 26), (0, 27), "misses go from 1 to 0 and false alarms from 2 to 27"),
    ],
)
def test_the_cost_on_the_validation_set_may_rise_by_a_tenth_of_its_attacks(allowed, too_many, words):
    base = model(10, on_validation=(1, 2))
    assert gate.objection_to_costs(held_to(base), model(10, allowed), base) == ""
    assert gate.objection_to_costs(held_to(base), model(10, too_many), base) == f"on the validation set, {words}"


def test_a_process_is_caught_if_any_of_its_rows_is_and_one_miss_is_always_allowed():
    base = model(10)
    baseline = held_to(base, cases=np.arange(2 * VALIDATED) // 10)
    assert gate.objection_to_costs(baseline, model(10, (19, 0)), base) == ""
    assert "misses go from 0 to 2" in gate.objection_to_costs(baseline, model(10, (20, 0)), base)


@pytest.mark.parametrize(
    ("answered", "allowed", "too_many"), [(10, (2, 0), (2, 1)), (10, (0, 8), (0, 9)), (100, (0, 20), (0, 21))]
)
def test_the_cost_on_the_answers_may_rise_by_two_misses_or_with_their_number(answered, allowed, too_many):
    baseline, earlier = held_to(model(answered)), model(answered, included=np.zeros(2 * answered, bool))
    assert gate.objection_to_costs(baseline, model(answered, on_answers=allowed), earlier) == ""
    objection = gate.objection_to_costs(baseline, model(answered, on_answers=too_many), earlier)
    assert objection.startswith("on the labels, by cross-validation, ")


def test_answers_that_are_left_out_count_against_no_model():
    base, without_the_missed = model(10), np.arange(20) >= 5
    candidate = model(10, on_answers=(5, 0), included=without_the_missed)
    assert gate.objection_to_costs(held_to(base), candidate, candidate) == ""


def test_new_answers_may_raise_the_cost_on_the_earlier_ones_by_half_and_two_misses():
    baseline, earlier = held_to(model(20, on_answers=(20, 0))), model(20, on_answers=(4, 0))
    assert gate.objection_to_costs(baseline, model(20, on_answers=(8, 0)), earlier) == ""
    assert gate.objection_to_costs(baseline, model(20, on_answers=(8, 1)), earlier) == (
        "on the earlier labels, by cross-validation, misses go from 4 to 8 and false alarms from 0 to 1"
    )


@pytest.mark.parametrize(("new", "allowed"), [(1, 1), (3, 1), (10, 2), (100, 29)])
def test_a_batch_is_refused_for_two_slips_that_are_three_in_ten(new, allowed):
    assert gate.objection_to_slips(allowed, new) == ""
    assert gate.objection_to_slips(allowed + 1, new).startswith(f"{allowed + 1} of the {new} new labels")


@pytest.mark.parametrize(
    ("each", "earlier_agrees", "batch_agrees", "is_refused"),
    [(5, False, False, True), (4, False, False, False), (5, True, False, False), (5, False, True, False)],
)
def test_a_batch_looks_reversed_only_if_neither_model_agrees_with_it(each, earlier_agrees, batch_agrees, is_refused):
    verdicts = classes(each)
    scores = (verdicts if agrees else 1 - verdicts for agrees in (earlier_agrees, batch_agrees))
    assert ("look reversed" in gate.objection_to_reversal(verdicts, *scores)) == is_refused


def alerting_from(threshold):
    changed = copy.deepcopy(shipped_model("intrusion"))
    changed.manifest.thresholds.alert = threshold
    return changed


@pytest.mark.slow
def test_the_shipped_model_passes_and_one_that_never_alerts_does_not():
    shipped, database = shipped_model("intrusion"), Bench().database
    assert gate.objections_to_installing(database, shipped, shipped, shipped) == []
    on_validation, on_blatant = gate.objections_to_installing(database, alerting_from(1), shipped, shipped)
    assert on_validation.startswith("on the shipped validation set, misses go from 0 to ")
    missed, _, of_all = on_blatant.removeprefix("it misses ").removesuffix(" blatant attacks").partition(" of ")
    assert int(missed) == int(of_all) > 0


def test_a_model_that_always_alerts_is_refused_for_its_false_alarms_and_for_harmless_commands():
    shipped = shipped_model("intrusion")
    on_validation, on_harmless = gate.objections_to_installing(Bench().database, alerting_from(1e-9), shipped, shipped)
    assert re.match(
        r"on the shipped validation set, misses go from 0 to 0 and false alarms from \d to \d{4}", on_validation
    )
    assert "harmless commands such as `" in on_harmless


def test_an_installed_model_may_miss_one_more_of_the_users_attacks_than_the_running_one():
    bench = Bench().feed(Story("a").dump_hashes(), Story("b").run("wevtutil cl Security"))
    running, objections = shipped_model("intrusion"), []
    for finding in bench.finding_ids:
        bench.answer(finding, "malicious")
        objections.append(gate.objections_to_installing(bench.database, alerting_from(1), None, running))
    assert objections == [[], ["on your labels, misses go from 0 to 2 and false alarms from 0 to 0"]]
