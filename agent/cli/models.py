"""`vedette models`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.cli.running import new_app, tell
from agent.presentation import timestamp
from agent.users import current_user

app = new_app("List, install and roll back model versions.")


@app.command("list")
def list_versions(as_json: Json = False, state: State = None) -> None:
    """List the versions, and what was decided about each."""
    from agent.model_versions import history

    entries = history(open_state(state, create=state is None))
    if as_json:
        print_json(entries)
        return
    rows = (
        ("*" if one.running else "", one.version, timestamp(one.time), one.decision, one.labels, one.reason)
        for one in entries
    )
    print_table("Models (* runs)", (" ", "version", "time (UTC)", "decision", "labels", "why"), rows, ("why",))


@app.command()
def install(folder: Annotated[Path, typer.Argument(metavar="DIR")], state: State = None) -> None:
    """Make a model folder the running model of its detector. A running daemon takes it up at once."""
    from agent import model_versions

    model = model_versions.install(open_state(state, create=True), folder, "install", f"installed by {current_user()}")
    tell(f"{model.manifest.version} is now the running model.")


@app.command()
def rollback(
    detector: Annotated[str | None, typer.Argument(help="By default, the one that was promoted last.")] = None,
    state: State = None,
) -> None:
    """Go back to the version that ran before."""
    from agent.model_versions import roll_back

    undone, running = roll_back(open_state(state), detector, current_user())
    tell(f"{undone} is rolled back; {running} runs.")
