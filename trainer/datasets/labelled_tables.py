"""Stacks or joins tables, labels their rows, and finds the feature spec that computes their columns."""

import difflib
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from agent.detection.model import Array
from agent.presentation import from_spreadsheet_cell
from feature_spec.errors import InputError
from feature_spec.extractors.provenance_views import ProvenanceViews
from feature_spec.extractors.report_columns import ReportColumns
from feature_spec.spec import SPEC_NAMES, load_spec, spec_reading
from trainer.datasets.dataset import UNLABELLED, Dataset
from trainer.datasets.feature_tables import (
    OWN_COLUMNS,
    SPEC_COLUMN,
    cases_in,
    is_feature_table,
    matching_name,
    notes_in,
)
from trainer.datasets.tables import ID_NAME, Table, header_of, read_table, rows_of, same_name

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
    # The features of a model that is to score the table. Other columns are then not read.
    only: list[str] | None = None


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
    is_own = is_feature_table(names)
    if is_own:
        label = options.label or (None if options.truth else names.get("label"))
        group = options.group or (None if "group" in map(same_name, options.drop) else names.get("group"))
        options = replace(options, label=label, group=group)
    dropped = _unread_columns(set(names), options, is_own)
    as_text = {same_name(name) for name in (options.label, options.group) if name}
    may_name = {key for key in dropped - as_text if key in ("id", "name") or (key and ID_NAME.fullmatch(key))}
    as_text |= may_name | (OWN_COLUMNS & names.keys() if is_own else set())
    layouts: dict[frozenset[str], list[Path]] = {}
    for path, header in zip(paths, headers, strict=True):
        layouts.setdefault(frozenset(map(same_name, header)) - {""}, []).append(path)
    if is_own and len(layouts) > 1:
        raise InputError("tables that `features` wrote can be given together only if they have the same columns")
    first = same_name(headers[0][0])
    is_keyed = len(layouts) > 1 or (options.truth is not None and not is_own)
    is_read = options.only is not None and first in map(matching_name, options.only)

    def read(path: Path) -> Table:
        looks_like_id = bool(ID_NAME.fullmatch(headers[paths.index(path)][0])) and not is_read
        return read_table(path, as_text, dropped, is_keyed or looks_like_id)

    stacks = [_stack(list(map(read, same))) for same in layouts.values()]
    is_provenance = all(map(_name_by_view, stacks))
    table = stacks[0] if len(stacks) == 1 else _join(stacks)
    if not table.columns and options.only is None:
        raise InputError(f"{table.name}: no column of numbers is left to learn from")
    spec = spec_reading(ProvenanceViews)[0].name if is_provenance else _name_by_spec(table)
    if not is_keyed:
        has_names = bool(first and ID_NAME.fullmatch(first) and not is_read) or first in dropped - as_text - {""}
        table.ids = _ids(table, [key for key in names if key in may_name], has_names)
    notes = {"id": np.array(table.ids, object)} | (notes_in(table) if is_own else {})
    if options.group:
        # Letter case does not tell groups apart. Recordings keep their spelling, and so get the same folds.
        spelt: dict[str, str] = {}
        groups = map(from_spreadsheet_cell, table.texts[same_name(options.group)])
        notes["group"] = np.array(
            [spelt.setdefault(one.casefold(), one if is_own else one.casefold()) for one in groups], object
        )
    if is_own:
        table.columns = list(map(from_spreadsheet_cell, table.columns))
        spec = _written_spec(table) or spec
    labels = _labels(table, options, may_be_empty=is_own or options.only is not None)
    return Dataset(table.columns, table.matrix, labels, cases_in(notes, labels), spec, notes)


def _unread_columns(keys: set[str], options: TableOptions, is_own: bool) -> set[str]:
    """Those that are no features, by `same_name`."""
    dropped = {same_name(name) for name in options.drop}
    if is_own:
        if "meta_recording" in keys and "id" not in keys:
            raise InputError("the table has lost its column `id`, which says which rows are one process")
        # pandas saves its index as a column with no name.
        dropped |= OWN_COLUMNS | {key for key in keys if not key or key.startswith("unnamed:")}
    if options.only is None:
        _, report_columns = spec_reading(ReportColumns)
        if report_columns.fact_names <= keys:
            dropped |= keys - set(report_columns.column_names(options.with_verdicts))
    elif not all(map(spec_reading(ProvenanceViews)[0].computes, options.only)):
        # Joining puts a table's name before a column that another table has too.
        wanted = {matching_name(part) for name in options.only for part in (name, name.partition(":")[2]) if part}
        dropped |= {key for key in keys if matching_name(key) not in wanted}
    return dropped & keys


def _name_by_spec(table: Table) -> str:
    """The first spec that computes all of a table's columns, which then get its spelling."""
    keys = list(map(same_name, table.columns))
    spec = next((name for name in SPEC_NAMES if keys and all(map(load_spec(name).computes, keys))), "")
    table.columns = keys if spec else table.columns
    return spec


def _written_spec(table: Table) -> str:
    """The spec that `features` named. It does not hold if other columns have since been added."""
    named = {text.lower() for text in table.texts.get(SPEC_COLUMN, ())}
    if len(named) > 1:
        raise InputError(f"{table.name} mixes rows of different specs: {', '.join(sorted(named))}")
    spec = named.pop() if named else ""
    return spec if spec in SPEC_NAMES and all(map(load_spec(spec).computes, table.columns)) else ""


def _ids(table: Table, id_columns: list[str], first_has_names: bool) -> list[str]:
    """The column `id` or one that is named like it; else the first, if it tells rows apart; else numbers from 1."""
    if id_columns:
        return list(map(from_spreadsheet_cell, table.texts["id" if "id" in id_columns else id_columns[0]]))
    if first_has_names and len(set(table.ids)) == len(table.ids):
        return table.ids
    return [str(number + 1) for number in range(len(table.ids))]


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
    if all(map(spec.computes, table.columns)):
        return bool(table.columns)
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


def _labels(table: Table, options: TableOptions, may_be_empty: bool) -> Array:
    if options.label:
        places = (f"line {line}" if line else f"row {key!r}" for line, key in zip(table.lines, table.ids, strict=True))
        texts = zip(table.texts[same_name(options.label)], places, strict=True)
        found = (
            parse_label(text, f"{table.name}, {place}") if text or not may_be_empty else UNLABELLED
            for text, place in texts
        )
        return np.fromiter(found, np.int8)
    if options.truth is None:
        return np.full(len(table.ids), UNLABELLED, np.int8)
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
