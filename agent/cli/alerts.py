"""`vedette alerts`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from agent.cli.options import ConfigFile, Json, State, broker_option, open_state
from agent.cli.output import print_findings, print_json
from agent.cli.running import tell
from agent.presentation import printable, timestamp


def _print_one(finding: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json([finding])
        return
    info, device = finding["finding_info"], finding["device"]
    host = device.get("hostname") or device["uid"]
    parts = (timestamp(finding["time"] / 1000), info["uid"][:8], finding["unmapped"]["status"], host, info["title"])
    print(printable("  ".join(parts)), flush=True)


def alerts(
    broker: Annotated[
        str | None, broker_option("--broker", "Subscribe, instead of reading the local findings.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing findings as they come.")] = False,
    closed: Annotated[bool, typer.Option("--all", help="Include dismissed and suppressed findings.")] = False,
    as_json: Json = False,
    state: State = None,
    config: ConfigFile = None,
) -> None:
    """Show findings."""
    from agent.triage.findings import current_findings

    if broker:
        _subscribe(broker, config, as_json)
        return
    database = open_state(state)
    if not follow:
        findings = list(current_findings(database, closed_too=closed))
        (print_json if as_json else print_findings)(findings)
        if not findings:
            tell("There are no findings.")
        return
    shown: dict[str, int] = {}
    since = 0.0
    while True:
        # A row is stamped before its transaction commits, so each look reaches back a little.
        looked = time.time() - 60
        for finding in list(current_findings(database, since, closed_too=True)):
            case_id, revision = finding["finding_info"]["uid"], finding["metadata"]["sequence"]
            if shown.get(case_id) != revision and (finding["is_alert"] or closed or case_id in shown):
                shown[case_id] = revision
                _print_one(finding, as_json)
        since = looked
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
        message.connection.acknowledge(message)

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
