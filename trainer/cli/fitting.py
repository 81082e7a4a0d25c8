"""`vedette-train fit` and `evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Json
from agent.cli.output import print_json, print_table, progress
from agent.cli.running import tell
from feature_spec.errors import InputError
from trainer.cli.data import (
    DataOptions,
    Drop,
    Folds,
    Group,
    Inputs,
    LabelColumn,
    RecipeName,
    Reward,
    Seed,
    SpecName,
    Truth,
    Verdicts,
    baseline_names,
)

if TYPE_CHECKING:
    from trainer.datasets.dataset import Dataset
    from trainer.recipe import Recipe

_SHOWN = {
    "auc": "AUC",
    "f1": "F1",
    "fnr": "miss rate",
    "fpr": "false alarms",
    "average_precision": "AP",
    "ndcg": "nDCG",
}


def fit_and_save(recipe: "Recipe", data: "Dataset", seed: int, folder: Path) -> None:
    """Train one model, write it with its memory, and say how to run it."""
    from agent.models.gate.costs import count_errors
    from trainer.learning.memory import save_learner
    from trainer.learning.scoring import assess
    from trainer.learning.training import train_models

    folder.mkdir(parents=True, exist_ok=True)
    (learner,) = train_models(recipe, [(data, seed)], keep_validation=True)
    manifest = learner.model.manifest
    validation = learner.validation
    alerts = assess(learner.model, validation).scores >= manifest.thresholds.alert
    errors = count_errors(validation.labels, alerts, validation.cases)
    manifest.figures = {f"validation_{name}": getattr(errors, name) for name in ("misses", "false_alarms", "cost")}
    save_learner(learner, folder)
    tell(f"Wrote {manifest.version}, a model for the {recipe.detector} detector, to {folder}.")
    if manifest.spec:
        tell(f"To run it: vedette models install {folder}")
    else:
        tell("No feature spec computes this table's columns, so the agent cannot run the model (see docs/training.md).")


def fit(
    inputs: Inputs = None,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The model folder to write.")] = Path("model"),
    recipe_name: RecipeName = None,
    label: LabelColumn = None,
    truth: Truth = None,
    drop: Drop = "",
    spec: SpecName = None,
    with_verdicts: Verdicts = False,
    reward: Reward = None,
    seed: Seed = 42,
) -> None:
    """Train a model. Benign recordings alone give a baseline model."""
    from trainer.datasets.dataset import require_both_classes

    data, recipe = DataOptions(inputs, label, truth, drop, None, spec, with_verdicts).load(recipe_name, reward)
    if len(data) and not data.labels.any() and recipe.autoencoder:
        tell("There is no attack to learn from, so this is a baseline model: it flags what is unlike these recordings.")
    else:
        require_both_classes(data)
    fit_and_save(recipe, data, seed, out)


def evaluate(
    inputs: Inputs = None,
    label: LabelColumn = None,
    truth: Truth = None,
    drop: Drop = "",
    recipe_name: RecipeName = None,
    folds: Folds = 5,
    seed: Seed = 42,
    group: Group = None,
    test: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Test on this, instead of on folds.")] = None,
    baselines: Annotated[str, typer.Option(metavar="all|none|A,B")] = "all",
    spec: SpecName = None,
    with_verdicts: Verdicts = False,
    reward: Reward = None,
    as_json: Json = False,
) -> None:
    """Measure a recipe's ensemble, its policies and the baselines on the same held-out data."""
    from trainer.datasets import dataset
    from trainer.studies.crossvalidation import evaluate_splits

    names, options = baseline_names(baselines), DataOptions(inputs, label, truth, drop, group, spec, with_verdicts)
    data, recipe = options.load(recipe_name, reward)
    if test:
        tested, _ = replace(options, inputs=test).load(recipe_name)
        missing = sorted(set(data.features) - set(tested.features))
        if missing and not data.spec:
            raise InputError(f"the test data lacks the columns {', '.join(missing[:5])}")
        for part in (data, tested):
            dataset.require_both_classes(part)
        splits = [(data, replace(tested, features=data.features, matrix=tested.columns(data.features)))]
    else:
        splits = [(data.take(training), data.take(held)) for training, held in dataset.folds(data, folds, seed)]
    with progress("Training", 1 + len(names)) as advance:
        results = evaluate_splits(splits, recipe, names, seed, advance)
    if as_json:
        print_json([results])
        return
    rows = ((name, *(f"{metrics[key]:.4f}" for key in _SHOWN), metrics["cost"]) for name, metrics in results.items())
    print_table(
        "Pooled held-out predictions (cost: 4 a miss, 1 a false alarm)",
        ("model", *_SHOWN.values(), "cost"),
        rows,
        ("model",),
    )
