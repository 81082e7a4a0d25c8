"""Tables of numbers, as spreadsheets save them, read row by row into a sparse matrix."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from agent.detection.model import Array
from feature_spec.errors import InputError
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.containers import members
from feature_spec.text.user_files import table_rows, text_lines

ID_NAME = re.compile(r"|(.*[_ ])?(id|uuid|guid)|sha256|md5|unnamed: 0", re.IGNORECASE)
_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_LARGEST = float(np.finfo(np.float32).max)


@dataclass
class Table:
    """A table's numeric columns, with each row's id and line."""

    name: str
    columns: list[str]
    matrix: sparse.csr_array
    # The first column, and each column that was asked for as text.
    ids: list[str]
    texts: dict[str, list[str]] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)


def rows_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The header and rows of a plain or compressed table."""
    try:
        with path.open("rb") as file:
            for index, member in enumerate(members(file)):
                if index or member.name.endswith(".xml"):
                    raise InputError("is an archive or a workbook; save the table as one CSV file")
                yield from table_rows(text_lines(member))  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (BadRecord, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def header_of(path: Path) -> list[str]:
    """A table's column names. A repeated one is numbered."""
    _, names = next(rows_of(path), (0, []))
    if not names:
        raise InputError(f"{path}: the table is empty")
    seen: Counter[str] = Counter()
    unique = []
    for name in map(str.strip, names):
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def same_name(name: str) -> str:
    """A column's name, whatever its case and separators."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_table(path: Path, as_text: set[str], dropped: set[str], first_is_id: bool) -> Table:
    """`as_text` and `dropped` hold column names as `same_name` gives them."""
    header = header_of(path)
    keys = [same_name(name) for name in header]
    skipped = {index for index, key in enumerate(keys) if key in as_text | dropped}
    if first_is_id:
        skipped.add(0)
    numeric = [index for index in range(len(header)) if index not in skipped]
    backwards = sorted(skipped, reverse=True)
    table = Table(path.name, [header[index] for index in numeric], sparse.csr_array((0, 0)), [])
    wanted = [(index, table.texts.setdefault(key, [])) for index, key in enumerate(keys) if key in as_text]
    numbers = _Numbers(path, table.columns)
    columns, values, ends = array("i"), array("f"), [0]
    rows = rows_of(path)
    names = next(rows)[1]
    for line, cells in rows:
        if cells == names:
            continue
        if len(cells) < len(header) or any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{path}, line {line}: the row has {len(cells)} cells, but the header has {len(header)}")
        table.ids.append(cells[0].strip())
        table.lines.append(line)
        for index, texts in wanted:
            texts.append(cells[index].strip())
        del cells[len(header) :]
        for index in backwards:
            del cells[index]
        row = numbers.parse(cells, line, len(ends) - 1)
        filled = np.flatnonzero(row)
        columns.frombytes(filled.astype(np.int32).tobytes())
        values.frombytes(row[filled].astype(np.float32).tobytes())
        ends.append(len(columns))
    matrix = sparse.csr_array((values, columns, ends), (len(table.ids), len(numeric)), dtype=np.float32)
    table.matrix = numbers.settle(matrix)
    kept = numbers.columns_with_values(len(table.ids))
    table.columns, table.matrix = [table.columns[index] for index in kept], table.matrix[:, kept]
    return table


class _Numbers:
    """Reads numbers with a decimal point or a decimal comma. The whole table decides what 1,234 and 1.234 mean."""

    def __init__(self, path: Path, columns: list[str]) -> None:
        self._path, self._columns = path, columns
        self._decimal_marks: set[str] = set()
        self._doubtful: list[tuple[int, int, int, str]] = []
        self._empty: dict[int, list[int]] = {}

    def parse(self, cells: list[str], line: int, row: int) -> Array:
        joined = "".join(cells)
        if joined.isascii() and all(cells) and joined.encode().isdigit():
            if len(joined) == len(cells):
                return np.frombuffer(joined.encode(), np.uint8) - ord("0")
            if max(map(len, cells)) < 30:
                return np.array(cells, dtype=np.float64)
        values = np.zeros(len(cells))
        for column in [column for column, cell in enumerate(cells) if cell not in ("0", "0.0")]:
            values[column] = self._number(cells[column].strip(), line, row, column)
        if "0.0" in cells:
            self._decimal_marks.add(".")
        return values

    def _number(self, text: str, line: int, row: int, column: int) -> float:
        if not text:
            self._empty.setdefault(column, []).append(line)
            return 0.0
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        plain = re.sub(r"(?<=\d)[ '\xa0\u202f\u2019](?=\d{3})", "", text.replace("\u2212", "-"))
        if _GROUPED.fullmatch(plain):
            self._doubtful.append((line, row, column, plain))
        elif marks := re.findall("[.,]", plain):
            mark = marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
            if len(marks) > 1 and not re.fullmatch(r"[-+]?\d{1,3}([.,]\d{3})+([.,]\d+)?", plain):
                raise self._error(
                    line, column, f"{text[:40]!r} is not a number; if this column is no feature, --drop it"
                )
            self._decimal_marks.add(mark)
            plain = plain.replace(".,".replace(mark, ""), "")
        try:
            value = float(plain.replace(",", ".").removesuffix("%")) / (100 if plain.endswith("%") else 1)
        except ValueError:
            problem = f"the text {text[:40]!r} is in a column of numbers; if this column is no feature, --drop it"
            raise self._error(line, column, problem) from None
        if not abs(value) <= _LARGEST:
            raise self._error(line, column, f"{text[:40]!r} is not a finite number")
        return value

    def settle(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """A number such as 1,234 was read as a decimal. Correct it if this table uses that mark for thousands."""
        if len(self._decimal_marks) > 1:
            raise InputError(f"{self._path}: some numbers have a decimal point and some a decimal comma; use one")
        for line, row, column, text in self._doubtful:
            mark = "," if "," in text else "."
            if not self._decimal_marks and mark == ",":
                raise self._error(line, column, f"{text!r} is ambiguous; save numbers without thousands separators")
            if self._decimal_marks and mark not in self._decimal_marks:
                matrix[row, column] = float(text.replace(mark, ""))
        return matrix

    def columns_with_values(self, rows: int) -> list[int]:
        for column, lines in self._empty.items():
            if len(lines) < rows:
                raise self._error(lines[0], column, "the cell is empty; fill it in, or --drop the column")
        return [column for column in range(len(self._columns)) if column not in self._empty]

    def _error(self, line: int, column: int, problem: str) -> InputError:
        return InputError(f"{self._path}, line {line}, column {self._columns[column]!r}: {problem}")
