"""`vedette timeline`."""

import os
import sys
from typing import Annotated

import typer

from agent.cli.options import (
    Csv,
    Host,
    Json,
    LowestSeverity,
    Search,
    Since,
    State,
    Technique,
    Until,
    filter_option,
    not_both,
    open_state,
    state_folder,
)
from agent.cli.output import print_json, print_table
from agent.cli.running import tell
from agent.presentation import printable, timestamp
from feature_spec.errors import InputError
from feature_spec.process import shorten

FROM_LOGS = "`vedette replay LOGS --state DIR`, and then `vedette timeline --state DIR`"


def timeline(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="Only these incidents, those linked to them, and questions near them."),
    ] = None,
    closed: Annotated[bool, typer.Option("--all", help="Include what is dismissed or suppressed.")] = False,
    host: Host = "",
    since: Since = "",
    until: Until = "",
    severity: LowestSeverity = "",
    technique: Technique = "",
    search: Search = "",
    as_json: Json = False,
    as_csv: Csv = False,
    state: State = None,
) -> None:
    """List every flagged act, question and related logon in order, across hosts.

    For collected logs, first run `vedette replay LOGS --state DIR`. For Timesketch, save as FILE.csv or FILE.jsonl.

    `timestamp_desc` names the event that a row's time is of, or says that the finding was raised then.

    `source`, `line` and `record` say where that event was read. `record` is Windows' EventRecordID, if the log has it.
    """
    from agent.outputs.timeline import write_timeline
    from agent.triage.exports.timeline import timeline_of
    from agent.triage.incidents.summary import incident_named

    not_both(json=as_json, csv=as_csv)
    given = (host, since, until, severity, technique, search)
    wanted = filter_option(closed, *given)
    if any(map(os.path.exists, names or ())):
        raise typer.BadParameter(f"give incidents' ids; for logs, run {FROM_LOGS}")
    if not os.path.lexists(folder := state_folder(state)):
        raise InputError(f"there is no state in {folder}; for collected logs, run {FROM_LOGS}")
    database = open_state(state)
    entries = timeline_of(database, wanted, [incident_named(database, printable(name)) for name in names or ()])
    if as_json:
        print_json(entries)
    elif as_csv:
        write_timeline(entries, sys.stdout)
    else:
        rows = (
            (
                *(timestamp(one.timestamp / 1e6), one.host, one.account, one.incident[:8], one.finding[:8]),
                *(one.severity if one.kind == "finding" else one.kind, shorten(one.message)),
            )
            for one in entries
        )
        columns = ("time (UTC)", "host", "account", "incident", "finding", "severity", "what")
        print_table("Timeline", columns, rows, ("time (UTC)", "host", "account", "what"))
    if not entries:
        what = "Nothing matches." if names or any(given) else "There are no findings or questions."
        tell(what if closed else f"{what} --all includes what is dismissed or suppressed.")
