"""`vedette queue`."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Analyst, Json, State, VerdictText, open_state, verdict_option
from agent.cli.output import print_json
from agent.cli.running import new_app, tell
from agent.presentation import counted, printable
from agent.users import current_user

if TYPE_CHECKING:
    from agent.triage.labels.answers import Answer

app = new_app("Answer what the agent is unsure of, and label findings, processes and reports.")

Name = Annotated[
    str,
    typer.Argument(
        metavar="ID", help="A queue item, finding, incident, process or report's task; its start is enough."
    ),
]
Detector = Annotated[
    str | None,
    typer.Option(metavar="ransomware|intrusion", help="Of a process or a report, only this detector's cases."),
]


@app.command("list")
def list_items(
    everything: Annotated[bool, typer.Option("--all", help="Go past today's budget.")] = False,
    as_json: Json = False,
    state: State = None,
) -> None:
    """List the queue, most useful first."""
    from agent.cli.cases import print_queue

    print_queue(open_state(state), everything, as_json)


@app.command()
def show(name: Name, as_json: Json = False, state: State = None) -> None:
    """Show the evidence for a queue item, a finding, a process or a report."""
    from agent.cli.cases import briefing_fields, print_briefing
    from agent.triage.labels.briefing import brief
    from agent.triage.labels.targets import find_target

    database = open_state(state)
    for case in find_target(database, printable(name)).cases:
        if as_json:
            print_json([briefing_fields(brief(database, case))])
        else:
            print_briefing(brief(database, case))


@app.command()
def covers(
    name: Name, verdict: VerdictText = "benign", detector: Detector = None, as_json: Json = False, state: State = None
) -> None:
    """List the cases that an answer would open or close, and what the model would learn. Nothing is changed."""
    from agent.cli.cases import print_changes, print_teaching
    from agent.triage.labels.answers import would_cover
    from agent.triage.labels.targets import find_target

    parsed, database = verdict_option(verdict), open_state(state)
    target = find_target(database, printable(name), detector)
    changes = would_cover(database, target, parsed)
    print_changes(database, "", changes, as_json)
    print_teaching(database, target, parsed)
    tell(f"The answer {parsed} would cover {counted(len(changes), 'case')}.")


@app.command()
def label(
    name: Name,
    verdict: VerdictText,
    note: Annotated[str, typer.Option(help="Why.")] = "",
    detector: Detector = None,
    analyst: Analyst = None,
    state: State = None,
) -> None:
    """Label a queue item, a finding, a process, or a whole incident or report. Labelling again corrects an answer."""
    from agent.cli.cases import print_teaching, show_before_dismissing
    from agent.triage.labels.answers import give
    from agent.triage.labels.targets import find_target

    parsed, database = verdict_option(verdict), open_state(state)
    target = find_target(database, printable(name), detector)
    if target.incident and parsed == "benign":
        show_before_dismissing(database, target)
    elif parsed == "benign":
        print_teaching(database, target, parsed)
    answer = give(database, target, parsed, printable(analyst or current_user()), printable(note))
    tell(f"{answer.in_words} To take it back: vedette queue undo {answer.id}")


@app.command()
def undo(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="An answer, or a case, process or report. By default, your last answer."),
    ] = None,
    analyst: Analyst = None,
    state: State = None,
) -> None:
    """Take an answer back. What it settled is reopened."""
    from agent.triage.labels import answers

    database = open_state(state)
    chosen = name or answers.last_answer(database, printable(analyst or current_user()))
    tell(answers.undo(database, printable(chosen)).in_words)


@app.command()
def review(analyst: Analyst = None, state: State = None) -> None:
    """Go through the queue, one key an answer."""
    from agent.cli.cases import print_briefing
    from agent.store import queue
    from agent.triage.labels import answers
    from agent.triage.labels.briefing import brief
    from agent.triage.labels.targets import Target
    from agent.triage.recording.reranking import next_questions

    database, who = open_state(state), printable(analyst or current_user())
    given: list[Answer] = []
    skipped, note, again = set[str](), "", None
    # After a note or an undo, `again` is the case to show, whatever its rank in the queue is by now.
    while case := again or next((one for one in next_questions(database) if one.id not in skipped), None):
        again = None
        if not note:
            print_briefing(brief(database, case))
        tell("[m]alicious  [b]enign  [s]kip  [u]ndo  [n]ote  [q]uit")
        key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.readline().strip()[:1] or "q").lower()
        if key == "q":
            return
        if key == "n":
            tell("Note:")
            note, again = printable(sys.stdin.readline().strip()), case
            continue
        if key in ("m", "b"):
            given.append(answers.give(database, Target([case]), verdict_option(key), who, note))
            tell(given[-1].in_words)
        elif key == "s":
            skipped.add(case.id)
            queue.skip(database, case.id, time.time())
        elif key == "u" and given:
            undone = given.pop()
            tell(answers.undo(database, undone.id).in_words)
            again = undone.labels[0].case
        note = ""
    tell("Nothing more to review today.")


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    with_queue: Annotated[bool, typer.Option("--queue", help="Add the open items, with their verdicts empty.")] = False,
    state: State = None,
) -> None:
    """Write the labels as CSV that is safe to open in a spreadsheet."""
    from agent.triage.labels.label_files import export_labels

    database = open_state(state)
    if file is None or file == Path("-"):
        count = export_labels(database, sys.stdout, with_queue)
    else:
        # The byte-order mark tells Excel that the text is UTF-8.
        with open(
            file, "w", encoding="utf-8-sig", newline="", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as out:
            count = export_labels(database, out, with_queue)
    tell(f"Exported {counted(count, 'row')}.")


@app.command("import")
def import_file(file: Path, analyst: Analyst = None, state: State = None) -> None:
    """Read labels from CSV with the columns `id` and `verdict`.

    An export's other columns restore its labels whole. A row with a `replaced_verdict` is kept only for the record.
    A row whose `time` is unreadable or ambiguous is refused, and one with none dates from now.
    """
    from agent.triage.labels.label_files import import_labels

    counts = import_labels(open_state(state, create=True), file, printable(analyst or current_user()), tell)
    tell(", ".join(f"{counts[name]:,} {name}" for name in ("imported", "unchanged", "unanswered", "refused")))
    if counts["refused"]:
        raise typer.Exit(1)
