"""The `vedette` command. Each command imports what it needs when it runs, so that all of them start quickly."""

from typing import Annotated

import typer

from agent import VERSION
from agent.cli import (
    alerts,
    backups,
    compare,
    fleet,
    history,
    incidents,
    models,
    notify,
    outbox,
    processes,
    queue,
    replay,
    reports,
    rules,
    service,
    status,
    suppress,
    timeline,
    verdict,
)
from agent.cli.running import new_app, run_app

app = new_app("Watches endpoint and sandbox telemetry, alerts on what it is sure of, and asks about the rest.")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"vedette {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


for command in (
    service.demo,
    service.run,
    replay.replay,
    verdict.verdict,
    compare.compare,
    replay.convert,
    alerts.alerts,
    timeline.timeline,
    processes.processes,
    status.status,
    service.console,
    service.deploy_files,
    notify.notify,
    backups.backup,
    backups.restore,
):
    app.command()(command)
for group in (incidents, reports, queue, history, models, rules, suppress, outbox, fleet):
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2])


def main() -> None:
    """The entry point."""
    run_app(app)
