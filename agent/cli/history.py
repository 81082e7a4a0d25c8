"""`vedette history`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from agent.cli.history_forget import forget
from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table, titled
from agent.cli.running import new_app, tell
from agent.presentation import printable
from feature_spec.event import base_name

if TYPE_CHECKING:
    from agent.triage.usual import Entry

_ROWS_SHOWN, _ROWS_SHOWN_OF_A_SEARCH = 5, 20
_COLUMNS = ("days", "first", "last", "where and who", "what")


class _ShowsByDefault(TyperGroup):
    """What names no subcommand is for `show`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_ours = args and args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if is_ours else ["show", *args])


app = new_app("Show what is usual and what is new at this site: `history [TEXT] [--all] [--json]`.")
app.info.cls = _ShowsByDefault


@app.command()
def show(
    text: Annotated[
        list[str] | None, typer.Argument(help="Part of a program, source, host, account, sign or rule title.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Leave no row out.")] = False,
    as_json: Json = False,
    state: State = None,
) -> None:
    """Show what is usual and what is new. The word `show` may be left out."""
    from agent.triage.usual import LEGEND, PARTIAL, Listing

    search = printable(" ".join(text or ()))
    listing = Listing(open_state(state), search)
    tell(f"History: {listing.progress.says}.")
    if listing.is_partial:
        tell(PARTIAL)
    if as_json:
        print_json(entry for keys in listing.groups.values() for entry in listing.entries(keys))
        return
    most = None if everything else _ROWS_SHOWN_OF_A_SEARCH if search else _ROWS_SHOWN
    for (kind, standing), keys in listing.groups.items():
        title = f"{kind.capitalize()}s of confirmed attacks, which count for nothing"
        title = title if standing == "attack" else f"{standing.capitalize()} {kind}s"
        rows = map(_row, listing.entries(keys[:most]))
        print_table(titled(title, len(keys) - len(keys[:most])), _COLUMNS, rows, _COLUMNS[-2:])
    if any(listing.groups.values()):
        tell(LEGEND + (" The counts are of what matches." if search else ""))
    elif search and listing.progress.days:
        tell("Nothing in the history matches.")


def _row(one: "Entry") -> tuple[object, ...]:
    where = ", ".join(filter(None, (one.hosts_in_words, one.accounts_in_words)))
    how = (one.parent and f"from {one.parent}", one.actor_in_words and f"run by {one.actor_in_words}")
    what = ", ".join(filter(None, (f"{base_name(one.program)} {one.what}".strip(), *how))) if one.sign else one.program
    return one.days, one.first_day, one.last_day, where, f"from {what}" if one.kind == "logon" else what


app.command()(forget)
