"""`vedette processes`."""

from typing import Annotated

import typer

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.cli.running import tell
from agent.presentation import printable, timestamp


def processes(
    text: Annotated[
        str,
        typer.Argument(
            help="Words of a host, PID, user or command; or of an ancestor, logon or event, which come last."
        ),
    ] = "",
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="Show at most this many.")] = 50,
    as_json: Json = False,
    state: State = None,
) -> None:
    """List recent processes, to find one that was missed. `vedette queue label` takes their ids."""
    from agent.detection.evidence import host_name
    from agent.store.findings import of_processes
    from agent.store.processes import matching, numbered

    database = open_state(state)
    found = matching(database, printable(text))
    shown = numbered(database, found[:limit])
    raised = of_processes(database, (process.who.id for process in shown))
    if as_json:
        print_json(
            {
                "id": process.who.id,
                "host": process.host,
                "pid": process.who.pid,
                "uid": process.who.uid,
                "user": process.who.user,
                "image": process.who.image,
                "command_line": process.who.command_line,
                "parent_image": process.ancestors[0].image if process.ancestors else "",
                "started": process.who.started,
                "last_seen": process.last_time,
                "events": process.events,
                "findings": [row.case_id for row in raised[process.who.id]],
            }
            for process in shown
        )
    else:
        rows = (
            (
                # The id is shown longer than a case's, since there are many more processes to tell apart.
                process.who.id[:12],
                timestamp(process.last_time),
                host_name(process),
                "" if process.who.pid is None else process.who.pid,
                process.who.user,
                ", ".join(f"{row.case_id[:8]} ({row.status})" for row in raised[process.who.id]),
                process.who.command_line or process.who.image,
            )
            for process in shown
        )
        columns = ("id", "last seen (UTC)", "host", "pid", "user", "finding", "command")
        print_table("Processes", columns, rows, ("last seen (UTC)", "host", "user", "command"))
    if len(found) > limit:
        tell(f"These are the first {limit:,} of {len(found):,}; give some text to search for, or a higher --limit.")
    elif not found:
        tell("No process matches." if text else "No process has been seen.")
