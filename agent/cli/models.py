"""`vedette models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.cli.running import new_app, tell
from agent.presentation import counted, timestamp
from agent.users import current_user
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from agent.store.model_history import Forecast

app = new_app("List, install and roll back model versions.")

_LABELS_NAMED = 20


def tell_forecast(forecast: "Forecast", will_run: bool) -> None:
    """What a model changes for the analyst, or would have changed."""
    from agent.store.label_outcomes import LEVELS

    if forecast.says:
        tell(f"  {'Expect' if will_run else 'It would have meant'} {forecast.says}.")
    for one in forecast.examples:
        tell(f"    {one.id[:8]} from {LEVELS[one.before]} to {LEVELS[one.after]}: {one.name}")


@app.command("list")
def list_versions(as_json: Json = False, state: State = None) -> None:
    """List the versions, and what was decided about each."""
    from agent.models.lessons import learning_by_slot
    from agent.models.versions import history

    database = open_state(state, create=state is None)
    entries = history(database)
    if as_json:
        print_json(entries)
        return
    rows = (
        ("*" if one.running else "", one.version, timestamp(one.time), one.decision, one.labels, one.in_words)
        for one in entries
    )
    print_table("Models (* runs)", (" ", "version", "time (UTC)", "decision", "labels", "why"), rows, ("why",))
    learning = ((slot, one.in_words) for slot, one in learning_by_slot(database).items() if one.in_words)
    print_table("The running models (`vedette models labels` lists their labels)", ("", " "), learning, (" ",))


@app.command("labels")
def list_labels(as_json: Json = False, state: State = None) -> None:
    """List the labels in force: whether the running model has learnt each, and what that changed."""
    import msgspec

    from agent.models.lessons import lessons_of, outcomes_under
    from agent.models.versions import running_models

    database = open_state(state)
    lessons = [
        one
        for model in running_models(database).values()
        for one in lessons_of(database, outcomes_under(database, model))
    ]
    if as_json:
        print_json(
            {"detector": one.label.slot, "verdict": one.label.verdict, "command": one.command}
            | msgspec.structs.asdict(one.outcome)
            for one in lessons
        )
    elif not lessons:
        tell("There are no labels.")
    else:
        rows = (
            (one.label.case_id[:8], one.label.slot, one.label.verdict, one.command, one.outcome.in_words)
            for one in lessons
        )
        print_table("Labels", ("case", "detector", "verdict", "command", "outcome"), rows, ("command", "outcome"))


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
    from agent.triage.forecast.recent import RecentWork

    model, database = require_runnable(load_model(folder)), open_state(state, create=True)
    manifest, slot = model.manifest, model.manifest.slot
    shipped, running = model_versions.shipped_model(slot), model_versions.running_models(database).get(slot)
    found, forecast = gate.objections_to_installing(database, model, shipped, running), None
    if running:
        recent = RecentWork(database, running)
        forecast = recent.forecast(running, model)
        found.append(recent.objection(forecast))
    objections = "; ".join(filter(None, found))
    if objections and not force:
        model_versions.log_decision(database, model, "install", "refused", objections, forecast)
        meant = f"It would have meant {forecast.says}. " if forecast and forecast.says else ""
        raise InputError(
            f"{manifest.version} would replace the {slot} model, and is worse: {objections}. {meant}"
            "To install it all the same, give --force"
        )
    reason = f"installed by {current_user()}" + (f", with --force: {objections}" if objections else "")
    model_versions.install(database, folder, "install", reason, forecast)
    tell(f"{manifest.version} is now the running {slot} model.")
    if forecast:
        tell_forecast(forecast, will_run=True)


@app.command()
def rollback(
    detector: Annotated[str | None, typer.Argument(help="By default, the one that was promoted last.")] = None,
    state: State = None,
) -> None:
    """Go back to the version that ran before, and set aside the labels that the newer one added."""
    from agent.models.lessons import command_of
    from agent.models.versions import roll_back

    done = roll_back(open_state(state), detector, current_user())
    tell(f"{done.version} is rolled back; {done.successor} runs. To undo that: vedette models restore {done.version}")
    if aside := done.set_aside:
        tell(f"Set aside, until `vedette models relearn`: {counted(len(aside), 'label')}. Repeats are still covered.")
        for label in aside[:_LABELS_NAMED]:
            tell(f"  {label.case_id[:8]} {label.verdict}: {command_of(label)}")
        if aside[_LABELS_NAMED:]:
            tell("  `vedette models labels` lists the rest.")


@app.command()
def relearn(
    ids: Annotated[list[str] | None, typer.Argument(help="Of cases or answers. By default, all.")] = None,
    state: State = None,
) -> None:
    """Have the next fine-tuning learn labels that a rollback has set aside."""
    from agent.models.lessons import learn_again

    tell(f"{learn_again(open_state(state), ids or [])} To run it now: vedette-train finetune")


@app.command()
def restore(version: Annotated[str, typer.Argument(help="As `models list` shows it.")], state: State = None) -> None:
    """Run a version again that was rolled back. Its labels are no longer set aside."""
    from agent.models.versions import bring_back

    tell(f"{version} is the running {bring_back(open_state(state), version, current_user())} model again.")
