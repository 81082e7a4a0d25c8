"""How the terminal shows the queue, a case, and the cases that an answer covers."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

import typer

from agent.cli.output import print_facts, print_json, print_table
from agent.cli.running import tell
from agent.detection.case import Case, Verdict
from agent.detection.evidence import decoded_script, host_name
from agent.detection.explanation import further_reasons, headline, history_reason, program, reasons
from agent.outputs.ocsf import history_fields, label_fields, logon_fields, rule_fields
from agent.presentation import counted, timestamp
from agent.severity import Severity
from agent.store import queue as queue_rows
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from agent.triage.incidents.folding import folds_of, where_it_ran
from agent.triage.labels.answer_history import GivenAnswer
from agent.triage.labels.answers import would_cover, would_teach
from agent.triage.labels.briefing import Briefing, Reach
from agent.triage.labels.changes import Change
from agent.triage.labels.targets import Target
from agent.triage.labels.teaching import Taught
from agent.triage.recording.reranking import next_questions
from feature_spec.extractors.history import without_history


def case_fields(case: Case) -> dict[str, Any]:
    """A case as JSON. `id` is ours, and `uid` is the sensor's id of the process."""
    who = case.snapshot.who
    return {
        "id": case.id,
        "detector": case.detector,
        "host": case.snapshot.host,
        "pid": who.pid,
        "uid": who.uid,
        "image": who.image,
        "command_line": who.command_line,
        "score": case.score,
        "why": case.why,
        "reasons": reasons(case),
        "rules": rule_fields(case),
        "votes": case.votes,
        "features": without_history(case.snapshot.facts),
        "history": history_fields(case),
        "logon": case.snapshot.logon and logon_fields(case.snapshot.logon),
        "words": dict(case.word_pushes),
        "model_version": case.model,
    }


def print_queue(database: Database, everything: bool = False, as_json: bool = False) -> None:
    """The queue, as far as today's budget goes unless `everything` is asked for."""
    waiting, depth = next_questions(database, sys.maxsize if everything else None), queue_rows.depth(database)
    items = [(case, len(would_cover(database, Target([case]), "benign"))) for case in waiting]
    if as_json:
        print_json(case_fields(case) | {"covers": covers} for case, covers in items)
    else:
        columns = ("id", "host", "detector", "score", "asked", "covers", "what")
        rows = ((*_summary(case), case.why.replace("_", " "), covers, _what(case)) for case, covers in items)
        print_table("Review queue", columns, rows, ("host", "asked", "what"))
    if len(items) < depth:
        tell(f"{depth - len(items):,} more wait beyond today's budget; --all shows them.")
    elif not depth:
        tell("The review queue is empty.")


def _what(case: Case) -> str:
    return "; ".join(filter(None, (headline(case), history_reason(case))))


def _summary(case: Case) -> tuple[str, str, str, str]:
    return case.id[:8], host_name(case.snapshot), case.detector, f"{case.score:.2f}"


def briefing_fields(briefing: Briefing) -> dict[str, Any]:
    """A briefing as JSON."""
    return case_fields(briefing.case) | {
        "status": briefing.status,
        "label": briefing.covered_by and label_fields(briefing.covered_by),
        "covers": briefing.if_benign.count,
        "covers_if_malicious": briefing.if_malicious.count,
        "teaches": {verdict: [one._asdict() for one in taught] for verdict, taught in briefing.teaches.items()},
    }


def print_briefing(briefing: Briefing) -> None:
    """All the evidence on one case."""
    case, snapshot = briefing.case, briefing.case.snapshot
    finding = briefing.finding
    lineage = [*briefing.ancestors, snapshot.who]
    reach = f"benign covers {_reach(briefing.if_benign)}; malicious covers {_reach(briefing.if_malicious)}"
    sections = {
        "host": [host_name(snapshot) + (f", as reported by {snapshot.reporter}" if snapshot.reporter else "")],
        "sample": [f"{snapshot.sample.name} {snapshot.sample.link}"] if snapshot.sample else [],
        "status": [briefing.status + _cause(briefing.covered_by, case)],
        "severity": [str(Severity(finding.severity))] if finding else [],
        "incident": [finding.incident_id] if finding else [],
        "logon": [f"{snapshot.logon.text}, at {timestamp(snapshot.logon.time)}"] if snapshot.logon else [],
        "read from": [str(snapshot.origin or "")],
        "hashes": snapshot.who.hashes.split(","),
        "an answer": [reach],
        **_teaching(briefing.teaches["benign"], "benign"),
        **_teaching(briefing.teaches["malicious"], "malicious"),
        "score": [f"{case.score:.2f} (alerts from {case.threshold:.2f}); {briefing.why}"],
        "votes": [", ".join(f"{name} {lean:+.2f}" for name, lean in case.votes.items())],
        "tree": [f"{'  ' * depth}{program(who)}  {who.command_line}" for depth, who in enumerate(lineage)],
        "decoded": decoded_script(snapshot).splitlines(),
        "it also": further_reasons(case),
        "for attack": [f"{push:+.2f} {text}" for text, push in briefing.towards_attack],
        "for benign": [f"{push:+.2f} {text}" for text, push in briefing.towards_benign],
        "rules": [
            f"{one.level}: {one.title} ({', '.join(filter(None, (one.id, one.author)))})" for one in case.imported_signs
        ],
        "at this site": [history_reason(case), briefing.rarity],
        "ATT&CK": [" ".join(case.techniques)],
        "touched": [f"{timestamp(kept.time)[11:]} {kept.kind} {kept.text}" for kept in snapshot.timeline],
        "labelled": [answer_line(one, briefing.outcomes.get(one.label.id)) for one in briefing.answers],
        "similar": [
            f"{label.verdict}, {share:.0%} alike: {headline(label.case)}"
            for label, share in briefing.nearest
            if label.case
        ],
    }
    print_facts(f"{case.id[:8]}  {case.detector}, model {case.model}", sections)


def _teaching(taught: list[Taught], verdict: Verdict) -> dict[str, list[str]]:
    counting, spared = ([str(one) for one in taught if one.counts == counts] for counts in (True, False))
    if verdict == "malicious":
        return {"malicious counts for": counting}
    return {"benign counts against": counting or ["nothing"], "but not against": spared}


def print_teaching(database: Database, target: Target, verdict: Verdict) -> None:
    """Say on standard error what the model would make of an answer."""
    with redirect_stdout(sys.stderr):
        print_facts("When the model learns it", _teaching(would_teach(database, target, verdict), verdict))


def show_before_dismissing(database: Database, incident: Target) -> None:
    """Name each different command that a dismissal labels. At a terminal, ask first if there are several."""
    cases, reached = {case.id: case for case in incident.cases}, incident.rows_reached("benign")
    folds = folds_of(reached)
    rows: list[tuple[object, ...]] = []
    for fold in folds:
        case = cases[fold[0].case_id]
        rows.append((case.id[:8], len(fold), case.snapshot.who.user, headline(case)))
        details = (case.snapshot.who.command_line, *further_reasons(case), incident.repeats and where_it_ran(fold))
        rows += [("", "", "", f"  {more}") for more in details if more]
    print_table("To be labelled benign, on every host", ("finding", "times", "account", "what"), rows, ("what",))
    print_teaching(database, incident, "benign")
    if left := sum(row.status in OPEN for row in incident.rows) - sum(row.status in OPEN for row in reached):
        tell(f"{counted(left, 'more finding')} will stay open. Dismiss the incident again to see the next.")
    if len(folds) > 1 and sys.stdin.isatty():
        typer.confirm(f"Are all {len(folds):,} harmless?", abort=True, err=True)


def _reach(reach: Reach) -> str:
    return f"{counted(reach.count, 'case')} on {counted(reach.hosts, 'host')}" if reach.count else "nothing new"


def _cause(label: Label | None, case: Case) -> str:
    if label is None:
        return ""
    on = "it" if label.case_id == case.id else f"its repeat {label.case_id[:8]}"
    return f": {label.analyst} labelled {on} {label.verdict} (answer {label.answer[:8]})"


def answer_line(answer: GivenAnswer, outcome: LabelOutcome | None = None) -> str:
    """Who answered what, when and on what."""
    label, standing = answer.label, "" if answer.standing == "in force" else f" ({answer.standing})"
    line = f"{timestamp(label.time)} {label.verdict} by {label.analyst}{standing}, on {answer.given_on}"
    return line + (f': "{answer.note}"' if answer.note else "") + (f"; {outcome.in_words}" if outcome else "")


def print_changes(database: Database, title: str, changes: Iterable[Change], as_json: bool) -> None:
    """Cases, each with the status that it has and the one that it would get."""
    rows = [(change.case(database), change.was, change.standing.status) for change in changes]
    if as_json:
        print_json(case_fields(case) | {"status": was, "becomes": becomes} for case, was, becomes in rows)
    else:
        columns = ("id", "host", "detector", "score", "is", "becomes", "command")
        lines = (
            (*_summary(case), was, becomes, case.snapshot.who.command_line or case.snapshot.who.image)
            for case, was, becomes in rows
        )
        print_table(title, columns, lines, ("host", "command"))
