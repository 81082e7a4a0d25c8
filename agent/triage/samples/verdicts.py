"""A sandbox report's one verdict, and why it has it."""

from collections.abc import Collection
from typing import NamedTuple

from agent.detection import explanation
from agent.detection.case import Case, Verdict, techniques_of
from agent.detection.decision import ReportVerdict, decide_report
from agent.presentation import short_name
from agent.store import cases, labels, reports, suppressions
from agent.store.cases import OPEN, CaseRecord
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.reports import Grounds, Override
from feature_spec.extractors.signatures import SOURCE as SIGNATURE
from feature_spec.overview import GAPS, Configuration, Overview, SecondOpinion
from feature_spec.spec import load_spec

_MOST_REASONS = 10
_MOST_SIGNATURES = 5
_REASONS_OF_A_CASE = 4
_SERVERS_NAMED = 3
_MOST_CASES_READ = 50


class _Reason(NamedTuple):
    text: str
    # Whether it is the sandbox's word, and not what Vedette made of the run.
    is_sandboxes: bool = False


class ReportStanding(NamedTuple):
    """How a report stands."""

    verdict: ReportVerdict
    label: Verdict | None
    grounds: Grounds


def standing_of_report(database: Database, task: str, overview: Overview, tree: list[Case]) -> ReportStanding:
    """From the report's stored cases, and the labels and suppressions that bear on them."""
    records, on_report = cases.of_task(database, task), _label_on_report(database, task)
    open_ones = [record for record in records if record.status in OPEN]
    hidden = [record for record in records if record.status == "suppressed"]
    # Labels act first and suppressions second, so that each is named only for what it has changed.
    original = decide_report({record.level for record in records}, overview)
    labelled = _verdict_with_open([*open_ones, *hidden], records, overview, on_report)
    verdict = _verdict_with_open(open_ones, records, overview, on_report)
    deciding = {record.id: labels.find(database, record.label_id) for record in records if record.label_id}
    own = [label for case_id, label in deciding.items() if label and label.case_id == case_id]
    label = _settling_label(on_report, own, labelled)
    changes = [
        *((one, labelled) for one in _suppressions_of(database, hidden) if verdict != labelled),
        *((one, original) for one in _labels_towards(labelled, [label, *deciding.values()]) if labelled != original),
    ][:_MOST_REASONS]
    doubted = [record for record in records if record.level != "quiet"]
    doubted.sort(key=lambda record: (record.level != "alert", record.first_time))
    judged = list(filter(None, (cases.body(database, record.id) for record in doubted[:_MOST_CASES_READ])))
    reasons = _reasons(original, overview, judged)
    grounds = Grounds(
        original=original,
        changed_by=[one for one, _ in changes],
        reasons=[*(_changed(one, before) for one, before in changes), *(one.text for one in reasons)],
        sandbox_reasons=[one.text for one in reasons if one.is_sandboxes],
        techniques=_techniques([*judged, *tree]) if (verdict, original) != ("quiet", "quiet") else [],
        answer=label.answer if label else "",
    )
    return ReportStanding(verdict, label.verdict if label else None, grounds)


def verdict_without(database: Database, task: str, case_ids: Collection[str]) -> ReportVerdict:
    """The verdict that a report would have if these cases were hidden."""
    records = cases.of_task(database, task)
    left = [record for record in records if record.status in OPEN and record.id not in case_ids]
    return _verdict_with_open(left, records, reports.overview(database, task), _label_on_report(database, task))


def _label_on_report(database: Database, task: str) -> Label | None:
    return next((label for label in labels.on_task(database, task) if label.in_force), None)


def _verdict_with_open(
    open_ones: list[CaseRecord], records: list[CaseRecord], overview: Overview, on_report: Label | None
) -> ReportVerdict:
    levels = {"alert" if record.is_finding else record.level for record in open_ones}
    is_any_closed = not {record.id for record in records if record.level != "quiet"} <= {one.id for one in open_ones}
    return decide_report(levels, overview, on_report is not None and on_report.verdict == "benign", is_any_closed)


def _settling_label(on_report: Label | None, own: list[Label], verdict: ReportVerdict) -> Label | None:
    """The answer on the report, unless later ones on its cases overrule it; or else the newest of those that agrees."""
    settling = {"alert": "malicious", "quiet": "benign"}.get(verdict)
    if on_report and on_report.verdict == settling:
        return on_report
    return max((label for label in own if label.verdict == settling), key=lambda label: label.time, default=None)


def _labels_towards(verdict: ReportVerdict, deciding: list[Label | None]) -> list[Override]:
    """Only a malicious label can raise a verdict to `alert`, and only a benign one can lower it."""
    saying = "malicious" if verdict == "alert" else "benign"
    found = (label for label in deciding if label and label.verdict == saying)
    return list(dict.fromkeys(Override("label", label.answer, label.analyst, label.verdict) for label in found))


def _suppressions_of(database: Database, hidden: list[CaseRecord]) -> list[Override]:
    hiding = {record.suppression_id for record in hidden}
    found = (one for one in suppressions.everything(database) if one.id in hiding) if hiding else ()
    return [Override("suppression", str(one.id), one.author, one.reason) for one in found]


def _changed(override: Override, before: ReportVerdict) -> str:
    if override.kind == "label":
        return f"changed from {before} by {override.by}'s label, {override.says}"
    return f"changed from {before} by suppression {override.id}: {override.says}"


def _reasons(original: ReportVerdict, overview: Overview, judged: list[Case]) -> list[_Reason]:
    shown = dict.fromkeys(one for case in judged if case.evidence or case.why != "second_opinion" for one in _of(case))
    # A sandbox may have dozens of signatures for one run, which must not crowd out what Vedette saw.
    beyond = [one for one in shown if one.is_sandboxes][_MOST_SIGNATURES:]
    signs = [one for one in shown if one not in beyond][:_MOST_REASONS]
    gap = [_Reason(GAPS[overview.gap])] if overview.gap else []
    extracted = [_Reason(_extracted(one), True) for one in overview.configurations]
    if original == "alert":
        return [*signs, *extracted, *gap]
    disputed = [*(_Reason(text, True) for text in _second_opinion(overview.opinion)), *extracted]
    if original == "inconclusive":
        return [*gap, *(_Reason(f"the sandbox says: {error}", True) for error in overview.errors), *disputed, *signs]
    if original == "unsure" and not signs and not disputed:
        signs = [_Reason(f"{_program(case)} is unusual, but showed no known sign") for case in judged[:1]]
    if original == "quiet":
        signs = [_Reason("it ran, and nothing that it did adds up to an attack")]
    return [*disputed, *signs, *gap]


def _of(case: Case) -> list[_Reason]:
    snapshot, spec = case.snapshot, load_spec(case.snapshot.spec)
    signs = [*(spec.sign_in(snapshot, fact) for fact in snapshot.facts), *map(spec.sign, snapshot.acts)]
    # A reason is a sign's own, or else goes on from what the sign says.
    theirs = tuple(text for sign in signs if sign and sign.source == SIGNATURE for text in (sign.reason, sign.says))
    reasons = explanation.reasons(case, _REASONS_OF_A_CASE)
    return [_Reason(f"{_program(case)} {reason}", reason.startswith(theirs)) for reason in reasons]


def _second_opinion(opinion: SecondOpinion | None) -> list[str]:
    if opinion is None or opinion.verdict != "malicious":
        return []
    return [f"the sandbox calls it {opinion.in_words}", *(f"the sandbox says: {one}" for one in opinion.detections)]


def _extracted(configuration: Configuration) -> str:
    servers = f" ({', '.join(configuration.servers[:_SERVERS_NAMED])})" if configuration.servers else ""
    return f"the sandbox extracted the configuration of {configuration.family or 'some malware'}{servers}"


def _program(case: Case) -> str:
    """Samples are often named by their hash, which would push a reason out of sight."""
    return short_name(explanation.program(case.snapshot.who))


def _techniques(judged: list[Case]) -> list[str]:
    """Of a case that did not alert, only what Vedette's own signs name: a doubt may rest on a noisy rule."""
    return techniques_of(sign for case in judged for sign in (case.signs if case.level == "alert" else case.own_signs))
