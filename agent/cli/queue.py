"""`vedette queue`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.cli.options import Analyst, Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.cli.running import new_app, tell
from agent.presentation import printable, timestamp
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from agent.detection.case import Case
    from agent.store.briefing import Briefing
    from agent.store.database import Database

app = new_app("Answer what the agent is unsure of, and label findings and reports.")

Name = Annotated[
    str, typer.Argument(metavar="ID", help="A queue item, a finding or a report's task; its start is enough.")
]


def _record(case: "Case", covers: int) -> dict[str, Any]:
    from agent.detection.explanation import reasons

    who = case.snapshot.who
    return {
        "id": case.uid,
        "detector": case.detector,
        "host": case.snapshot.host,
        "pid": who.pid,
        "uid": who.uid,
        "image": who.image,
        "command_line": who.command_line,
        "score": case.score,
        "why": case.why,
        "covers": covers,
        "reasons": reasons(case),
        "votes": case.votes,
        "features": case.snapshot.facts,
        "model_version": case.model,
    }


def print_queue(database: "Database", everything: bool = False, as_json: bool = False) -> None:
    from agent.detection.explanation import headline
    from agent.store import queue

    depth = queue.depth(database)
    items = queue.ranked_items(database, depth if everything else None)
    if as_json:
        print_json(_record(item.case, item.covers) for item in items)
    elif items:
        columns = ("id", "host", "detector", "score", "asked", "covers", "what")
        rows = (
            (
                case.uid[:8],
                case.snapshot.host,
                case.detector,
                f"{case.score:.2f}",
                case.why.replace("_", " "),
                item.covers,
                headline(case),
            )
            for item in items
            for case in [item.case]
        )
        print_table("Review queue", columns, rows, ("host", "asked", "what"))
    if len(items) < depth:
        tell(f"{depth - len(items):,} more wait beyond today's budget; --all shows them.")
    elif not depth:
        tell("The review queue is empty.")


@app.command("list")
def list_items(
    everything: Annotated[bool, typer.Option("--all", help="Go past today's budget.")] = False,
    as_json: Json = False,
    state: State = None,
) -> None:
    """List the queue, most useful first."""
    print_queue(open_state(state), everything, as_json)


def _print_briefing(briefing: "Briefing") -> None:
    from agent.detection.explanation import headline, program, techniques

    case, snapshot = briefing.case, briefing.case.snapshot
    tree = [
        f"{'  ' * depth}{program(who)}  {who.command_line}"
        for depth, who in enumerate([*briefing.ancestors, snapshot.who])
    ]
    sections = {
        "host": [snapshot.host],
        "sample": [f"{snapshot.sample.name} {snapshot.sample.link}"] if snapshot.sample else [],
        "status": [f"{briefing.status}; an answer covers {briefing.covers:,} on {briefing.hosts:,} host(s)"],
        "score": [f"{case.score:.2f} (alerts from {case.threshold:.2f}); {briefing.why}"],
        "votes": [", ".join(f"{name} {lean:+.2f}" for name, lean in case.votes.items())],
        "tree": tree,
        "for attack": [f"{push:+.2f} {text}" for text, push in briefing.towards_attack],
        "for benign": [f"{push:+.2f} {text}" for text, push in briefing.towards_benign],
        "ATT&CK": [" ".join(techniques(case))],
        "touched": [f"{timestamp(touch.time)[11:]} {touch.kind} {touch.text}" for touch in snapshot.timeline[-8:]],
        "labelled": [f"{one.verdict} by {one.analyst} {'(undone) ' * one.undone}{one.note}" for one in briefing.labels],
        "similar": [
            f"{one.verdict}, {share:.0%} alike: {headline(one.case)}" for one, share in briefing.nearest if one.case
        ],
    }
    rows = [(name * (not index), line) for name, lines in sections.items() for index, line in enumerate(lines) if line]
    print_table(
        "", (case.uid[:8], f"{case.detector}, model {case.model}"), rows, (f"{case.detector}, model {case.model}",)
    )


@app.command()
def show(name: Name, as_json: Json = False, state: State = None) -> None:
    """Show the evidence for a queue item, a finding or a report."""
    from agent.store.answers import find_target
    from agent.store.briefing import brief

    database = open_state(state)
    for briefing in (brief(database, case) for case in find_target(database, name)[0]):
        if as_json:
            print_json([_record(briefing.case, briefing.covers) | {"status": briefing.status}])
        else:
            _print_briefing(briefing)


@app.command()
def label(
    name: Name,
    verdict: Annotated[str, typer.Argument(metavar="malicious|benign")],
    note: Annotated[str, typer.Option(help="Why.")] = "",
    analyst: Analyst = None,
    state: State = None,
) -> None:
    """Label a queue item, a finding or a whole report. Labelling again corrects an answer."""
    from agent.store.answers import current_user, label_target
    from agent.store.label_files import parse_verdict

    try:
        parsed = parse_verdict(verdict)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error
    answer = label_target(
        open_state(state), printable(name), parsed, printable(analyst or current_user()), printable(note)
    )
    tell(f"Labelled {parsed}, which settled {answer.covered:,}. To take it back: vedette queue undo {answer.id}")


@app.command()
def undo(
    answer: Annotated[str | None, typer.Argument(help="By default, your last.")] = None,
    analyst: Analyst = None,
    state: State = None,
) -> None:
    """Take an answer back. What it settled is reopened."""
    from agent.store import answers

    database = open_state(state)
    undone = answers.undo(database, answer or answers.last_answer(database, analyst or answers.current_user()))
    tell(f"Undone, which changed {undone.covered:,}.")


@app.command()
def review(analyst: Analyst = None, state: State = None) -> None:
    """Go through the queue, one key an answer."""
    from agent.store import answers, queue
    from agent.store.briefing import brief
    from agent.store.label_files import parse_verdict

    database, given, skipped, note = open_state(state), list[str](), set[str](), ""
    while item := next((one for one in queue.ranked_items(database) if one.case.uid not in skipped), None):
        if not note:
            _print_briefing(brief(database, item.case))
        tell("[m]alicious  [b]enign  [s]kip  [u]ndo  [n]ote  [q]uit")
        key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.readline().strip()[:1] or "q").lower()
        if key == "q":
            return
        if key == "n":
            tell("Note:")
            note = printable(sys.stdin.readline().strip())
            continue
        if key in ("m", "b"):
            answer = answers.label_cases(
                database, [item.case], parse_verdict(key), analyst or answers.current_user(), note
            )
            given.append(answer.id)
            tell(f"Labelled {parse_verdict(key)}, which settled {answer.covered:,}.")
        elif key == "s":
            skipped.add(item.case.uid)
            queue.skip(database, item.case.uid)
        elif key == "u" and given:
            answers.undo(database, given.pop())
        note = ""
    tell("Nothing more to review today.")


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    with_queue: Annotated[bool, typer.Option("--queue", help="Add the open items, with their verdicts empty.")] = False,
    state: State = None,
) -> None:
    """Write the labels as CSV that is safe to open in a spreadsheet."""
    import os

    from agent.store.label_files import export_labels

    database = open_state(state)
    if file is None or file == Path("-"):
        count = export_labels(database, sys.stdout, with_queue)
    else:
        # The byte-order mark tells Excel that the text is UTF-8.
        with open(
            file, "w", encoding="utf-8-sig", newline="", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as out:
            count = export_labels(database, out, with_queue)
    tell(f"Exported {count:,} rows.")


@app.command("import")
def import_file(file: Path, analyst: Analyst = None, state: State = None) -> None:
    """Read labels from CSV with the columns `id` and `verdict`."""
    from agent.store.answers import current_user
    from agent.store.label_files import import_labels

    counts = import_labels(open_state(state, create=True), file, analyst or current_user(), tell)
    tell(", ".join(f"{counts[name]:,} {name}" for name in ("imported", "unchanged", "unanswered", "refused")))
    if counts["refused"]:
        raise typer.Exit(1)
