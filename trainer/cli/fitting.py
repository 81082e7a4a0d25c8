"""`vedette-train fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.running import tell
from trainer.cli.data import (
    DataOptions,
    Drop,
    Inputs,
    LabelColumn,
    RecipeName,
    Reward,
    Seed,
    SpecName,
    Truth,
    Verdicts,
)

if TYPE_CHECKING:
    from trainer.datasets.dataset import Dataset
    from trainer.recipe import Recipe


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
    """Train a model. Benign recordings alone give a baseline model.

    Without --recipe it trains ransomware if half of the malicious recordings show its file work, and else intrusion.
    """
    from trainer.datasets.dataset import require_both_classes

    data, recipe = DataOptions(inputs, label, truth, drop, None, spec, with_verdicts).load(recipe_name, reward)
    if len(data) and not data.labels.any() and recipe.autoencoder:
        tell("There is no attack to learn from, so this is a baseline model: it flags what is unlike these recordings.")
    else:
        require_both_classes(data)
    fit_and_save(recipe, data, seed, out)
