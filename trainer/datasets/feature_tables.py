"""The table that `vedette-train features` writes. It has a dataset's notes too, so it reads back whole."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from agent.detection.model import Array
from agent.presentation import from_spreadsheet_cell, spreadsheet_cell
from feature_spec.errors import InputError
from trainer.datasets.dataset import UNLABELLED, Dataset
from trainer.datasets.tables import Table, same_name

_PREFIX = "meta_"
SPEC_COLUMN = "meta_spec"
_USES = ("all", "training", "history", "words")


def _one_of(*allowed: str) -> Callable[[str], str]:
    return lambda text: allowed[allowed.index(text.lower())]


# The notes that say which process a row is of.
NAMING = ("recording", "report", "host", "pid", "program", "time")
# How each note is read from its cell.
_NOTES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys((*NAMING, "site"), from_spreadsheet_cell),
    "origin": _one_of("real", "workload", "synthetic"),
    "rules": _one_of("off", "on", "unsure"),
    "use": _one_of(*_USES),
    "too_early": lambda text: _one_of("0", "0.0", "false", "1", "1.0", "true")(text) in ("1", "1.0", "true"),
    "words": lambda text: tuple(int(key, 16) for key in text.split()),
}
_NOTE_COLUMNS = {_PREFIX + name for name in _NOTES} | {SPEC_COLUMN}
OWN_COLUMNS = frozenset({"id", "group", "label", *_NOTE_COLUMNS})


def is_feature_table(header: Iterable[str]) -> bool:
    """Whether `features` wrote it. It may since have lost some columns."""
    return not _NOTE_COLUMNS.isdisjoint(map(same_name, header))


def naming_columns(data: Dataset) -> dict[str, list[Any]]:
    """The columns that say what each row is: its id, its process, and its group and label where those are known."""
    columns = {"id": data.notes["id"].tolist()}
    columns |= {_PREFIX + name: data.notes[name].tolist() for name in NAMING if name in data.notes}
    if "group" in data.notes:
        columns["group"] = data.notes["group"].tolist()
    if (data.labels != UNLABELLED).any():
        columns["label"] = [None if label == UNLABELLED else label for label in data.labels.tolist()]
    return columns


def feature_lines(data: Dataset) -> tuple[list[str], Iterator[tuple[list[Any], list[str]]]]:
    """The header; and for each row the cells before its features, and its features as text."""
    if taken := [name for name in data.features if same_name(name) in OWN_COLUMNS]:
        raise InputError(f"a feature cannot be named {taken[0]!r} in this table; rename that column, or --drop it")
    columns = naming_columns(data) | {SPEC_COLUMN: [data.spec] * len(data)}
    written: dict[str, Callable[[Any], Any]] = {"too_early": int, "words": lambda keys: " ".join(map(hex, keys))}
    for name in (name for name in _NOTES if name in data.notes and name not in NAMING):
        columns[_PREFIX + name] = list(map(written.get(name, str), data.notes[name]))
    return [*columns, *data.features], zip(map(list, zip(*columns.values(), strict=True)), _as_text(data), strict=True)


def _as_text(data: Dataset) -> Iterator[list[str]]:
    """Each value in the fewest digits that read back the same."""
    distinct, places = np.unique(data.matrix.data.astype(np.float32), return_inverse=True)
    texts = np.array([np.format_float_positional(value, trim="-") for value in distinct], object)[places].tolist()
    columns = data.matrix.indices.tolist()
    for start, end in pairwise(data.matrix.indptr.tolist()):
        cells = ["0"] * len(data.features)
        for place in range(start, end):
            cells[columns[place]] = texts[place]
        yield cells


def notes_in(table: Table) -> dict[str, Array]:
    """The notes that a table of features has."""
    notes = {}
    for name, read in _NOTES.items():
        if (texts := table.texts.get(_PREFIX + name)) is not None:
            values = np.empty(len(texts), bool if name == "too_early" else object)
            for row, text in enumerate(texts):
                try:
                    values[row] = read(text)
                except ValueError:
                    where = f"{table.name}, line {table.lines[row]}, column {_PREFIX + name!r}"
                    raise InputError(f"{where}: `features` never writes {text[:40]!r} there") from None
            notes[name] = values
    return notes


def cases_in(notes: dict[str, Array], labels: Array) -> Array:
    """Rows with one recording and id are one process. Cases are numbered in the order of their first rows."""
    if "recording" not in notes:
        return np.arange(len(labels))
    numbers: dict[tuple[str, str], int] = {}
    keys = zip(notes["recording"], notes["id"], strict=True)
    cases = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    for row in np.flatnonzero(labels != labels[np.unique(cases, return_index=True)[1]][cases])[:1]:
        raise InputError(f"the rows of the process {notes['id'][row]} in {notes['recording'][row]} differ in label")
    return cases


def matching_name(name: str) -> str:
    """A feature's name, whatever its case and separators, and whether or not it has been through a table."""
    return same_name(spreadsheet_cell(from_spreadsheet_cell(name)))
