"""The `vedette rules` commands that work on a state: how each rule is doing, its matches, and tuning."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.cli.options import Analyst, Json, State, as_wrong_call, open_state
from agent.cli.output import print_facts, print_json, print_table
from agent.cli.running import tell
from agent.presentation import counted, printable, timestamp
from agent.users import current_user

if TYPE_CHECKING:
    from agent.triage.labels.rule_standing import RuleStanding

RuleName = Annotated[str, typer.Argument(metavar="RULE", help="Its id or title.")]


def list_rules(
    search: Annotated[str, typer.Argument(help="Words of a title, id, author, level or file.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="Also those with no match and no tuning.")] = False,
    as_json: Json = False,
    state: State = None,
) -> None:
    """List the rules with their matches, the alerts that they cause, what was learnt, and their tuning.

    A rule has `caused` an alert that the model would not have raised without it, and stood `beside` any other.

    `learnt` (quieter, louder, mixed or unchanged) is your model against the base model, on the last labelled matches.
    """
    from agent.triage.labels.rule_standing import add_lessons, idle_tunings, standings

    database = open_state(state)
    known = standings(database)
    shown = [
        one
        for one in known
        if one.fits(printable(search)) and (everything or search or one.matches or one.cases or one.tuned)
    ]
    add_lessons(database, shown)
    if as_json:
        print_json(map(_fields, shown))
    else:
        columns = ("level", "matches", "causes", "also in", "malicious", "learnt", "title", "id", "note")
        print_table("Rules", columns, map(_row, shown), ("title", "id", "note"))
    for tuning in idle_tunings(database, known):
        tell(f"Warning. The tuning of {tuning.rule!r} names no loaded rule.")
    in_force = counted(sum(one.is_on for one in known), "rule")
    tell(
        f"Listed {len(shown):,}; {in_force} in force. `causes` counts the alerts that would not stand without the rule."
    )


def _row(one: "RuleStanding") -> tuple[object, ...]:
    labels, lesson = f"{one.malicious} of {len(one.cases)}" if one.cases else "", one.lesson and one.lesson.direction
    note = "; ".join(filter(None, (one.tuned, "" if one.rule.is_loaded else "not in force")))
    alerts = one.sizes["caused"], one.sizes["beside"]
    return one.level, one.matches, *alerts, labels, lesson or "", one.rule.title, one.rule.id, note


def _fields(one: "RuleStanding") -> dict[str, Any]:
    rule = one.rule
    return {
        "rule": rule.id,
        "title": rule.title,
        "author": rule.author,
        "level": one.level,
        "own_level": rule.level,
        "tuned": one.tuned,
        "in_force": one.is_on,
        "matches": one.matches,
        "listed": {name or "all": size for name, size in one.sizes.items()},
        "malicious": one.malicious,
        "learnt": one.lesson and one.lesson.direction,
    }


def show(
    name: RuleName,
    only: Annotated[
        str, typer.Option(metavar="caused|beside|questions|quiet|labelled", help="Only these of its matches.")
    ] = "",
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="Show at most this many.")] = 50,
    as_json: Json = False,
    state: State = None,
) -> None:
    """List a rule's matches, newest first. `vedette queue show`, `covers` and `label` take their ids."""
    from agent.cli.cases import case_fields
    from agent.detection.evidence import host_name
    from agent.detection.explanation import program
    from agent.triage.labels.rule_standing import LISTS, add_lessons, matches_of, standing_named

    # `list --json` calls the whole list `all`.
    if (only := "" if only.lower() == "all" else only.lower()) not in LISTS:
        raise typer.BadParameter(f"--only takes {', '.join(filter(None, LISTS))}")
    database = open_state(state)
    one = standing_named(database, printable(name))
    add_lessons(database, [one])
    found = matches_of(database, one, only, limit)
    if as_json:
        print_json(
            case_fields(row.case) | {"outcome": row.outcome, "status": row.status, "caused": row.is_cause}
            for row in found
        )
    else:
        facts = {
            "rule": [one.rule.id, one.rule.author and f"by {one.rule.author}", one.rule.file],
            "level": [one.level, one.tuned],
            "matches": [f"{LISTS[key].lower()}: {size:,}" for key, size in one.sizes.items()],
            "learnt": [one.lesson.direction, *one.lesson.in_words] if one.lesson else [],
        }
        print_facts(one.rule.title, facts)
        rows = (
            (
                # The id is shown longer than a case's, since there are many more matches to tell apart.
                row.case.id[:12],
                timestamp(snapshot.time),
                host_name(snapshot),
                row.outcome + ", by this rule" * row.is_cause,
                row.status,
                " ".join(filter(None, (snapshot.who.command_line or program(snapshot.who), row.seen))),
            )
            for row in found
            for snapshot in [row.case.snapshot]
        )
        print_table("Matches", ("id", "time (UTC)", "host", "outcome", "status", "what"), rows, ("host", "what"))
    if one.sizes[only] > limit:
        tell(f"These are the last {limit:,} of {one.sizes[only]:,}; give a higher --limit.")
    if one.matches > one.sizes[""]:
        tell(f"It has had {counted(one.matches, 'match', 'matches')}, and {one.sizes['']:,} of them are kept.")


def tune(
    name: RuleName,
    level: Annotated[str, typer.Argument(metavar="off|informational|low|medium|high|critical")],
    reason: Annotated[str, typer.Option(help="Why.")] = "",
    analyst: Analyst = None,
    state: State = None,
) -> None:
    """Turn a rule off, or give it another level. That lasts through updates of the rule, and reaches a fleet."""
    from agent.config import Tuning
    from agent.triage.labels import rule_tuning

    with as_wrong_call():
        author = printable(analyst or current_user())
        tuning = Tuning(rule=printable(name), level=level, reason=printable(reason), author=author)
    tell(f"{rule_tuning.tune(open_state(state), tuning)} To take it back: vedette rules untune {tuning.rule}")


def untune(name: RuleName, state: State = None) -> None:
    """Take back what `tune` or the console did to a rule."""
    from agent.triage.labels import rule_tuning

    tell(rule_tuning.untune(open_state(state), printable(name)))
