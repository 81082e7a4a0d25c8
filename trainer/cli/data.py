"""The options that name labelled data, and loading it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.running import tell
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from agent.cli.inputs import Inputs as ReplayInputs
    from trainer.datasets.collector import Collector
    from trainer.datasets.dataset import Dataset
    from trainer.recipe import Recipe

USUAL_RECIPE, TABLE_RECIPE = "ransomware", "tables"
# This recipe has an autoencoder, and so can learn from few attacks or none.
ANOMALY_RECIPE = "intrusion"
_NO_LABELS = (
    "there are no labels: a table needs --label COLUMN or --truth FILE, "
    "and recordings need folders named benign and malicious, or --truth FILE"
)

Inputs = Annotated[
    list[Path] | None,
    typer.Argument(help="Tables, or recordings and reports. With none, the recipe's public data.", readable=False),
]
LabelColumn = Annotated[
    str | None, typer.Option("--label", metavar="COLUMN", help="The column that says attack or benign.")
]
Truth = Annotated[Path | None, typer.Option(metavar="FILE", help="The attacks' ids, or a label for each recording.")]
Drop = Annotated[str, typer.Option(metavar="A,B", help="Columns that are no features.")]
Group = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Keep each group (family, host) on one side of a split.")
]
RecipeName = Annotated[str | None, typer.Option("--recipe", metavar="NAME", help="A bundled recipe or a YAML file.")]
SpecName = Annotated[str | None, typer.Option("--spec", metavar="NAME", help="The feature spec for recordings.")]
Verdicts = Annotated[
    bool, typer.Option("--with-verdicts", help="Keep the columns that carry the sandbox's own verdict.")
]
Reward = Annotated[str | None, typer.Option(metavar="R1|R2|MISS:FALSE_ALARM", help="Instead of the recipe's reward.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]
Folds = Annotated[int, typer.Option(min=2)]


def split_list(text: str) -> list[str]:
    """The distinct entries of a list with commas."""
    return list(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))


def baseline_names(text: str) -> list[str]:
    """The baselines that --baselines names."""
    from trainer.studies.baselines import BASELINES

    names = {"all": list(BASELINES), "none": []}.get(text.lower(), split_list(text.lower()))
    if not BASELINES.keys() >= set(names):
        raise typer.BadParameter(f"the baselines are all, none, or some of {', '.join(BASELINES)}")
    return names


@dataclass
class DataOptions:
    """The options that say what data to load, and how it is labelled."""

    inputs: list[Path] | None
    label: str | None
    truth: Path | None
    drop: str
    group: str | None
    spec: str | None
    with_verdicts: bool
    # The reader of unlabelled recordings, once they have been read.
    _replayed: "ReplayInputs | None" = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.label and self.truth:
            raise typer.BadParameter("give --label or --truth, not both")
        for path in self.inputs or []:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")

    def load(
        self, recipe_name: str | None, reward: str | None = None, for_tables: str = TABLE_RECIPE
    ) -> tuple["Dataset", "Recipe"]:
        """The rows to train on, and the recipe."""
        import msgspec

        from trainer.datasets.collector import Collector
        from trainer.datasets.labelled_tables import leaking_columns
        from trainer.recipe import load_recipe
        from trainer.rewards import parse_reward

        if reward:
            parse_reward(reward)
        if self.are_tables:
            if not (self.label or self.truth or self._is_feature_table):
                raise InputError(_NO_LABELS)
            named = load_recipe(recipe_name) if recipe_name else None
            data = self.labelled(self._load_tables()).for_training()
            recipe = named or self._recipe_for_table(data, for_tables)
            if leaks := leaking_columns(data):
                tell(
                    "warning: each of these columns alone gives the label away; "
                    f"--drop any that is no feature: {', '.join(leaks[:8])}"
                )
        else:
            recipe = load_recipe(self._name_of_recipe(recipe_name))
            data = self.labelled(self._load_recordings(recipe.detector, Collector))
        if reward:
            members = [msgspec.structs.replace(member, reward=None) for member in recipe.policies]
            recipe = msgspec.structs.replace(recipe, reward=reward, policies=members)
        return data, recipe

    def detector_for(self, recipe_name: str | None) -> str:
        """The detector whose features recordings get, as for `load`. Tables have theirs."""
        from trainer.recipe import load_recipe

        return "" if self.are_tables else load_recipe(self._name_of_recipe(recipe_name)).detector

    def load_all(self, detector: str, only: list[str] | None = None) -> "Dataset":
        """Every row, labelled or not, and also those that are only scored. Of a table, `only` these are read."""
        from agent.cli.inputs import Inputs as ReplayInputs
        from trainer.datasets.labelled_recordings import load_unlabelled
        from trainer.datasets.scored_rows import ScoredRows

        if self.are_tables:
            data = self._load_tables(only)
        elif not self.inputs or self.truth or (self._folder_labels and None not in self._folder_labels):
            data = self._load_recordings(detector, ScoredRows)
        else:
            self._refuse_table_options()
            self._replayed = ReplayInputs(self.inputs, None, None)
            data = load_unlabelled(self._replayed, self.spec or detector, self.with_verdicts)
        if not len(data):
            nothing = f"the recordings hold nothing that the {data.spec} spec describes"
            raise InputError("the table has no rows" if self.are_tables else nothing)
        return data

    def labelled(self, data: "Dataset") -> "Dataset":
        """Only the rows that have a label. It says how many there are."""
        import numpy as np

        from trainer.datasets.dataset import UNLABELLED

        if len(data) and (data.labels == UNLABELLED).all():
            raise InputError(_NO_LABELS)
        left_out = len(np.unique(data.cases[data.labels == UNLABELLED]))
        data = data.take(np.flatnonzero(data.labels != UNLABELLED)) if left_out else data
        real = data.real()
        labels = real.by_case(real.labels)[0]
        tell(
            f"{int(labels.sum()):,} attacks and {int((labels == 0).sum()):,} benign cases, "
            f"with {len(data.features):,} features" + (f"; {left_out:,} with no label are left out" if left_out else "")
        )
        return data

    def conclude(self, result: str) -> None:
        """Say what came of the data. As for `replay`, a recording that could not be read is a failure."""
        (self._replayed.conclude if self._replayed else tell)(result)

    def _recipe_for_table(self, data: "Dataset", default: str) -> "Recipe":
        """`intrusion` with a truth file or with no attack. The features of recordings get their detector's recipe."""
        from trainer.recipe import load_recipe

        if data.of_processes and data.spec in (USUAL_RECIPE, ANOMALY_RECIPE) and data.labels.any():
            default = data.spec
        elif self.truth or (data.of_processes and not data.labels.any()):
            return load_recipe(ANOMALY_RECIPE)
        recipe = load_recipe(default)
        tell(f"This is for the {recipe.detector} detector. To choose, give --recipe ransomware or intrusion.")
        return recipe

    def _name_of_recipe(self, given: str | None) -> str:
        """For recordings. It is `intrusion` if none is malicious."""
        if not self.inputs and (given is None or self.label or self.truth):
            raise typer.BadParameter("name some data, or give only --recipe to use that recipe's public data")
        return given or (self._recipe_for_recordings() if self.truth or 1 in self._folder_labels else ANOMALY_RECIPE)

    def _recipe_for_recordings(self) -> str:
        """The recipe of the detector that the malicious recordings suit."""
        from trainer.datasets.labelled_recordings import are_whole_reports, share_of_attacks_seen
        from trainer.recipe import load_recipe

        inputs = self.inputs or []
        if self.spec in (USUAL_RECIPE, ANOMALY_RECIPE):
            name, why = self.spec, "--spec names it"
        elif self.spec or are_whole_reports(inputs, self.truth):
            name, why = TABLE_RECIPE, "that is the default for other specs and for whole reports"
        else:
            share = share_of_attacks_seen(inputs, self.truth, USUAL_RECIPE)
            name = USUAL_RECIPE if share >= 0.5 else ANOMALY_RECIPE
            why = f"{share:.0%} of the malicious recordings show ransomware's work on files"
        detector = load_recipe(name).detector
        tell(f"This is for the {detector} detector, since {why}. To choose, give --recipe ransomware or intrusion.")
        return name

    @cached_property
    def are_tables(self) -> bool:
        """Whether the inputs are tables rather than recordings."""
        from trainer.datasets.labelled_recordings import folder_label, is_telemetry

        if not self.inputs or self.label or self._is_feature_table:
            return bool(self.inputs)
        if not self.truth and folder_label(self.inputs[0]) is not None:
            return False
        if any(path.is_dir() or is_telemetry(path) for path in self.inputs):
            return False
        # Anything else is a damaged recording, of which its reader can say more.
        has_columns = len(self._header) > 1 and not self._header[0].startswith(("{", "[", "<"))
        return bool(self.truth) or has_columns or ".csv" in self.inputs[0].name.lower()

    @cached_property
    def _header(self) -> list[str]:
        """That of the first input, if it can be read as a table."""
        from trainer.datasets.tables import header_of

        with suppress(InputError):
            return header_of(self.inputs[0]) if self.inputs else []
        return []

    @property
    def _is_feature_table(self) -> bool:
        from trainer.datasets.feature_tables import is_feature_table

        return is_feature_table(self._header)

    @cached_property
    def _folder_labels(self) -> set[int | None]:
        """Those of the recordings. A note that lies beside their folders has none, and does not count."""
        from feature_spec.decoding.files import files_under
        from trainer.datasets.labelled_recordings import folder_label, is_telemetry

        labels = {file: folder_label(file) for file in files_under(self.inputs or [])}
        found = set(labels.values()) - {None}
        unlabelled = (file for file, label in labels.items() if label is None)
        return (
            found | {None} if any(file in (self.inputs or []) or is_telemetry(file) for file in unlabelled) else found
        )

    def _load_tables(self, only: list[str] | None = None) -> "Dataset":
        from trainer.datasets.labelled_tables import TableOptions, load_tables

        options = TableOptions(self.label, self.truth, split_list(self.drop), self.group, self.with_verdicts, only)
        return load_tables(self.inputs or [], options)

    def _refuse_table_options(self) -> None:
        if self.drop or (self.group and not self.truth):
            raise typer.BadParameter("--drop is for tables, and --group needs a table or a label file")

    def _load_recordings(self, detector: str, gather: type["Collector"]) -> "Dataset":
        from trainer.datasets.corpus import load_corpus
        from trainer.datasets.labelled_recordings import load_recordings

        if not self.inputs:
            return load_corpus(detector)
        self._refuse_table_options()
        return load_recordings(self.inputs, self.truth, self.spec, detector, self.with_verdicts, self.group, gather)
