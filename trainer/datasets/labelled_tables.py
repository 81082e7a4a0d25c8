"""Stacks or joins tables, labels their rows, and finds the feature spec that computes their columns."""

import difflib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from agent.detection.model import Array
from feature_spec.errors import InputError
from feature_spec.extractors.provenance_views import ProvenanceViews
from feature_spec.extractors.report_columns import ReportColumns
from feature_spec.spec import SPEC_NAMES, load_spec, spec_reading
from trainer.datasets.dataset import Dataset
from trainer.datasets.tables import Table, header_of, read_table, rows_of, same_name

_ATTACK_WORDS = frozenset(
    ["1", "1.0", "1,0", "true", "yes", "malicious", "malware", "ransomware", "attack", "apt", "positive"]
)
_BENIGN_WORDS = frozenset(["0", "0.0", "0,0", "false", "no", "benign", "goodware", "normal", "clean", "negative"])


@dataclass
class TableOptions:
    """Where a table's labels are, and which of its columns are no features."""

    label: str | None = None
    truth: Path | None = None
    drop: list[str] = field(default_factory=list)
    group: str | None = None
    with_verdicts: bool = False


def parse_label(text: str, where: str) -> int:
    """1 for a word that means attack, and 0 for one that means benign."""
    word = text.strip().lower()
    if word not in _ATTACK_WORDS | _BENIGN_WORDS:
        raise InputError(f"{where}: the label {text[:40]!r} is neither 0 or `benign` nor 1 or `malicious`")
    return int(word in _ATTACK_WORDS)


def load_tables(paths: list[Path], options: TableOptions) -> Dataset:
    """Tables as one dataset: stacked where their columns agree, and otherwise joined."""
    headers = [header_of(path) for path in paths]
    names = {same_name(name): name for header in headers for name in header}
    for name in filter(None, (options.label, options.group, *options.drop)):
        if same_name(name) not in names:
            close = difflib.get_close_matches(same_name(name), names, n=3) or list(names)[:6]
            raise InputError(f"there is no column {name!r}; did you mean {', '.join(names[key] for key in close)}?")
    as_text = {same_name(name) for name in (options.label, options.group) if name}
    dropped = {same_name(name) for name in options.drop}
    _, report_columns = spec_reading(ReportColumns)
    if report_columns.fact_names <= names.keys():
        dropped |= names.keys() - report_columns.column_names(options.with_verdicts)
    layouts: dict[frozenset[str], list[Path]] = {}
    for path, header in zip(paths, headers, strict=True):
        layouts.setdefault(frozenset(map(same_name, header)) - {""}, []).append(path)
    first_is_id = len(layouts) > 1 or options.truth is not None
    stacks = [_stack([read_table(path, as_text, dropped, first_is_id) for path in same]) for same in layouts.values()]
    spec = spec_reading(ProvenanceViews)[0].name if all(map(_name_by_view, stacks)) else ""
    table = stacks[0] if len(stacks) == 1 else _join(stacks)
    if not table.columns:
        raise InputError(f"{table.name}: no column of numbers is left to learn from")
    for name in SPEC_NAMES:
        if not spec and all(load_spec(name).computes(same_name(column)) for column in table.columns):
            spec, table.columns = name, [same_name(column) for column in table.columns]
    notes = (
        {"group": np.array([text.casefold() for text in table.texts[same_name(options.group)]])}
        if options.group
        else {}
    )
    return Dataset(table.columns, table.matrix, _labels(table, options), np.arange(len(table.ids)), spec, notes)


def leaking_columns(data: Dataset) -> list[str]:
    """Columns that are zero for one class and never for the other, as a family or a copy of the label is."""
    sizes = np.bincount(data.labels, minlength=2)
    benign, attacks = (
        np.bincount(data.matrix[np.flatnonzero(data.labels == label)].indices, minlength=len(data.features))
        for label in (0, 1)
    )
    leaking = ((benign == 0) & (attacks == sizes[1])) | ((attacks == 0) & (benign == sizes[0]))
    return [data.features[index] for index in np.flatnonzero(leaking)] if sizes.min() >= 20 else []


def _stack(tables: list[Table]) -> Table:
    first = tables[0]
    for table in tables[1:]:
        places = {same_name(name): index for index, name in enumerate(table.columns)}
        if places.keys() != set(map(same_name, first.columns)):
            raise InputError(f"{first.name} and {table.name} have the same header, but a column is empty in only one")
        order = [places[same_name(name)] for name in first.columns] if table.columns != first.columns else slice(None)
        first.matrix = sparse.vstack([first.matrix, table.matrix[:, order]], format="csr")
        first.ids += table.ids
        first.lines += table.lines
        for key, texts in first.texts.items():
            texts += table.texts[key]
    return first


def _name_by_view(table: Table) -> bool:
    """Give an ADAPT table's columns the names of the provenance spec. False if it is no such table."""
    spec, extractor = spec_reading(ProvenanceViews)
    views = extractor.views.values()
    for view in views:
        if view.table.lower() in table.name.lower():
            table.columns = [f"{view.name}:{column}" for column in table.columns]
            return True
    by_prefix = {view.prefix: view.name for view in views}
    if all(column[:3] in by_prefix for column in table.columns):
        table.columns = [f"{by_prefix[column[:3]]}:{column[3:]}" for column in table.columns]
    elif all(column.startswith("EVENT_") for column in table.columns):
        table.columns = [f"event:{column}" for column in table.columns]
    return all(map(spec.computes, table.columns))


def _join(tables: list[Table]) -> Table:
    """An outer join on the first column, with zeros for what is absent."""
    rows: dict[str, int] = {}
    for table in tables:
        repeated, times = Counter(map(str.casefold, table.ids)).most_common(1)[0] if table.ids else ("", 0)
        if times > 1:
            raise InputError(
                f"{table.name}: tables with different columns are joined on their first, "
                f"but {repeated!r} is in it twice"
            )
        for key in table.ids:
            rows.setdefault(key.casefold(), len(rows))
    uses = Counter(column for table in tables for column in table.columns)
    joined = Table(
        " + ".join(table.name for table in tables), [], sparse.csr_array((0, 0)), list(rows), {}, [0] * len(rows)
    )
    blocks = []
    for table in tables:
        places = np.array([rows[key.casefold()] for key in table.ids], dtype=int)
        ones = np.ones(len(places), np.float32)
        blocks.append(
            sparse.csr_array((ones, (places, np.arange(len(places)))), (len(rows), len(places))) @ table.matrix
        )
        joined.columns += [name if uses[name] == 1 else f"{table.name}:{name}" for name in table.columns]
        for key, texts in table.texts.items():
            column = joined.texts.setdefault(key, [""] * len(rows))
            for place, text in zip(places, texts, strict=True):
                column[place] = column[place] or text
    joined.matrix = sparse.hstack(blocks, format="csr")
    return joined


def _labels(table: Table, options: TableOptions) -> Array:
    if options.label:
        places = (f"line {line}" if line else f"row {key!r}" for line, key in zip(table.lines, table.ids, strict=True))
        texts = zip(table.texts[same_name(options.label)], places, strict=True)
        return np.array([parse_label(text, f"{table.name}, {place}") for text, place in texts], np.int8)
    if options.truth is None:
        raise InputError("a table needs --label COLUMN or --truth FILE")
    attacks = _attack_ids(options.truth)
    labels = np.array([key.casefold() in attacks for key in table.ids], np.int8)
    if not labels.any():
        raise InputError(f"no id in {options.truth} is in the first column of {table.name}: there is one class only")
    return labels


def _attack_ids(truth: Path) -> set[str]:
    """A truth file lists attacks' ids. A second column may give ADAPT's node type, or a label."""
    attacks = set()
    for index, (line, cells) in enumerate(rows_of(truth)):
        kind = cells[1].strip().lower() if len(cells) > 1 else ""
        is_header = index == 0 and kind not in _ATTACK_WORDS | _BENIGN_WORDS
        if "::" in kind or not kind:
            is_attack = kind in ("", "admsubject::node")
        else:
            is_attack = not is_header and bool(parse_label(kind, f"{truth}, line {line}"))
        if is_attack:
            attacks.add(cells[0].strip().casefold())
    return attacks
