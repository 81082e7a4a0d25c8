"""`vedette run`, `vedette console`, `vedette demo` and `vedette deploy-files`."""

import logging
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import ConfigFile, ReportFile, RulePaths, State, broker_option, open_state
from agent.cli.output import print_findings
from agent.cli.running import start_logging, tell

Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="The console's port on loopback; 0 picks a free one.")
]
CONSOLE_PORT = 8420


def run(
    config: ConfigFile = None,
    watch: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A folder to read, or a pattern; may be given again.")
    ] = None,
    state: State = None,
    broker: Annotated[str | None, broker_option("--broker", "Read events from this broker, and publish to it.")] = None,
    rules: RulePaths = None,
) -> None:
    """Run the agent until it is stopped."""
    from agent.daemon.signals import Signals

    signals = Signals.installed()
    if not (config or watch or broker):
        raise typer.BadParameter("there is nothing to read: give --watch, --broker or --config")
    from agent.config import load_config
    from agent.daemon.service import Daemon

    start_logging(timed=True)
    Daemon(partial(load_config, config, watch, state, broker, rules), signals).run()


def console(state: State = None, port: Port = CONSOLE_PORT) -> None:
    """Serve the analyst's console on loopback, and print its link."""
    from agent.console.server import serve

    serve(open_state(state).path(), port)


def deploy_files() -> None:
    """Print the folder that holds deploy/, systemd/ and the manual."""
    root = Path(__file__).resolve().parents[2]
    from_wheel = root / "vedette-files"
    print(from_wheel if from_wheel.is_dir() else root)


def demo(
    with_console: Annotated[bool, typer.Option("--console", help="Then open the result in the console.")] = False,
    port: Port = CONSOLE_PORT,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the demo's state here.", show_default="a temporary folder")
    ] = None,
    report: ReportFile = None,
) -> None:
    """Pass a synthetic scenario through the real daemon and the shipped models, and write vedette-demo.html."""
    from agent.daemon.service import Daemon
    from agent.daemon.signals import Signals
    from agent.demo import config_for, write_scenario

    start_logging(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="vedette-demo-") as scratch:
        inbox, folder = Path(scratch, "inbox"), state or Path(scratch, "state")
        config = config_for(inbox, folder)
        tell(
            "This scenario is synthetic: made-up events from three hosts. The daemon and the models are the real ones."
        )
        inbox.mkdir()
        write_scenario(inbox / "synthetic.jsonl")
        Daemon(lambda: config, Signals()).run(until_idle=True)
        _show_demo(folder, report or Path("vedette-demo.html"))
        if state or with_console:
            tell(f"The state is in {folder}{'' if state else ' until the demo ends'}; give that to --state.")
        if not with_console:
            tell("Next: `vedette demo --console` to answer these, or `vedette replay FILE` on your own telemetry.")
            return
        from agent.console.server import serve

        signals = Signals()
        daemon = threading.Thread(target=Daemon(lambda: config, signals).run)
        daemon.start()
        try:
            serve(folder, port)
        finally:
            signals.stop = True
            daemon.join()


def _show_demo(folder: Path, report: Path) -> None:
    from agent.cli.cases import print_queue
    from agent.cli.incidents import print_incidents, save_report
    from agent.report.overview import overview_of
    from agent.store.filters import Filter
    from agent.triage.cases.findings import current_findings
    from agent.triage.incidents.summary import summaries

    database = open_state(folder)
    print_findings(current_findings(database))
    print_queue(database)
    print_incidents(summaries(database, Filter()))
    try:
        save_report(database, overview_of(database, Filter()), report)
    except OSError as error:
        # The demo is also run to check an install, perhaps in a folder that its user may not write to.
        tell(f"{report} could not be written ({error.strerror}); give --report FILE to have the report elsewhere.")
