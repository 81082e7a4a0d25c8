"""`vedette reports`."""

import sys
import time
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import (
    AllowLists,
    Csv,
    CsvByDefault,
    Json,
    Since,
    State,
    Stix,
    Until,
    as_wrong_call,
    not_both,
    open_state,
)
from agent.cli.output import print_facts, print_json, print_table, titled
from agent.cli.running import new_app, tell
from agent.presentation import printable, short_name, timestamp, write_csv

if TYPE_CHECKING:
    from agent.store.database import Database
    from agent.store.reports import ReportFilter
    from agent.triage.samples.neighbours import Neighbour, Related, Similar
    from agent.triage.samples.summaries import ReportSummary

app = new_app("Find sandbox reports with their verdicts, show one or its like, or export what to block and hunt for.")

_VERDICTS = ("alert", "unsure", "quiet", "inconclusive")
_LABELS = ("malicious", "benign", "none")
_CSV_COLUMNS = (
    *("task", "verdict", "label", "name", "sha256", "link", "sandbox", "score"),
    *("sandbox_verdict", "original_verdict", "gap", "techniques", "reasons"),
    *("severity", "md5", "sha1", "families", "sandbox_task", "source", "sandbox_reasons"),
)
_ROWS_OF_A_TABLE = 200
_ROLES = {"started_for": "started for the sample", "background": "the guest's own"}


def _one_of(allowed: tuple[str, ...]) -> Callable[[str], str]:
    def checked(text: str) -> str:
        if text and text.strip().lower() not in allowed:
            raise typer.BadParameter(f"give one of {', '.join(allowed)}")
        return text.strip().lower()

    return checked


ByVerdict = Annotated[
    str, typer.Option(callback=_one_of(_VERDICTS), metavar="|".join(_VERDICTS), help="Only those with this verdict.")
]
ByLabel = Annotated[
    str, typer.Option(callback=_one_of(_LABELS), metavar="|".join(_LABELS), help="Only those with this label.")
]
Search = Annotated[str, typer.Option(metavar="WORDS", help="A hash, or words of a name, reason or observable.")]
Family = Annotated[str, typer.Option(metavar="NAME", help="Only those that the sandbox gives this family.")]
Number = Annotated[str, typer.Option(metavar="N", help="Only those that the sandbox gave this task number.")]
ByObservable = Annotated[
    str, typer.Option(metavar="VALUE", help="Only those with this hash, address, domain, URL, mutex, file or key.")
]
Task = typer.Argument(metavar="TASK", help="A report's task, its start or its number, or a sample's hash.")


def _filter_of(since: str, until: str, **texts: str) -> "ReportFilter":
    from agent.triage.samples.summaries import parse_report_filter

    with as_wrong_call():
        return parse_report_filter(since, until, **{name: printable(text) for name, text in texts.items()})


@app.callback(invoke_without_command=True, no_args_is_help=False)
def list_reports(
    context: typer.Context,
    verdict: ByVerdict = "",
    label: ByLabel = "",
    search: Search = "",
    family: Family = "",
    number: Number = "",
    observable: ByObservable = "",
    since: Since = "",
    until: Until = "",
    limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**9,
            metavar="N",
            help="Only the newest N.",
            show_default=f"{_ROWS_OF_A_TABLE} in a table, else all",
        ),
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
    state: State = None,
) -> None:
    """List each sandbox report with its one verdict."""
    from agent.store import reports
    from agent.triage.samples.summaries import summaries

    texts = {"verdict": verdict, "label": label, "search": search, "family": family, "observable": observable}
    wanted = _filter_of(since, until, number=number, **texts)
    is_filtered = wanted != reports.ReportFilter()
    if context.invoked_subcommand:
        if is_filtered or limit or as_json or as_csv or state:
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return
    not_both(json=as_json, csv=as_csv)
    database, most = open_state(state), limit or (-1 if as_json or as_csv else _ROWS_OF_A_TABLE)
    found = summaries(database, wanted, most)
    if as_json:
        print_json(found)
    elif as_csv:
        write_csv(chain([_CSV_COLUMNS], map(_csv_row, found)), sys.stdout)
    elif not print_reports(found):
        tell("No sandbox report matches." if is_filtered else "There are no sandbox reports.")
    elif not limit and (total := reports.count(database, wanted)) > most:
        tell(f"These are the newest {most:,} of {total:,}; --limit shows more.")


def _csv_row(report: "ReportSummary") -> list[object]:
    cells = {name: getattr(report, name) for name in _CSV_COLUMNS} | {
        "sandbox_verdict": report.sandbox_verdict and report.sandbox_verdict.verdict,
        "families": " ".join(report.families),
        "techniques": " ".join(report.techniques),
        "reasons": " | ".join(report.reasons),
        "sandbox_reasons": " | ".join(report.sandbox_reasons),
    }
    return ["" if cell is None else cell for cell in cells.values()]


def print_reports(reports: Iterable["ReportSummary"]) -> bool:
    """A table of reports, if there are any."""
    rows = [
        (
            report.task,
            report.verdict,
            report.sandbox_verdict.verdict if report.sandbox_verdict else "",
            report.label or "",
            report.name,
            report.first_reason,
        )
        for report in reports
    ]
    columns = ("task", "verdict", "sandbox's", "label", "sample", "why")
    print_table("Sandbox reports", columns, rows, ("task", "sample", "why"))
    return bool(rows)


@app.command()
def show(task: Annotated[str, Task], as_json: Json = False, state: State = None) -> None:
    """Show one report: its verdict and reasons, its process tree, what to block or hunt for, and its like."""
    from agent.triage.samples.summaries import report_named, summary_of

    database = open_state(state)
    report = summary_of(database, report_named(database, printable(task)))
    if as_json:
        print_json([report])
        return
    place = " ".join(filter(None, (report.sandbox, report.sandbox_task, report.machine and f"on {report.machine}")))
    facts: dict[str, list[str]] = {
        "verdict": [f"{report.verdict} ({report.severity})"],
        "because": report.own_reasons,
        "sandbox's reasons": report.sandbox_reasons,
        "sandbox's verdict": [report.sandbox_verdict.in_words if report.sandbox_verdict else ""],
        "sandbox's errors": report.sandbox_errors,
        "label": [report.label or ""],
        "techniques": [" ".join(report.techniques)],
        "findings": [" ".join(case_id[:8] for case_id in report.findings)],
        "SHA-256": [report.sha256],
        "SHA-1": [report.sha1],
        "MD5": [report.md5],
        "task": [report.task, report.link],
        "source": [report.source],
        "run": [f"{timestamp(report.time)} UTC, {place}"],
    }
    print_facts(report.name or report.task, facts)
    tree = [
        (one.pid or "", _ROLES.get(one.role, one.role), "  " * min(one.depth, 20) + (one.command_line or one.image))
        for one in report.processes
    ]
    print_table(titled("Processes", report.processes_left_out), ("pid", "role", "command"), tree, ("command",))
    traces = [
        (one.kind.replace("_", " "), one.value, " ".join(filter(None, (one.detail, one.sha256))), one.process)
        for one in report.observables
    ]
    title = titled(report.observables_title, report.observables_left_out)
    print_table(title, ("kind", "value", "detail", "by"), traces, ("value", "detail", "by"))
    withheld = [(one.kind.replace("_", " "), one.value, one.why_in_words) for one in report.withheld]
    print_table("Not safe to block", ("kind", "value", "why"), withheld, ("value", "why"))
    _print_neighbours(*_neighbours_of(database, report))


@app.command()
def similar(task: Annotated[str, Task], as_json: Json = False, state: State = None) -> None:
    """List the samples that left the same things as one, and the earlier ones that behaved most like it.

    Likeness is the share of their signs, programs, folders, keys and observables that both have. Rare ones weigh more.
    """
    from agent.triage.samples.summaries import report_named, summary_of

    database = open_state(state)
    report = summary_of(database, report_named(database, printable(task)))
    related, alike = _neighbours_of(database, report)
    if as_json:
        print_json([{"task": report.task, "related": related, "similar": alike}])
    elif related or alike:
        _print_neighbours(related, alike)
    else:
        tell("No other sample is related to it, or like it.")


def _neighbours_of(database: "Database", report: "ReportSummary") -> tuple[list["Related"], list["Similar"]]:
    from agent.triage.samples.neighbours import related_to, similar_to

    return related_to(database, report), similar_to(database, report)


def _print_neighbours(related: list["Related"], alike: list["Similar"]) -> None:
    def cells(one: "Neighbour") -> tuple[str, ...]:
        label = ": ".join(filter(None, (one.label, one.note)))
        return one.task, short_name(one.name), one.verdict, ", ".join(one.families), label

    columns, wrapping = ("task", "sample", "verdict", "family", "label"), ("task", "sample", "label", "shares")
    sharing = [(*cells(one), ", ".join(one.shares[:3]) + ", …" * bool(one.shares[3:])) for one in related]
    print_table("Samples that left the same things", (*columns, "shares"), sharing, wrapping)
    behaving = [(*cells(one), f"{one.likeness:.0%}") for one in alike]
    print_table("Earlier samples that behaved most like it", (*columns, "likeness"), behaving, wrapping)


@app.command()
def export(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help="By default, all the alerts.")] = None,
    as_stix: Stix = False,
    as_csv: CsvByDefault = False,
    verdict: ByVerdict = "",
    label: ByLabel = "",
    family: Family = "",
    since: Since = "",
    until: Until = "",
    allow_lists: AllowLists = None,
    state: State = None,
) -> None:
    """Print what is safe to block or hunt for.

    The CSV has a row for each sample and each of its observables.

    STIX has a malware-analysis for each report, and indicators only for an alert. Ids stay the same in each export.
    """
    from agent.store import reports
    from agent.triage.samples.allow_list import read_allow_lists
    from agent.triage.samples.exports import stix_bundle, write_observables
    from agent.triage.samples.summaries import report_named, summary_of

    not_both(stix=as_stix, csv=as_csv)
    if tasks and (verdict or label or family or since or until):
        raise typer.BadParameter("give tasks, or filters such as --verdict and --label, not both")
    wanted = _filter_of(since, until, verdict=verdict or ("" if label else "alert"), label=label, family=family)
    database, allowed = open_state(state), read_allow_lists(allow_lists or ())
    records = [report_named(database, printable(task)) for task in tasks or ()] or reports.search(database, wanted)
    found = (summary_of(database, record, allowed) for record in records)
    if as_stix:
        print_json([stix_bundle(found, time.time())])
    else:
        write_observables(found, sys.stdout)
