"""`vedette reports`."""

import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Csv, Json, State, not_both, open_state
from agent.cli.output import print_facts, print_json, print_table, titled
from agent.cli.running import new_app, tell
from agent.presentation import printable, timestamp, write_csv

if TYPE_CHECKING:
    from agent.triage.samples.summaries import ReportSummary

app = new_app("List sandbox reports with their verdicts, show one, or export what to block and hunt for.")

_VERDICTS = ("alert", "unsure", "quiet", "inconclusive")
_LABELS = ("malicious", "benign", "none")
_CSV_COLUMNS = (
    *("task", "verdict", "label", "name", "sha256", "link", "sandbox", "score"),
    *("sandbox_verdict", "original_verdict", "gap", "techniques", "reasons"),
)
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
Task = typer.Argument(metavar="TASK", help="A report's task or the start of one, or a sample's SHA-256.")


@app.callback(invoke_without_command=True, no_args_is_help=False)
def list_reports(
    context: typer.Context,
    verdict: ByVerdict = "",
    label: ByLabel = "",
    as_json: Json = False,
    as_csv: Csv = False,
    state: State = None,
) -> None:
    """List each sandbox report with its one verdict."""
    from agent.store.reports import ReportFilter
    from agent.triage.samples.summaries import summaries

    if context.invoked_subcommand:
        if verdict or label or as_json or as_csv or state:
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return
    not_both(json=as_json, csv=as_csv)
    found = summaries(open_state(state), ReportFilter(verdict=verdict, label=label))
    if as_json:
        print_json(found)
    elif as_csv:
        write_csv([_CSV_COLUMNS, *map(_csv_row, found)], sys.stdout)
    elif not print_reports(found):
        tell("No sandbox report matches." if verdict or label else "There are no sandbox reports.")


def _csv_row(report: "ReportSummary") -> list[object]:
    cells = {name: getattr(report, name) for name in _CSV_COLUMNS} | {
        "sandbox_verdict": report.sandbox_verdict and report.sandbox_verdict.verdict,
        "techniques": " ".join(report.techniques),
        "reasons": " | ".join(report.reasons),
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
    """Show one report: its verdict and reasons, its process tree, and what to block or hunt for."""
    from agent.triage.samples.summaries import report_named, summary_of

    database = open_state(state)
    report = summary_of(database, report_named(database, printable(task)))
    if as_json:
        print_json([report])
        return
    place = " ".join(filter(None, (report.sandbox, report.sandbox_task, report.machine and f"on {report.machine}")))
    facts: dict[str, list[str]] = {
        "verdict": [report.verdict],
        "because": report.reasons,
        "sandbox's verdict": [report.sandbox_verdict.in_words if report.sandbox_verdict else ""],
        "sandbox's errors": report.sandbox_errors,
        "label": [report.label or ""],
        "techniques": [" ".join(report.techniques)],
        "findings": [" ".join(case_id[:8] for case_id in report.findings)],
        "SHA-256": [report.sha256],
        "task": [report.task, report.link],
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
    title = titled("To block or hunt for" if report.verdict == "alert" else "What it left", report.observables_left_out)
    print_table(title, ("kind", "value", "detail", "by"), traces, ("value", "detail", "by"))


@app.command()
def export(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help="By default, all the alerts.")] = None,
    as_stix: Annotated[bool, typer.Option("--stix", help="Print a STIX 2.1 bundle.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, as is the default.")] = False,
    verdict: ByVerdict = "",
    label: ByLabel = "",
    state: State = None,
) -> None:
    """Print what to block or hunt for."""
    from agent.store.reports import ReportFilter
    from agent.triage.samples.exports import stix_bundle, write_observables
    from agent.triage.samples.summaries import report_named, summaries, summary_of

    not_both(stix=as_stix, csv=as_csv)
    if tasks and (verdict or label):
        raise typer.BadParameter("give tasks, or --verdict and --label, not both")
    database = open_state(state)
    named = [summary_of(database, report_named(database, printable(task))) for task in tasks or ()]
    found = named or summaries(database, ReportFilter(verdict=verdict or ("" if label else "alert"), label=label))
    if as_stix:
        print_json([stix_bundle(found, time.time())])
    else:
        write_observables(found, sys.stdout)
