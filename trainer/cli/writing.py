"""Tables for programs to read. Unlike the agent's CSV, it leaves numbers bare, so that -1 stays a number."""

import csv
import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Annotated

import typer

from agent.presentation import spreadsheet_cell


def _csv_file(path: Path | None) -> Path | None:
    if path and not (path.name.lower().endswith((".csv", ".csv.gz")) and path.absolute().parent.is_dir()):
        raise typer.BadParameter("it must be a .csv or .csv.gz file in a folder that exists")
    return path


def csv_option(purpose: str, *names: str) -> typer.models.OptionInfo:
    """An option that names a table to write."""
    return typer.Option(*names, metavar="FILE", dir_okay=False, callback=_csv_file, help=purpose)


Out = Annotated[Path | None, csv_option("Write FILE.csv or FILE.csv.gz instead of printing.", "--out", "-o")]


def refuse_overwriting(out: Path | None, *inputs: Path | None) -> None:
    """A table that is written must not be one that is read."""
    if out and out.resolve() in {path.resolve() for path in inputs if path}:
        raise typer.BadParameter(f"{out} is an input, so it cannot be written to")


@contextmanager
def _opened(path: Path | None) -> Iterator[IO[str]]:
    if path is None:
        yield sys.stdout
        sys.stdout.flush()
        return
    with gzip.open(path, "wt", 3, "utf-8") if path.suffix.lower() == ".gz" else path.open("w", encoding="utf-8") as out:
        yield out


_text_cell = lru_cache(4096)(spreadsheet_cell)


def _cells(row: Iterable[object]) -> list[object]:
    return [_text_cell(cell) if isinstance(cell, str) else cell for cell in row]


def write_table(rows: Iterable[Iterable[object]], path: Path | None) -> None:
    """To a file, or else to standard output. Text is safe to open in a spreadsheet, and None is an empty cell."""
    with _opened(path) as file:
        csv.writer(file, lineterminator="\n").writerows(map(_cells, rows))


def write_wide_table(header: list[str], rows: Iterable[tuple[list[object], list[str]]], path: Path | None) -> None:
    """The same, for rows that end in many numbers which are already text."""
    with _opened(path) as file:
        csv.writer(file, lineterminator="\n").writerow(_cells(header))
        start = csv.writer(file, lineterminator="")
        for cells, numbers in rows:
            start.writerow(_cells(cells))
            file.write(f",{','.join(numbers)}\n")
