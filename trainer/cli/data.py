"""The options that name labelled data, and loading it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.running import tell
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from trainer.datasets.dataset import Dataset
    from trainer.recipe import Recipe

USUAL_RECIPE, TABLE_RECIPE = "ransomware", "tables"
# This recipe has an autoencoder, and so can learn from few attacks or none.
ANOMALY_RECIPE = "intrusion"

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

    def load(
        self, recipe_name: str | None, reward: str | None = None, for_tables: str = TABLE_RECIPE
    ) -> tuple["Dataset", "Recipe"]:
        """Without --recipe: `intrusion` for a table with a truth file and for benign recordings alone."""
        import msgspec

        from trainer.recipe import load_recipe
        from trainer.rewards import parse_reward

        if self.label and self.truth:
            raise typer.BadParameter("give --label or --truth, not both")
        if not self.inputs and (recipe_name is None or self.label or self.truth):
            raise typer.BadParameter("name some data, or give only --recipe to use that recipe's public data")
        for path in self.inputs or []:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
        tables = self._are_tables()
        benign_only = not tables and not self.truth and not self._has_malicious_folder()
        if not recipe_name and (benign_only or (tables and self.truth)):
            recipe_name = ANOMALY_RECIPE
        recipe = load_recipe(recipe_name or (for_tables if tables else self._recipe_for_recordings()))
        if not recipe_name and tables:
            tell(f"This is for the {recipe.detector} detector. To choose, give --recipe ransomware or intrusion.")
        if reward:
            parse_reward(reward)
            members = [msgspec.structs.replace(member, reward=None) for member in recipe.policies]
            recipe = msgspec.structs.replace(recipe, reward=reward, policies=members)
        data = self._load_tables() if tables else self._load_recordings(recipe.detector)
        real = data.real()
        labels = real.by_case(real.labels)[0]
        tell(
            f"{int(labels.sum()):,} attacks and {int((labels == 0).sum()):,} benign cases, "
            f"with {len(data.features):,} features"
        )
        return data, recipe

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

    def _are_tables(self) -> bool:
        from trainer.datasets.labelled_recordings import is_telemetry

        if self.label or not self.inputs:
            return bool(self.label)
        return bool(self.truth) and not self.inputs[0].is_dir() and not is_telemetry(self.inputs[0])

    def _has_malicious_folder(self) -> bool:
        from feature_spec.decoding.files import files_under

        return any(
            part.lower() == "malicious" for file in files_under(self.inputs or []) for part in file.absolute().parts
        )

    def _load_tables(self) -> "Dataset":
        from trainer.datasets.labelled_tables import TableOptions, leaking_columns, load_tables

        options = TableOptions(self.label, self.truth, split_list(self.drop), self.group, self.with_verdicts)
        data = load_tables(self.inputs or [], options)
        if leaks := leaking_columns(data):
            tell(
                "warning: each of these columns alone gives the label away; "
                f"--drop any that is no feature: {', '.join(leaks[:8])}"
            )
        return data

    def _load_recordings(self, detector: str) -> "Dataset":
        from trainer.datasets.corpus import load_corpus
        from trainer.datasets.labelled_recordings import load_recordings

        if not self.inputs:
            return load_corpus(detector)
        if self.drop or (self.group and not self.truth):
            raise typer.BadParameter("--drop is for tables, and --group needs a table or a label file")
        return load_recordings(self.inputs, self.truth, self.spec, detector, self.with_verdicts, self.group)
