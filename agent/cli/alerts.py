"""`vedette alerts`."""

import sys
import time
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.cli.options import (
    ConfigFile,
    Csv,
    Host,
    Json,
    LowestSeverity,
    Search,
    Since,
    State,
    Technique,
    Until,
    broker_option,
    filter_option,
    not_both,
    open_state,
)
from agent.cli.output import host_of, print_findings, print_json, with_history
from agent.cli.running import tell
from agent.presentation import printable, timestamp, write_csv

if TYPE_CHECKING:
    from agent.store.database import Database
    from agent.store.filters import Filter

_CSV_COLUMNS = "id time severity status host detector score incident what user image command_line techniques origin"


def _print_one(finding: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json([finding])
        return
    info, status = finding["finding_info"], finding["unmapped"]["status"]
    parts = (timestamp(finding["time"] / 1000), info["uid"][:8], status, finding["severity"].lower())
    print(printable("  ".join((*parts, host_of(finding), with_history(info["title"], finding)))), flush=True)


def _csv_row(finding: dict[str, Any]) -> list[object]:
    info, ours, process = finding["finding_info"], finding["unmapped"], finding["evidences"][0]["process"]
    techniques = ((one.get("sub_technique") or one["technique"])["uid"] for one in info.get("attacks", ()))
    return [
        *(info["uid"], timestamp(info["first_seen_time"] / 1000), finding["severity"].lower(), ours["status"]),
        *(
            host_of(finding),
            info["types"][0],
            ours["score"],
            finding["metadata"]["correlation_uid"],
            finding["message"],
        ),
        *(
            process.get("user", {}).get("name", ""),
            process.get("file", {}).get("path", ""),
            process.get("cmd_line", ""),
        ),
        *(" ".join(techniques), ours.get("origin", "")),
    ]


def alerts(
    broker: Annotated[
        str | None, broker_option("--broker", "Subscribe, instead of reading the local findings.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing findings as they come.")] = False,
    closed: Annotated[bool, typer.Option("--all", help="Include dismissed and suppressed findings.")] = False,
    host: Host = "",
    since: Since = "",
    until: Until = "",
    severity: LowestSeverity = "",
    technique: Technique = "",
    search: Search = "",
    as_json: Json = False,
    as_csv: Csv = False,
    state: State = None,
    config: ConfigFile = None,
) -> None:
    """Show findings, oldest first."""
    from agent.triage.cases.findings import current_findings

    given = (host, since, until, severity, technique, search)
    not_both(json=as_json, csv=as_csv)
    if (broker and any(given)) or (as_csv and (broker or follow)):
        raise typer.BadParameter(
            "filters and --csv are for stored findings, so not for --broker; nor --csv for --follow"
        )
    if broker:
        return _subscribe(broker, config, as_json)
    wanted, database = filter_option(closed, *given), open_state(state)
    if follow:
        return _follow(database, wanted, as_json)
    # There may be very many, so each is printed as it is read.
    rest = current_findings(database, wanted)
    first = list(islice(rest, 1))
    findings = chain(first, rest)
    if as_csv:
        write_csv(chain([_CSV_COLUMNS.split()], map(_csv_row, findings)), sys.stdout)
    else:
        (print_json if as_json else print_findings)(findings)
    if not first:
        tell("No finding matches." if any(given) else "There are no findings.")
    return None


def _follow(database: "Database", wanted: "Filter", as_json: bool) -> None:
    from agent.triage.cases.findings import current_findings

    shown: dict[str, int] = {}
    # Closed findings are fetched too, so that one which was printed is printed again when it closes.
    closed_too, wanted.statuses = not wanted.statuses, ()
    while True:
        # A row is stamped before its transaction commits, so each look reaches back a little.
        looked = time.time() - 60
        for finding in list(current_findings(database, wanted)):
            case_id, revision = finding["finding_info"]["uid"], finding["metadata"]["sequence"]
            if shown.get(case_id) != revision and (finding["is_alert"] or closed_too or case_id in shown):
                shown[case_id] = revision
                _print_one(finding, as_json)
        wanted.stored_since = looked
        time.sleep(0.5)


def _subscribe(url: str, config: Path | None, as_json: bool) -> None:
    import asyncio

    import orjson

    from agent.config import load_config
    from agent.mqtt.connection import BrokerError, Message, client_options, connect

    broker = load_config(config, broker=url).mqtt
    assert broker is not None

    def show(message: Message) -> None:
        try:
            _print_one(orjson.loads(message.payload), as_json)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            tell(f"{message.topic}: not a finding")
        message.connection.acknowledge([message])

    async def listen() -> None:
        was_connected = False
        while True:
            try:
                async with connect(client_options(broker), show) as connection:
                    await connection.subscribe(["vedette/alerts/#"])
                    was_connected = True
                    tell(f"Waiting for findings on {url}")
                    await connection.unless_lost(asyncio.get_running_loop().create_future())
            except BrokerError as error:
                if not was_connected:
                    raise
                tell(f"{error}; findings sent meanwhile are not shown")
                await asyncio.sleep(2)

    asyncio.run(listen())
