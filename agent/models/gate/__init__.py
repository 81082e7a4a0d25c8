"""The gate: every objection to running a model, or to learning a batch of answers.

| Who asks | For |
|---|---|
| `models install` | `objections_to_installing` |
| `models restore` and `rollback` | `objection_to_running_again` |
| `finetune`, of each model that it builds | `objection_to_costs`, and the harms in a `HarmlessTrial` |
| `finetune`, of the new answers | `objection_to_slips`, `objection_to_turnabout` and `objection_to_reversal` |

An objection is a phrase for the user, and is empty if there is none. The gate changes nothing, and needs only NumPy.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.detection.terms import Array, TermReader
from agent.models.files import SHIPPED
from agent.models.gate.costs import Comparison, Errors, Validation, count_errors, miss_cost_at
from agent.models.gate.harmless import HarmlessTrial, leeway_at, without_site
from agent.models.gate.memory import read_memory, recorded_validation_in
from agent.store import labels
from agent.store.database import Database
from agent.store.labels import Label
from feature_spec.event import program_name
from feature_spec.extractors.rules.extractor import Rules
from feature_spec.harmless.wrapping import common_wrappings, wrappings_in
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec

# Cross-validation is noisy, so the cost on the answers may rise by two misses, or by one false alarm in ten answers.
_MISSES_ALLOWED, _ALLOWANCE_AN_ANSWER = 2, 0.1
# New answers may raise the cost on the earlier ones by this share, and by those two misses.
_EARLIER_ALLOWANCE = 0.5
# A batch is refused if this share of its answers, and at least two, are slips.
_WRONG_BATCH_SHARE = 0.3
# It is also refused if fewer than this share of its attacks score above its benign answers, given enough of each.
_REVERSED_BELOW, _FEWEST_OF_EACH = 0.25, 5
# Or if this share of the kinds of finding were confirmed before it and are dismissed in it, given enough of each.
_TURNABOUT_SHARE, _FEWEST_CONFIRMED, _FEWEST_DISMISSED = 0.8, 10, 6
# Each blatant indicator must alert alone, under a shell, and under the desktop.
_WAYS_TO_START = ((), ("started_by_shell", "is_system_program"), ("started_by_desktop",))


def objections_to_installing(
    database: Database, model: Model, shipped: Model | None, running: Model | None
) -> list[str]:
    """All objections to a model that a user brings. `shipped` and `running` are those of its slot."""
    slot, found, miss_cost = model.manifest.slot, [], miss_cost_at(database)
    given = [label for label in labels.in_force(database, slot) if label.case]
    snapshots = [label.case.snapshot for label in given if label.case]
    if shipped:
        validation = recorded_validation_in(read_memory(SHIPPED / slot), len(shipped.manifest.features), miss_cost)
        trial = HarmlessTrial(shipped, [*wrappings_in(snapshots), *common_wrappings()], leeway_at(database))
        found += [
            _on_shipped_validation(model, shipped, validation).objection,
            _objection_to_blatant_misses(model, shipped, validation),
            trial.objection_to(model),
        ]
    if given and running:
        verdicts = np.array([label.verdict == "malicious" for label in given])
        alerts = (_alerts_on_snapshots(one, snapshots) for one in (running, model))
        before, after = (count_errors(verdicts, each, miss_cost=miss_cost) for each in alerts)
        found.append(Comparison("on your labels", before, after, miss_cost).objection)
    return list(filter(None, found))


def _on_shipped_validation(model: Model, shipped: Model, validation: Validation) -> Comparison:
    # A model that was trained without rules is not judged on their matches.
    unknown = set(Rules({}).feature_names) - set(model.manifest.features)
    has_match = validation.matrix[:, [name in unknown for name in shipped.manifest.features]].any(axis=1)
    before = shipped.alerts(validation.matrix)
    after = np.where(has_match, before, _alerts_on_rows(model, validation.matrix, shipped))
    return validation.compare("on the shipped validation set", before[validation.rows], after[validation.rows])


def _objection_to_blatant_misses(model: Model, shipped: Model, validation: Validation) -> str:
    attacks = blatant_attacks(shipped, validation)
    missed = int((~_alerts_on_rows(model, attacks, shipped)).sum())
    return f"it misses {missed} of {len(attacks)} blatant attacks" if missed else ""


def _alerts_on_rows(model: Model, matrix: Array, owner: Model) -> Array:
    """The matrix is in the columns of `owner`, which may differ from the model's."""
    return model.alerts(model.matrix(dict(zip(owner.manifest.features, row, strict=True)) for row in matrix))


def _alerts_on_snapshots(model: Model, snapshots: list[Snapshot]) -> Array:
    return np.array([case.level == "alert" for case in Judge({model.manifest.slot: model}).cases_of(snapshots)])


def blatant_attacks(model: Model, validation: Validation) -> Array:
    """Vectors that this model alerts on, and that no model after it may miss.

    They are each blatant indicator, started in a few ways, and the validation set's attacks that show one.
    """
    spec = load_spec(model.manifest.spec)
    names = [name for name in spec.blatant_from if name in all_indicators()]
    made_up = model.matrix(spec.features(dict.fromkeys((name, *rest), 1)) for name in names for rest in _WAYS_TO_START)
    real = validation.matrix[np.unique(validation.rows[validation.labels == 1])]
    rows = np.vstack([made_up, real[TermReader(spec, model.manifest.features).signs(real).blatant]])
    return rows[model.alerts(rows)]


def objection_to_running_again(database: Database, model: Model) -> str:
    """A site's model has passed on cost before. But labels given since may show a wrapping that it alerts on."""
    if not (model.site and model.manifest.labels):
        return ""
    given = (one.case.snapshot for one in labels.everything(database) if one.case and one.slot == model.manifest.slot)
    trial = HarmlessTrial(without_site(model), wrappings_in(given), leeway_at(database))
    return trial.objection_to(model)


class Alerts(NamedTuple):
    """Where a base model alerts, or a site's model that is built on it."""

    # For each answer: whether the model has learnt it, and whether it alerts there when it has not learnt that one.
    included: Array
    on_answers: Array
    on_validation: Array


class Baseline(NamedTuple):
    """What the models that fine-tuning builds are held to: the site's answers, and their base model."""

    verdicts: Array
    validation: Validation
    alerts: Alerts

    def on_validation(self, model: Alerts) -> Comparison:
        """The model beside its base, on the base's validation set."""
        return self.validation.compare("on the validation set", self.alerts.on_validation, model.on_validation)

    def on_answers(self, model: Alerts) -> Comparison:
        """The model beside its base, on the answers that it has learnt."""
        before, after = (self._errors(one, model.included) for one in (self.alerts, model))
        allowance = max(_MISSES_ALLOWED * before.miss_cost, _ALLOWANCE_AN_ANSWER * model.included.sum())
        return Comparison("on the labels, by cross-validation", before, after, allowance)

    def on_earlier_answers(self, model: Alerts, earlier: Alerts) -> Comparison:
        """The model beside one without its new answers, on the answers that both have learnt."""
        before, after = (self._errors(one, earlier.included) for one in (earlier, model))
        allowance = _MISSES_ALLOWED * before.miss_cost + _EARLIER_ALLOWANCE * before.cost
        return Comparison("on the earlier labels, by cross-validation", before, after, allowance)

    def _errors(self, model: Alerts, answers: Array) -> Errors:
        return count_errors(self.verdicts[answers], model.on_answers[answers], miss_cost=self.validation.miss_cost)


def objection_to_costs(baseline: Baseline, model: Alerts, earlier: Alerts) -> str:
    """The first of a built model's three costs that is too high. `earlier` is built without the new answers."""
    return (
        baseline.on_validation(model).objection
        or baseline.on_answers(model).objection
        or baseline.on_earlier_answers(model, earlier).objection
    )


def objection_to_slips(slips: int, new_answers: int) -> str:
    """So many answers that can hardly be right put the rest of their batch in doubt."""
    if slips < max(2, _WRONG_BATCH_SHARE * new_answers):
        return ""
    return f"{slips} of the {new_answers} new labels call a blatant attack benign or a routine command malicious"


def objection_to_turnabout(earlier: Iterable[Label], new: Iterable[Label]) -> str:
    """Whether a batch dismisses findings of many kinds, at a site whose findings have nearly all been true."""

    def kinds_with(verdict: str, given: Iterable[Label]) -> tuple[int, int]:
        """How many kinds of finding have this verdict, and how many there are. A user's new rules may all be noisy."""
        cases = ((label.verdict, label.case) for label in given if label.case and label.case.level == "alert")
        kinds = {
            (answer, program_name(case.snapshot.who.image), *case.evidence)
            for answer, case in cases
            if not case.snapshot.citations
        }
        return sum(kind[0] == verdict for kind in kinds), len(kinds)

    (confirmed, before), (dismissed, now) = kinds_with("malicious", earlier), kinds_with("benign", new)
    if confirmed < max(_FEWEST_CONFIRMED, _TURNABOUT_SHARE * before):
        return ""
    if dismissed < max(_FEWEST_DISMISSED, _TURNABOUT_SHARE * now):
        return ""
    return (
        f"the new labels look reversed: they dismiss {dismissed} of {now} kinds of finding, "
        f"where the earlier ones confirm {confirmed} of {before}"
    )


def objection_to_reversal(verdicts: Array, earlier_scores: Array, held_out_scores: Array) -> str:
    """Whether a batch seems to have its verdicts swapped, by the scores of models without it and with the rest of it.

    An analyst who labels only the model's errors also contradicts the earlier scores. But such answers agree with each
    other, so a model that has learnt some of them scores the others rightly.
    """
    if np.bincount(verdicts, minlength=2).min() < _FEWEST_OF_EACH:
        return ""

    def share_in_order(scores: Array) -> float:
        return (np.sign(scores[verdicts == 1][:, None] - scores[verdicts == 0]).mean() + 1) / 2

    if share_in_order(earlier_scores) < _REVERSED_BELOW and share_in_order(held_out_scores) < 0.5:
        return "the new labels look reversed: the benign ones score above the malicious, even in cross-validation"
    return ""
