"""`vedette outbox`."""

from typing import Annotated

import typer

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table, titled
from agent.cli.running import new_app, tell
from agent.presentation import counted, timestamp
from feature_spec.errors import InputError

app = new_app("Messages that the broker or a notify target did not take, and that are set aside.")

_MOST_IN_TABLE = 200
Ids = Annotated[list[int] | None, typer.Argument(metavar="[ID]...", min=1, max=2**62, show_default=False)]
Everything = Annotated[bool, typer.Option("--all", help="All that are set aside.")]


@app.command("list")
def list_all(as_json: Json = False, state: State = None) -> None:
    """List them, the newest first, with the reason."""
    from agent.store import set_aside

    found = set_aside.newest(open_state(state))
    if as_json:
        print_json(found)
        return
    rows = (
        (one.id, timestamp(one.time), one.target, one.about, f"{one.bytes:,}", one.why, one.next_try)
        for one in found[:_MOST_IN_TABLE]
    )
    columns = ("id", "time (UTC)", "for", "about", "bytes", "why", "tried again")
    print_table(titled("Set aside", len(found[_MOST_IN_TABLE:])), columns, rows, ("about", "why"))
    if not found:
        tell("No message is set aside.")


@app.command()
def retry(ids: Ids = None, everything: Everything = False, state: State = None) -> None:
    """Put messages back in line. The daemon sends them at once, or when it next runs."""
    from agent.store import set_aside

    tell(f"Put {_in_words(set_aside.send_again(open_state(state), _chosen(ids, everything)), ids)} back in line.")


@app.command()
def drop(ids: Ids = None, everything: Everything = False, state: State = None) -> None:
    """Give messages up for good. The findings, incidents and verdicts themselves stay."""
    from agent.store import set_aside

    tell(f"Dropped {_in_words(set_aside.drop(open_state(state), _chosen(ids, everything)), ids)}.")


def _chosen(ids: list[int] | None, everything: bool) -> list[int] | None:
    if bool(ids) == everything:
        raise typer.BadParameter("give either ids from `vedette outbox list`, or --all")
    return ids or None


def _in_words(count: int, ids: list[int] | None) -> str:
    if ids and not count:
        raise InputError("no such message is set aside; see `vedette outbox list`")
    return counted(count, "message")
