"""`vedette-train evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Csv, Json, not_both
from agent.cli.output import print_json, print_table, progress
from agent.cli.running import tell
from feature_spec.errors import InputError
from trainer.cli import data as given
from trainer.cli.data import DataOptions
from trainer.cli.scoring import MODEL_HELP, SiteState, data_for, find_model, matched
from trainer.cli.writing import csv_option, refuse_overwriting, write_table

if TYPE_CHECKING:
    from trainer.datasets.dataset import Dataset
    from trainer.studies.crossvalidation import Split
    from trainer.studies.evaluation import Evaluation

SIMPLE_BASELINE = "logistic_regression"
_MOST_SEEDS = 100
_SHOWN = {
    "auc": "AUC",
    "f1": "F1",
    "fnr": "miss rate",
    "fpr": "false alarms",
    "average_precision": "AP",
    "ndcg": "nDCG",
    "cost": "cost",
}


def evaluate(
    inputs: given.Inputs = None,
    label: given.LabelColumn = None,
    truth: given.Truth = None,
    drop: given.Drop = "",
    recipe_name: given.RecipeName = None,
    model_name: Annotated[
        str | None, typer.Option("--model", metavar="NAME|DIR", help=f"Judge this as it is. {MODEL_HELP}")
    ] = None,
    state: SiteState = None,
    folds: given.Folds = 5,
    seed: given.Seed = 42,
    seeds: Annotated[
        str, typer.Option(metavar="N|A,B", help="How many seeds from --seed on, or a list. Each draws its own folds.")
    ] = "1",
    group: given.Group = None,
    test: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Test on this, instead of on folds.")] = None,
    baselines: Annotated[
        str | None, typer.Option(metavar="all|none|A,B", show_default=f"all; with --model, {SIMPLE_BASELINE}")
    ] = None,
    spec: given.SpecName = None,
    with_verdicts: given.Verdicts = False,
    reward: given.Reward = None,
    predictions: Annotated[
        Path | None, csv_option("Write each case's held-out score, for each seed and method.", "--predictions")
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
) -> None:
    """Measure a recipe's ensemble or a trained model, its policies and the baselines on the same held-out data.

    A figure is worked out from one seed's predictions, pooled over the folds, and then averaged over the seeds.

    With --json or --csv, NAME_low and NAME_high are its 95% interval, and NAME_sd its spread between seeds.
    """
    not_both(json=as_json, csv=as_csv)
    for name, value in {"test": test, "spec": spec, "reward": reward, "recipe": inputs and recipe_name}.items():
        not_both(model=model_name, **{name: value})
    if state and not model_name:
        raise typer.BadParameter("--state needs --model")
    refuse_overwriting(predictions, truth, *(inputs or []), *(test or []))
    names = given.baseline_names(baselines if baselines is not None else SIMPLE_BASELINE if model_name else "all")
    options, chosen = DataOptions(inputs, label, truth, drop, group, spec, with_verdicts), _seeds(seeds, seed)
    if model_name:
        if not inputs and options.detector_for(recipe_name) != find_model(model_name, state)[0].manifest.detector:
            raise typer.BadParameter("that recipe's public data is for the other detector")
        evaluation = _of_model(model_name, state, options, names, folds, chosen)
    else:
        evaluation = _of_recipe(recipe_name, reward, options, test, names, folds, chosen)
    if predictions:
        write_table(evaluation.prediction_rows(), predictions)
    figures = evaluation.figures
    if as_json:
        print_json([figures])
    elif as_csv:
        write_table([["method", *figures["ensemble"]], *([name, *one.values()] for name, one in figures.items())], None)
    else:
        _print(figures)
    for remark in evaluation.remarks():
        tell(remark)


def _seeds(text: str, first: int) -> list[int]:
    try:
        chosen = (
            list(dict.fromkeys(map(int, given.split_list(text)))) if "," in text else range(first, first + int(text))
        )
        if 0 < len(chosen) <= _MOST_SEEDS and all(0 <= one < 2**32 for one in chosen):
            return list(chosen)
    except (ValueError, OverflowError):
        pass
    raise typer.BadParameter(f"--seeds takes a count from 1 to {_MOST_SEEDS}, or a list such as 1,2,3")


def _folds(data: "Dataset", count: int, seed: int) -> list["Split"]:
    from trainer.datasets.dataset import folds

    return [(data.take(training), data.take(held)) for training, held in folds(data, count, seed)]


def _of_recipe(
    recipe_name: str | None,
    reward: str | None,
    options: DataOptions,
    test: list[Path] | None,
    baselines: list[str],
    folds: int,
    seeds: list[int],
) -> "Evaluation":
    from trainer.datasets.dataset import require_both_classes
    from trainer.studies.crossvalidation import Pool
    from trainer.studies.evaluation import Evaluation

    data, recipe = options.load(recipe_name, reward)
    tested = data.real()
    if test:
        tested = replace(options, inputs=test, spec=data.spec or None).load(recipe_name)[0].real()
        tested = matched(tested, data.features, data.spec)
        tested = replace(tested, features=data.features, matrix=tested.columns(data.features))
        for part in (data, tested):
            require_both_classes(part)
    by_seed = {}
    with progress("Training", len(seeds) * (1 + len(baselines))) as advance:
        for seed in seeds:
            pool, splits = Pool(), [(data, tested)] if test else _folds(data, folds, seed)
            pool.add_recipe(recipe, splits, seed)
            advance(1)
            for name in baselines:
                pool.add_baseline(name, splits, seed)
                advance(1)
            by_seed[seed] = pool.by_method()
    return Evaluation(tested, by_seed)


def _of_model(
    model_name: str, state: Path | None, options: DataOptions, baselines: list[str], folds: int, seeds: list[int]
) -> "Evaluation":
    from trainer.datasets.dataset import require_both_classes
    from trainer.studies.crossvalidation import Pool
    from trainer.studies.evaluation import Evaluation
    from trainer.studies.predicting import predict, trained_on

    model, folder = find_model(model_name, state)
    data = options.labelled(data_for(model, options))
    tested, learnt_from = data.real(), data.for_training()
    require_both_classes(tested)
    if seen := trained_on(model, folder, tested):
        tell(f"warning: the model was trained or calibrated on {seen}, so these figures flatter it")
    judged = predict(model, tested)
    try:
        if baselines:
            _folds(learnt_from, folds, seeds[0])
            tell(f"The model is judged as it is. Baselines are trained on this data, in {folds} folds.")
    except InputError as error:
        baselines = []
        tell(f"warning: no baseline can be trained beside the model: {error}")
    by_seed = {}
    with progress("Training", len(seeds) * len(baselines)) as advance:
        for seed in seeds:
            pool, splits = Pool(), _folds(learnt_from, folds, seed) if baselines else []
            pool.add_model(model, -1, *judged)
            for name in baselines:
                pool.add_baseline(name, splits, seed)
                advance(1)
            by_seed[seed] = pool.by_method()
    return Evaluation(tested, by_seed)


def _print(figures: dict[str, dict[str, float]]) -> None:
    def shown(value: float, key: str) -> str:
        return f"{value:.1f}".removesuffix(".0") if key == "cost" else f"{value:.4f}"

    def interval(one: dict[str, float], key: str) -> str:
        digits = 0 if key == "cost" else 4
        return f"{one[f'{key}_low']:.{digits}f}-{one[f'{key}_high']:.{digits}f}"

    rows = ((name, *(shown(one[key], key) for key in _SHOWN)) for name, one in figures.items())
    title = "Pooled held-out predictions (cost: 4 a miss, 1 a false alarm)"
    print_table(title, ("model", *_SHOWN.values()), rows, ("model",))
    if keys := [key for key in ("auc", "f1", "fnr", "fpr", "cost") if f"{key}_low" in figures["ensemble"]]:
        rows = ((name, *(interval(one, key) for key in keys)) for name, one in figures.items())
        print_table("95% intervals", ("model", *(_SHOWN[key] for key in keys)), rows, ("model",))
