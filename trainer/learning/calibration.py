"""Sets a trained model's vote weights, calibration and thresholds."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, roc_auc_score

from agent.detection.model import Array, Calibration, Model, sigmoid
from trainer.datasets.dataset import Dataset
from trainer.learning.examples import Examples
from trainer.learning.scoring import assess, on_distinct_rows
from trainer.recipe import Recipe
from trainer.rewards import parse_reward

# The shares of benign processes that may be asked about for their novelty, and for a low margin.
NOVEL_SHARE = 0.002
DOUBTED_SHARE = 0.005


def calibrate(model: Model, recipe: Recipe, examples: Examples, validation: Dataset, everything: Dataset) -> None:
    """Votes and scores are fitted on the validation data. Thresholds need more, so they use every benign process."""
    manifest = model.manifest
    weigh_votes(model, recipe, validation)
    benign = everything.take(np.flatnonzero((everything.labels == 0) & ~everything.synthetic))
    _, leans, novelty = assess(model, benign)
    highest_novelty = benign.by_case(novelty)[1]
    if model.autoencoder:
        manifest.thresholds.novelty = above_all_but(highest_novelty, NOVEL_SHARE)
    if not model.policies:
        # AE-RL: with no attack to learn from, what reconstructs worst is flagged.
        limit = above_all_but(highest_novelty, recipe.false_alarm_budget)
        manifest.calibration = Calibration(0, 8, -8 * limit)
        manifest.thresholds.novelty = above_all_but(highest_novelty, 10 * recipe.false_alarm_budget)
    elif validation.of_processes:
        _calibrate_to_even_odds(model, validation)
        doubted = above_all_but(benign.by_case(leans.mean(axis=1))[1], DOUBTED_SHARE)
        manifest.thresholds.margin = float(np.clip(-doubted, 0.1, manifest.thresholds.margin))
        # A row without evidence raises no alert, however the policies lean, so it spends none of the budget.
        (may_alert,) = on_distinct_rows(benign.columns(manifest.features), lambda rows: (model.has_evidence(rows),))
        votes = np.where(may_alert, model.combine(leans), -1)
        limit = max(0.0, above_all_but(benign.by_case(votes)[1], recipe.false_alarm_budget))
        manifest.thresholds.alert = float(
            sigmoid(np.array(max(manifest.calibration.lean * limit + manifest.calibration.bias, 0)))
        )
    elif recipe.threshold == "calibrated":
        calibrate_to_prevalence(model, recipe, examples)


def weigh_votes(model: Model, recipe: Recipe, validation: Dataset) -> None:
    """Where the recipe asks for it, weigh each policy by its AUC."""
    if recipe.vote.startswith("auc") and len(set(validation.labels)) == 2:
        for policy, leans in zip(model.manifest.policies, assess(model, validation).leans.T, strict=True):
            policy.weight = max(float(roc_auc_score(*validation.by_case(leans))), 0.01)


def above_all_but(values: Array, share: float) -> float:
    """The lowest threshold that at most this share of the values reach."""
    return float(np.sort(values)[::-1][int(share * len(values))]) + 1e-6


def _calibrate_to_even_odds(model: Model, validation: Dataset) -> None:
    """A host's share of attacks is unknown, so the score is the chance of attack if both classes were as common."""
    labels, highest = validation.by_case(model.combine(assess(model, validation).leans))
    fitted = LogisticRegression(C=300 / len(labels), class_weight="balanced").fit(highest[:, None], labels)
    model.manifest.calibration = Calibration(max(float(fitted.coef_[0, 0]), 1.0), 0, float(fitted.intercept_[0]))


def calibrate_to_prevalence(model: Model, recipe: Recipe, examples: Examples) -> None:
    """Balanced sampling overstates attacks, so the score is refitted to their real share.

    With very few attacks no score may reach the reward's break-even, and the model would be silent. So it also alerts
    down to where its training rows give the best F2.
    """
    _, leans, novelty = model.assess(examples.matrix)
    inputs = np.column_stack([model.combine(leans), novelty])
    fitted = LogisticRegression(C=10).fit(inputs, examples.labels, sample_weight=examples.counts)
    lean, novel = fitted.coef_[0]
    model.manifest.calibration = Calibration(float(lean), float(novel), float(fitted.intercept_[0]))
    best = _threshold_of_best_f2(fitted.predict_proba(inputs)[:, 1], examples)
    model.manifest.thresholds.alert = min(parse_reward(recipe.reward).break_even, best)


def _threshold_of_best_f2(scores: Array, examples: Examples) -> float:
    """Halfway to the next lower score, so that a new attack need not score quite as high as one that was trained on."""
    precision, recall, thresholds = precision_recall_curve(examples.labels, scores, sample_weight=examples.counts)
    best = int((precision * recall / np.maximum(4 * precision + recall, 1e-12))[:-1].argmax())
    # If flagging everything is best, the scores say nothing.
    return float(thresholds[best - 1 : best + 1].mean()) if best else 1.0
