"""`vedette incidents`."""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import (
    AllowLists,
    Analyst,
    Csv,
    CsvByDefault,
    Host,
    Json,
    LowestSeverity,
    ReportFile,
    Search,
    Since,
    State,
    Stix,
    Technique,
    Until,
    VerdictText,
    filter_option,
    not_both,
    open_state,
    verdict_option,
)
from agent.cli.output import print_facts, print_json, print_table, titled
from agent.cli.running import new_app, tell
from agent.presentation import counted, printable, timestamp, write_csv
from agent.users import current_user

if TYPE_CHECKING:
    from agent.report.campaign import Campaign
    from agent.report.overview import Overview, Unread
    from agent.report.story import Story
    from agent.store.database import Database
    from agent.triage.incidents.summary import IncidentSummary

app = new_app("List incidents, the worst first; show one, write its report, export it, or close it.")

_CSV_COLUMNS = "id first_time last_time severity status host title tactics techniques findings linked_hosts campaign"
_UNREAD_PRINTED = 10
Closed = Annotated[bool, typer.Option("--all", help="Include those that are closed.")]
Name = Annotated[
    str, typer.Argument(metavar="ID", help="An incident's id, or one of its findings'; its start is enough.")
]


@app.callback(invoke_without_command=True, no_args_is_help=False)
def list_incidents(
    context: typer.Context,
    closed: Closed = False,
    host: Host = "",
    since: Since = "",
    until: Until = "",
    severity: LowestSeverity = "",
    technique: Technique = "",
    search: Search = "",
    as_json: Json = False,
    as_csv: Csv = False,
    report: ReportFile = None,
    state: State = None,
) -> None:
    """List incidents, the worst first."""
    from agent.triage.incidents.summary import summaries

    if context.invoked_subcommand:
        if any(context.params.values()):
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return
    not_both(json=as_json, csv=as_csv)
    wanted, database = filter_option(closed, host, since, until, severity, technique, search), open_state(state)
    found = list(summaries(database, wanted))
    if as_json:
        print_json(found)
    elif as_csv:
        write_csv([_CSV_COLUMNS.split(), *map(_csv_row, found)], sys.stdout)
    else:
        print_incidents(found)
    if not found:
        is_filtered = any((host, since, until, severity, technique, search))
        tell("No incident matches." if is_filtered else f"There are no {'' if closed else 'open '}incidents.")
    if report:
        from agent.report.overview import overview_of

        save_report(database, overview_of(database, wanted), report)


def save_report(database: "Database", overview: "Overview", path: Path) -> None:
    """Write a report, and say where it is."""
    from agent.report.files import write_report

    write_report(database, overview, path)
    tell(f"The report is in {path}.")


def _csv_row(one: "IncidentSummary") -> list[object]:
    times = [timestamp(one.first_time), timestamp(one.last_time)]
    lists = [" ".join(one.tactics), " ".join(one.techniques), len(one.findings)]
    linked = " ".join(dict.fromkeys(link.host for link in one.links))
    return [one.id, *times, one.severity, one.status, one.host, one.title, *lists, linked, one.campaign]


def print_incidents(incidents: Iterable["IncidentSummary"]) -> None:
    """A table of incidents; nothing if there are none."""
    rows = [
        (
            one.id[:8],
            one.severity,
            one.status,
            timestamp(one.first_time),
            one.hosts_in_words,
            one.size_in_words,
            f"{one.title} [campaign {one.campaign[:8]}]" if one.campaign else one.title,
        )
        for one in incidents
    ]
    columns = ("id", "severity", "status", "began (UTC)", "host", "size", "what")
    print_table("Incidents, the worst first", columns, rows, ("began (UTC)", "host", "size", "what"))


@app.command()
def show(
    name: Name,
    report: ReportFile = None,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a ticket.")] = False,
    as_json: Json = False,
    state: State = None,
) -> None:
    """Show one incident: its campaign, process tree, timeline, techniques, decoded commands and observables."""
    from agent.report.campaign import campaigns_among
    from agent.report.files import report_text
    from agent.report.overview import overview_of_one
    from agent.report.story import story_of
    from agent.triage.incidents.summary import incident_named

    not_both(json=as_json, markdown=as_markdown)
    database = open_state(state)
    record = incident_named(database, printable(name))
    overview = overview_of_one(database, record)
    if as_json:
        print_json(overview.incidents)
    elif as_markdown:
        print(report_text(database, overview, as_markdown=True), end="")
    elif not report:
        _print_story(story_of(database, record), campaigns_among(database, overview.incidents))
        _print_unread(overview.unread)
    if report:
        save_report(database, overview, report)


def _print_story(story: "Story", campaigns: list["Campaign"]) -> None:
    from agent.cli.cases import answer_line
    from agent.report.templating import lines_of
    from agent.report.tree_picture import as_text

    incident = story.incident
    facts = {
        "sample" if incident.task else "host": [incident.hosts_in_words],
        "when (UTC)": [f"{timestamp(incident.first_time)} to {timestamp(incident.last_time)}"],
        "severity": [story.severity_in_words],
        "status": [f"{incident.status}, with {incident.size_in_words}"],
        "answers": list(map(answer_line, story.answers)),
        "accounts": [", ".join(story.users)],
        "tactics": [incident.tactics_in_words],
        "ATT&CK": [f"{one.id} {one.name} ({tactic})" for tactic, used in story.attack_map.items() for one in used],
        "also seen with": [f"{link.host} ({link.id[:8]}) shares {', '.join(link.shares)}" for link in story.run_links],
        "more links": ["left out; search for what these share"] if incident.has_more_links else [],
        "id": [incident.id],
    }
    print_facts(incident.title, facts)
    for campaign in campaigns:
        print_table(campaign.title, ("",), ([line] for line in campaign.lines), ("",))
    print_table("Process tree", ("",), ([line] for line in as_text(story.steps)), ("",))
    rows: list[tuple[str, ...]] = []
    for step in story.steps:
        said, snapshot = f"{step.program} {'; '.join(step.reasons)}", step.case.snapshot
        rows.append((timestamp(step.row.first_time), step.case.id[:8], step.standing, said))
        further, logon = (f"also {one}" for one in step.further), snapshot.logon and snapshot.logon.text
        details = (step.how_often, *further, snapshot.who.command_line, logon, snapshot.origin)
        rows += [("", "", "", f"  {more}") for more in details if more and str(more)]
    columns = ("time (UTC)", "finding", "severity", "what")
    print_table(titled("Timeline", story.left_out), columns, rows, ("time (UTC)", "what"))
    for step in story.scripts:
        print_table(f"Decoded, from {step.program}", ("",), ([line] for line in lines_of(step.script)), ("",))
    title = ". ".join(filter(None, ("Observables", " ".join(story.gaps_in_traces))))
    traces = ((trace.kind.replace("_", " "), trace.value, trace.detail, by) for trace, by in story.traces)
    print_table(title, ("kind", "value", "detail", "by"), traces, ("value", "detail", "by"))
    if sample := story.sample:
        left = ((one.kind.replace("_", " "), one.value, one.detail, one.sha256) for one in sample.observables)
        title = titled(sample.observables_title, sample.observables_left_out)
        print_table(title, ("kind", "value", "detail", "SHA-256"), left, ("value", "detail", "SHA-256"))
        withheld = ((one.value, one.why_in_words) for one in sample.withheld)
        print_table("Not safe to block", ("value", "why"), withheld, ("value", "why"))


def _print_unread(unread: "Unread") -> None:
    rows = list(unread.reasons.items())
    more = " A report lists the rest." if rows[_UNREAD_PRINTED:] else ""
    print_table(unread.in_words + more, ("input", "why"), rows[:_UNREAD_PRINTED], ("input", "why"))


@app.command()
def export(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all that the filters select.")
    ] = None,
    as_csv: CsvByDefault = False,
    as_stix: Stix = False,
    as_layer: Annotated[
        bool, typer.Option("--navigator", help="Print their techniques as an ATT&CK Navigator layer.")
    ] = False,
    closed: Closed = False,
    host: Host = "",
    since: Since = "",
    until: Until = "",
    severity: LowestSeverity = "",
    technique: Technique = "",
    search: Search = "",
    allow_lists: AllowLists = None,
    state: State = None,
) -> None:
    """Print incidents' observables, or their techniques.

    The CSV's column `use` says `block` or `hunt`. Only what is to block is a STIX indicator.

    To hunt for: your hosts, private addresses, well-known programs, files with no hash, and a dismissed incident's.

    Left out: what the allow-list covers, and public services such as GitHub.
    """
    from agent.triage.exports.observables import observables_of, stix_bundle, write_observables
    from agent.triage.exports.techniques import navigator_layer
    from agent.triage.incidents.summary import incident_named, summaries, summary_of
    from agent.triage.samples.allow_list import read_allow_lists

    given = (host, since, until, severity, technique, search)
    if as_csv + as_stix + as_layer > 1:
        raise typer.BadParameter("give only one of --csv, --stix and --navigator")
    if names and any(given):
        raise typer.BadParameter("give ids, or filters such as --host and --since, not both")
    wanted, database, allowed = filter_option(closed, *given), open_state(state), read_allow_lists(allow_lists or ())
    named = {one.id: one for one in (incident_named(database, printable(name)) for name in names or ())}
    found = [summary_of(database, one) for one in named.values()] or list(summaries(database, wanted))
    if not found:
        tell("No incident matches.")
    if as_layer:
        print_json([navigator_layer(database, found)])
        return
    exported = observables_of(database, found, allowed)
    if as_stix:
        print_json([stix_bundle(exported, time.time())])
    else:
        write_observables(exported, sys.stdout)
    if withheld := {(one.value, one.sha256) for incident in exported for one in incident.withheld}:
        tell(f"Left out {counted(len(withheld), 'observable')}: allow-listed, a public service, or known harmless.")


@app.command()
def close(
    name: Name,
    verdict: VerdictText,
    note: Annotated[str, typer.Option(help="Why.")] = "",
    analyst: Analyst = None,
    state: State = None,
) -> None:
    """Label an incident's findings, and close it: as a false alarm, or as an attack that has been dealt with."""
    from agent.cli.cases import show_before_dismissing
    from agent.triage.incidents.summary import incident_named
    from agent.triage.labels import answers
    from agent.triage.labels.targets import of_incident

    parsed, database = verdict_option(verdict), open_state(state)
    target = of_incident(database, incident_named(database, printable(name)).id)
    if parsed == "benign":
        show_before_dismissing(database, target)
    answer = answers.close(database, [target], parsed, printable(analyst or current_user()), printable(note))
    status = incident_named(database, target.incident).status
    tell(f"{answer.in_words} The incident is {status}. To take it back: vedette queue undo {answer.id}")


@app.command()
def reopen(name: Name, state: State = None) -> None:
    """Open a resolved incident again. Its labels stay; to take those back, use `vedette queue undo`."""
    from agent.triage.labels import answers

    answers.reopen(open_state(state), printable(name))
    tell("The incident is open again.")
