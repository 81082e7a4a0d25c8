"""Files that people type or save: text, YAML and delimited tables."""

import csv
import io
import json
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import msgspec
import yaml

from feature_spec.errors import InputError

T = TypeVar("T")

SEPARATORS = ",;\t|"
MAX_YAML_BYTES = 1 << 20
MAX_YAML_NESTING = 32


def text_lines(stream: IO[bytes]) -> Iterator[str]:
    """The lines of UTF-8, UTF-16 or UTF-32 text. Other encodings cannot be told apart, so they are refused."""
    buffered = io.BufferedReader(cast(io.RawIOBase, stream))
    count = 0
    try:
        for line in io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), newline=""):
            count += 1
            yield line
    except UnicodeDecodeError as error:
        number = count + error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise InputError(f"line {number}: the text is not UTF-8, UTF-16 or UTF-32; save it as UTF-8") from error


def read_lines(path: Path) -> list[str]:
    """All the lines of a text file."""
    return _lines_of(read_bytes(path), path)


def _lines_of(data: bytes, path: Path) -> list[str]:
    try:
        return list(text_lines(io.BytesIO(data)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_bytes(path: Path) -> bytes:
    """A whole file, or an error that names it."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_yaml(path: Path, schema: type[T], narrowing: Container[str] = ()) -> T:
    """Load a user's YAML file. Errors name the line or the key.

    A key with no value is left out. That would widen an entry if the key is one of `narrowing`, so it is an error.
    """
    data = read_bytes(path)
    if len(data) > MAX_YAML_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_YAML_BYTES >> 20} MiB")
    text = "".join(_lines_of(data, path))
    try:
        _refuse_runaway_yaml(text)
        return msgspec.convert(_StrictLoader(text, narrowing).get_single_data() or {}, schema, strict=False)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}".replace(' in "<unicode string>",', " at")) from error
    except ValueError as error:
        # A URL that was put in a key's place may be a secret.
        said = re.sub(r"(?<=://)[^`]*(?=`( - at|$| is given))", "…", str(error).replace("`$.", "`"))
        raise InputError(f"{path}: {said}") from error


def _refuse_runaway_yaml(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_YAML_NESTING:
            raise ValueError(f"nested deeper than the limit of {MAX_YAML_NESTING}")
        if isinstance(event, yaml.AliasEvent):
            raise ValueError(
                f"*{event.anchor} is a YAML alias, which is not supported; quote a value that starts with *"
            )


class _StrictLoader(yaml.CSafeLoader):
    """Ignores the case of keys, and refuses a repeated key, which YAML would let replace the first."""

    def __init__(self, text: str, narrowing: Container[str]) -> None:
        super().__init__(text)
        self._narrowing = narrowing

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key_node, value_node in node.value:
            key = str(key_node.value).lower().replace("-", "_")
            if key in mapping:
                raise ValueError(f"line {key_node.start_mark.line + 1}: the key `{key}` is given twice")
            mapping[key] = self.construct_object(value_node, deep=True)
            if mapping[key] is None and key in self._narrowing:
                raise ValueError(
                    f"line {key_node.start_mark.line + 1}: `{key}` has no value; give one, or remove the key"
                )
        return {key: value for key, value in mapping.items() if value is not None}


def table_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """The header, then each row, with its line number. Titles above the header and empty rows are left out."""
    lines = iter(lines)
    head = list(islice(lines, 40))
    separator, width = _layout(head)
    reader = csv.reader(chain(head, lines), delimiter=separator, skipinitialspace=True)
    in_table = False
    try:
        for cells in reader:
            if not any(map(str.strip, cells)):
                continue
            in_table = in_table or _filled(cells) >= width
            if in_table:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from error


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _layout(head: list[str]) -> tuple[str, int]:
    """The separator that splits the first lines most evenly, and how many cells a header must fill."""
    best = (0, 0, ",", 1)
    for separator in SEPARATORS:
        try:
            rows = [row for row in csv.reader(head, delimiter=separator, skipinitialspace=True) if _filled(row)]
        except csv.Error:
            continue
        widths = [len(row) for row in rows]
        usual = max(set(widths), key=lambda width: (widths.count(width), width), default=1)
        if usual > 1:
            fullest = max(_filled(row) for row in rows if len(row) == usual)
            best = max(best, (widths.count(usual), usual, separator, max(min(2, fullest), (fullest + 1) // 2)))
    return best[2], best[3]
