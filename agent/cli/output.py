"""Tables, JSON and progress bars. No text from telemetry is ever taken for markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

from agent.presentation import json_line, printable, timestamp


def print_json(values: Iterable[object]) -> None:
    """One line for each value."""
    for value in values:
        sys.stdout.buffer.write(json_line(value))
    sys.stdout.buffer.flush()


def print_table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], wrapping: Sequence[str] = ()
) -> None:
    """Nothing, if it has no rows. On a terminal the `wrapping` columns give way; in a pipe a row stays on one line."""
    rows, has_header = list(rows), bool("".join(columns).strip())
    if not rows:
        return
    if not sys.stdout.isatty():
        _print_plainly(title, [columns, *rows] if has_header else rows)
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heading = Text(printable(title), "bold") if title else None
    table = Table(title=heading, title_justify="left", box=None, pad_edge=False, show_header=has_header)
    for name in columns:
        table.add_column(name, no_wrap=name not in wrapping, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()), end="\n\n", flush=True)


def _print_plainly(title: str, rows: Sequence[Sequence[object]]) -> None:
    """Without Rich, which would take about a millisecond for each row."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip_longest(*cells, fillvalue="")]
    lines = [printable(title)] if title else []
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False))
        lines.append("  ".join(padded).rstrip())
    print("\n".join(lines), end="\n\n", flush=True)


def titled(title: str, left_out: int) -> str:
    """A table's title, which says so if rows are missing."""
    return f"{title} ({left_out:,} more are left out)" if left_out else title


def print_facts(title: str, facts: dict[str, list[str]]) -> None:
    """Each name with its lines beside it. A name without a line is left out."""
    rows = [
        ("" if number else name, line) for name, lines in facts.items() for number, line in enumerate(lines) if line
    ]
    print_table(title, ("", " "), rows, (" ",))


def host_of(finding: dict[str, Any]) -> str:
    """What an OCSF finding's host is known by."""
    device = finding["device"]
    return device.get("hostname") or device.get("name") or device["uid"]


def with_history(text: str, finding: dict[str, Any]) -> str:
    """A line about an OCSF finding, followed by what the site's history says of it."""
    history = finding["unmapped"].get("history")
    return f"{text}; {history['says']}" if history else text


def print_findings(findings: Iterable[dict[str, Any]]) -> None:
    """OCSF findings as a table; nothing if there are none."""
    rows = [
        (
            finding["finding_info"]["uid"][:8],
            timestamp(finding["finding_info"]["first_seen_time"] / 1000),
            host_of(finding),
            finding["severity"].lower(),
            finding["finding_info"]["types"][0],
            f"{finding['unmapped']['score']:.2f}",
            with_history(finding["message"], finding),
        )
        for finding in findings
    ]
    columns = ("id", "time (UTC)", "host", "severity", "detector", "score", "why")
    print_table("Findings", columns, rows, ("time (UTC)", "host", "why"))


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances the bar, which is drawn only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total or None)
        yield lambda amount: bar.advance(task, amount)
