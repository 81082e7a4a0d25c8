"""`vedette suppress`."""

import sys
from typing import Annotated

import typer

from agent.cli.options import Json, State, as_wrong_call, open_state
from agent.cli.output import print_json, print_table
from agent.cli.running import new_app, tell
from agent.presentation import timestamp
from agent.users import current_user

app = new_app("Hide what matches a pattern, for a reason and until a date.")

Pattern = Annotated[str, typer.Option(metavar="PATTERN", help="The wildcards are * and ?, and case does not matter.")]


@app.command()
def add(
    reason: Annotated[str, typer.Option()],
    expires: Annotated[str, typer.Option(metavar="YYYY-MM-DD")],
    rule: Annotated[
        str, typer.Option(metavar="PATTERN", help="A rule's id or title. What stands without the rule is not hidden.")
    ] = "",
    account: Pattern = "",
    host: Pattern = "",
    image: Pattern = "",
    parent: Pattern = "",
    command: Pattern = "",
    state: State = None,
) -> None:
    """Add a suppression. It applies at once; at a terminal, one that changes a sample's verdict asks first."""
    from agent.config import SuppressionRule
    from agent.triage.labels.suppressing import changes_in_words, doubt_about, suppress, verdicts_changed_by

    with as_wrong_call():
        given = SuppressionRule(
            reason=reason,
            expires=expires,
            rule=rule,
            account=account,
            host=host,
            image=image,
            parent=parent,
            command=command,
        )
        given.require_in_future()
    database = open_state(state)
    if doubt := doubt_about(database, given):
        tell(f"Warning. {doubt}")
    if changes := verdicts_changed_by(database, given):
        tell(f"Warning. {changes_in_words(database, changes)}")
        if sys.stdin.isatty():
            typer.confirm("Add it?", abort=True, err=True)
    tell(f"Added; it hides {suppress(database, given, current_user()):,} now.")


@app.command("list")
def list_all(as_json: Json = False, state: State = None) -> None:
    """List the suppressions, and how many cases each hides."""
    from msgspec.structs import asdict

    from agent.store import suppressions

    database = open_state(state)
    found, hidden = suppressions.everything(database), suppressions.hidden_counts(database)
    if as_json:
        print_json(asdict(one) | {"hidden": hidden[one.id]} for one in found)
        return
    rows = (
        (one.id, one.patterns, one.reason, timestamp(one.expires)[:10], by, hidden[one.id])
        for one in found
        for by in [f"{one.author} on the central Vedette" if one.is_central else one.author]
    )
    print_table("Suppressions", ("id", "matches", "reason", "expires", "by", "hidden"), rows, ("matches", "reason"))
    if not found:
        tell("There are no suppressions.")


@app.command()
def remove(number: Annotated[int, typer.Argument(metavar="ID", min=1, max=2**62)], state: State = None) -> None:
    """Remove a suppression. What it hid comes back."""
    from agent.triage.labels.suppressing import lift

    tell(f"Removed; {lift(open_state(state), number):,} came back.")
