"""`vedette-train features` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Json, not_both, open_state
from agent.cli.output import print_json
from agent.cli.running import tell
from agent.presentation import counted
from feature_spec.errors import InputError
from trainer.cli.data import DataOptions, Drop, Group, Inputs, LabelColumn, RecipeName, SpecName, Truth, Verdicts
from trainer.cli.writing import Out, refuse_overwriting, write_table, write_wide_table

if TYPE_CHECKING:
    from agent.detection.model import Model
    from trainer.datasets.dataset import Dataset

MODEL_HELP = "A model's folder, or the shipped intrusion or ransomware."
SiteState = Annotated[
    Path | None,
    typer.Option("--state", metavar="DIR", help="Take the model of that name that runs there, but not its history."),
]


def find_model(name: str, state: Path | None) -> tuple["Model", Path]:
    """The model that --model names, and its folder."""
    from agent.models import versions
    from agent.models.files import SHIPPED, load_model, shipped_models

    database = open_state(state) if state else None
    models = versions.running_models(database, refuse=tell) if database else shipped_models()
    if model := models.get(name.lower()):
        promoted = versions.folder_of(database, model.manifest.version) if database else None
        return model, promoted if promoted and promoted.is_dir() else SHIPPED / model.manifest.slot
    if state or not Path(name).is_dir():
        raise InputError(
            f"there is no model {name!r}; give {'' if state else 'a folder or '}one of {', '.join(models)}"
        )
    return load_model(Path(name)), Path(name)


def data_for(model: "Model", options: DataOptions) -> "Dataset":
    """All the rows that the options name, with the columns that a model reads."""
    from agent.models.files import require_runnable
    from trainer.studies.predicting import features_read_by

    manifest, features = model.manifest, features_read_by(model)
    if manifest.spec:
        require_runnable(model)
    elif not options.are_tables:
        raise InputError(f"{manifest.version} was trained on a table that no feature spec computes; give such a table")
    options.spec, options.with_verdicts = manifest.spec, True
    return matched(options.load_all(manifest.detector, features), features, manifest.spec)


def matched(data: "Dataset", features: list[str], spec: str) -> "Dataset":
    """The data with its columns named as a model's features are. It is an error if one is missing."""
    from trainer.datasets.matching import with_features

    data, unseen = with_features(data, features, spec)
    if unseen:
        tell(f"No row shows {counted(len(unseen), 'feature')} of the model's, such as {unseen[0]}, so those are 0.")
    return data


def features(
    inputs: Inputs = None,
    out: Out = None,
    label: LabelColumn = None,
    truth: Truth = None,
    drop: Drop = "",
    group: Group = None,
    recipe_name: RecipeName = None,
    spec: SpecName = None,
    with_verdicts: Verdicts = False,
) -> None:
    """Write the vectors with their names, as CSV that fit, evaluate and predict read back with no options.

    The columns id, group, label and meta_* are no features. Unlabelled recordings get --spec intrusion by default.

    A process has a row for each time that it was scored, and its score is the highest of them.

    meta_use says what reads a row: all; training alone; or scoring alone, where it is history or words.

    A history row has what earlier days say of an act. A words row is scored only by a site's model.

    A meta_too_early row is of an attacker that has shown nothing yet, and is not trained on.
    """
    from trainer.datasets.feature_tables import feature_lines

    refuse_overwriting(out, truth, *(inputs or []))
    options = DataOptions(inputs, label, truth, drop, group, spec, with_verdicts)
    data = options.load_all(options.detector_for(recipe_name))
    write_wide_table(*feature_lines(data), out)
    cases, of_spec = len(set(data.cases)), f" of the {data.spec} spec" if data.spec else ""
    options.conclude(
        f"{counted(len(data), 'row')} for {counted(cases, 'case')}, {len(data.features):,} features{of_spec}"
    )


def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Tables, or recordings and reports.", readable=False)],
    model_name: Annotated[str, typer.Option("--model", metavar="NAME|DIR", help=MODEL_HELP)],
    state: SiteState = None,
    out: Out = None,
    label: LabelColumn = None,
    truth: Truth = None,
    drop: Drop = "",
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Score each row of a table, or each process, as CSV. Columns are matched by name, and others are ignored.

    The verdict is malicious from the threshold on. Each policy's vote goes from -1 (benign) to 1 (attack).

    A process has the score, the votes and the time of its highest-scoring row.
    """
    from trainer.datasets.feature_tables import naming_columns
    from trainer.studies import predicting

    not_both(out=out, json=as_json)
    refuse_overwriting(out, truth, *inputs)
    (model, _), options = find_model(model_name, state), DataOptions(inputs, label, truth, drop, group, None, False)
    cases, (scores, leans, _) = predicting.predict(model, data_for(model, options))
    manifest, alerts = model.manifest, scores >= model.manifest.thresholds.alert
    columns = naming_columns(cases) | {
        "score": scores.tolist(),
        "threshold": [manifest.thresholds.alert] * len(cases),
        "verdict": predicting.verdicts(alerts),
        **{f"vote_{policy.name}": votes for policy, votes in zip(manifest.policies, leans.T.tolist(), strict=True)},
    }
    rows = zip(*columns.values(), strict=True)
    if as_json:
        print_json(dict(zip(columns, row, strict=True)) for row in rows)
    else:
        write_table([columns, *rows], out)
    options.conclude(f"{manifest.version} calls {int(alerts.sum()):,} of {counted(len(cases), 'case')} malicious")
