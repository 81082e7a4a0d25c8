"""What differs between the results of two sides. The structs are the lines of `--json`."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec

from agent.compare.results import JudgedCase, JudgedReport, Key, Results
from agent.compare.sides import Side
from agent.detection import explanation
from agent.detection.case import WHY
from agent.detection.evidence import host_name
from agent.outputs.ocsf import rule_fields
from agent.rules.files import shown
from feature_spec.rules.rule import Rule

Change = Literal["added", "removed", "changed"]
# So many that a new reason does not push out one that still holds.
_MOST_REASONS = 100


class Judgement(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What one side made of a process or a report. Nothing is kept of a quiet process."""

    level: str
    severity: str = ""
    score: float | None = None
    threshold: float | None = None
    because: str = ""
    reasons: list[str] = []
    signs: list[str] = []
    rules: list[dict[str, Any]] = []


class Difference(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A finding or a question on a process, or the verdict on a sample."""

    kind: Literal["finding", "question", "verdict"]
    change: Change
    id: str
    input: str
    time: int
    before: Judgement
    after: Judgement
    host: str = ""
    detector: str = ""
    process: str = ""
    command: str = ""
    origin: str = ""
    sample: str = ""
    sha256: str = ""


class RuleDifference(msgspec.Struct, tag_field="kind", tag="rule"):
    """A rule that is not the same on both sides. `before` and `after` count the processes that it matched."""

    change: Change
    id: str
    title: str
    before: int
    after: int


class Tally(msgspec.Struct):
    """How many things have one level on each side, and how many have come to it, left it, or changed within it."""

    before: int
    after: int
    added: int
    removed: int
    changed: int


def differences(before: Results, after: Results) -> list[Difference]:
    """Verdicts, then findings, then questions; the removed, the added and the changed of each, oldest first."""
    found = [*_of_reports(before.reports, after.reports), *_of_cases(before.cases, after.cases)]
    kinds, changes = ("verdict", "finding", "question"), ("removed", "added", "changed")
    return sorted(
        found, key=lambda one: (kinds.index(one.kind), changes.index(one.change), one.time, one.input, one.id)
    )


def _of_reports(before: Mapping[Key, JudgedReport], after: Mapping[Key, JudgedReport]) -> Iterator[Difference]:
    for key in before.keys() & after.keys():
        old, (path, new) = before[key].report, after[key]
        if old.verdict != new.verdict:
            was, now = (Judgement(level=one.verdict, score=one.score, reasons=one.reasons) for one in (old, new))
            yield Difference(
                kind="verdict",
                change="changed",
                id=new.task,
                input=shown(path),
                time=round(new.time * 1000),
                before=was,
                after=now,
                sample=new.name,
                sha256=new.sha256,
            )


def _of_cases(before: Mapping[Key, JudgedCase], after: Mapping[Key, JudgedCase]) -> Iterator[Difference]:
    for key in before.keys() | after.keys():
        old, new = before.get(key), after.get(key)
        levels = [one.level if one else "quiet" for one in (old, new)]
        level = "alert" if "alert" in levels else "unsure"
        if level not in levels or (old and new and _gist(old) == _gist(new)):
            continue
        path, case, *_ = new if new and new.level == level else before[key]
        snapshot = case.snapshot
        yield Difference(
            kind="finding" if level == "alert" else "question",
            change="added" if levels[0] != level else "removed" if levels[1] != level else "changed",
            id=case.id,
            input=shown(path),
            time=round(snapshot.time * 1000),
            before=_judgement(old),
            after=_judgement(new),
            host=host_name(snapshot),
            detector=case.detector,
            process=explanation.program(snapshot.who),
            command=snapshot.who.command_line,
            origin=str(snapshot.origin or ""),
            sample=snapshot.sample.name if snapshot.sample else "",
            sha256=snapshot.sample.sha256 if snapshot.sample else "",
        )


def _gist(one: JudgedCase) -> object:
    """Not the score, which any other model moves."""
    return one.level, one.severity, {(sign.id, sign.level) for sign in one.case.imported_signs}


def _judgement(one: JudgedCase | None) -> Judgement:
    if one is None:
        return Judgement(level="quiet")
    case = one.case
    return Judgement(
        level=one.level,
        severity=one.severity,
        score=round(case.score, 6),
        threshold=round(case.threshold, 6),
        because=one.decided_by or WHY[case.why],
        reasons=explanation.reasons(case, _MOST_REASONS),
        signs=list(dict.fromkeys(sign.fact for sign in case.own_signs)),
        rules=rule_fields(case),
    )


def rule_differences(sides: tuple[Side, Side], before: Results, after: Results) -> list[RuleDifference]:
    """Those whose matches differ most come first. A match need not raise anything, so it may show only here."""
    old, new = ({rule.id: rule for rule in side.loaded.rules.loaded if not rule.off} for side in sides)
    found = [
        RuleDifference(
            "added" if key not in old else "removed" if key not in new else "changed",
            key,
            rule.title,
            before.matches[key],
            after.matches[key],
        )
        for key, rule in (old | new).items()
        if before.matches[key] != after.matches[key] or not _is_same(old.get(key), new.get(key))
    ]
    return sorted(found, key=lambda one: (-abs(one.after - one.before), -one.after, one.title, one.id))


def _is_same(old: Rule | None, new: Rule | None) -> bool:
    def content(rule: Rule) -> bytes:
        return msgspec.msgpack.encode(msgspec.structs.replace(rule, file=""), order="deterministic")

    return old is new or (old is not None and new is not None and content(old) == content(new))


def tallies(before: Results, after: Results, found: list[Difference]) -> dict[str, Tally]:
    """Of the findings, the questions, and the reports of each verdict that occurs."""

    def tally(level: str, of_reports: bool) -> Tally:
        old, new = (
            sum(one.report.verdict == level for one in side.reports.values())
            if of_reports
            else sum(one.level == level for one in side.cases.values())
            for side in (before, after)
        )
        alike = (one for one in found if (one.kind == "verdict") == of_reports)
        moves = [(one.before.level == level, one.after.level == level) for one in alike]
        return Tally(old, new, moves.count((False, True)), moves.count((True, False)), moves.count((True, True)))

    verdicts = sorted({one.report.verdict for side in (before, after) for one in side.reports.values()})
    of_cases = {"findings": tally("alert", False), "questions": tally("unsure", False)}
    return of_cases | {f"{verdict}_reports": tally(verdict, True) for verdict in verdicts}
