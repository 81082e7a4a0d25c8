"""`vedette models`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.cli.running import new_app, tell
from agent.presentation import timestamp
from agent.users import current_user
from feature_spec.errors import InputError

app = new_app("List, install and roll back model versions.")


@app.command("list")
def list_versions(as_json: Json = False, state: State = None) -> None:
    """List the versions, and what was decided about each."""
    from agent.models.versions import history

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
def install(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    force: Annotated[bool, typer.Option("--force", help="Install it even if the gate objects.")] = False,
    state: State = None,
) -> None:
    """Make a model folder the running model of its detector, if it passes the gate. A daemon takes it up at once."""
    from agent.models import gate
    from agent.models import versions as model_versions
    from agent.models.files import load_model, require_runnable

    model, database = require_runnable(load_model(folder)), open_state(state, create=True)
    manifest, slot = model.manifest, model.manifest.slot
    shipped, running = model_versions.shipped_model(slot), model_versions.running_models(database).get(slot)
    objections = "; ".join(gate.objections_to_installing(database, model, shipped, running))
    if objections and not force:
        model_versions.log_decision(database, model, "install", "refused", objections)
        raise InputError(
            f"{manifest.version} would replace the {slot} model, and is worse: {objections}. "
            "To install it all the same, give --force"
        )
    reason = f"installed by {current_user()}" + (f", with --force: {objections}" if objections else "")
    model_versions.install(database, folder, "install", reason)
    tell(f"{manifest.version} is now the running {slot} model.")


@app.command()
def rollback(
    detector: Annotated[str | None, typer.Argument(help="By default, the one that was promoted last.")] = None,
    state: State = None,
) -> None:
    """Go back to the version that ran before."""
    from agent.models.versions import roll_back

    undone, running = roll_back(open_state(state), detector, current_user())
    tell(f"{undone} is rolled back; {running} runs. To undo that: vedette models restore {undone}")


@app.command()
def restore(version: Annotated[str, typer.Argument(help="As `models list` shows it.")], state: State = None) -> None:
    """Run a version again that was rolled back."""
    from agent.models.versions import bring_back

    tell(f"{version} is the running {bring_back(open_state(state), version, current_user())} model again.")
