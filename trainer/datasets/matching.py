"""Finds a model's features among a dataset's columns, by name."""

from dataclasses import replace

from agent.presentation import counted
from feature_spec.errors import InputError
from feature_spec.spec import load_spec
from trainer.datasets.dataset import Dataset
from trainer.datasets.feature_tables import matching_name


def with_features(data: Dataset, features: list[str], spec: str) -> tuple[Dataset, list[str]]:
    """The data with its columns named as these features are, and those of the features that count as zero.

    A feature that telemetry names, such as `exec:sh`, has a column only if some process showed it. Any other needs one.
    """
    if data.spec and spec and data.spec != spec and data.of_processes:
        raise InputError(f"the data has the features of the {data.spec} spec; write it with `features --spec {spec}`")
    wanted, present = set(features), set(data.features)
    spelt: dict[str, list[int]] = {}
    for place, name in enumerate(data.features):
        if name not in wanted:
            spelt.setdefault(matching_name(name), []).append(place)
    names, missing = list(data.features), []
    for name in (name for name in features if name not in present):
        places = spelt.pop(matching_name(name), [])
        if len(places) > 1:
            raise InputError(f"the columns {names[places[0]]!r} and {names[places[1]]!r} may both be {name!r}")
        for place in places:
            names[place] = name
        missing += [] if places else [name]
    views = {name.partition(":")[0] for name in data.features}
    listed = set(load_spec(spec).feature_names if spec else features)
    if lacking := [
        one for one in missing if one in listed or not (data.of_processes or one.partition(":")[0] in views)
    ]:
        shown = ", ".join(lacking[:5]) + (", ..." if lacking[5:] else "")
        raise InputError(f"the data lacks {counted(len(lacking), 'column')} that the model reads: {shown}")
    return replace(data, features=names), missing
