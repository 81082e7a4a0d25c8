"""A case as an OCSF 1.8 Detection Finding. What the sensor did not supply is left out."""

from typing import Any

import msgspec

from agent import VERSION
from agent.detection.case import WHY, Case
from agent.detection.explanation import all_pushes, describe, headline, reasons, rules_behind, techniques
from agent.store.labels import Label
from feature_spec.event import base_name, names_a_host
from feature_spec.process import Identity

_CLASS_UID = 2004
_CREATE, _UPDATE, _CLOSE = 1, 2, 3
_ACTIVITIES = {_CREATE: "Create", _UPDATE: "Update", _CLOSE: "Close"}
_STATUSES = {
    "new": (1, "New"),
    "confirmed": (2, "In Progress"),
    "suppressed": (3, "Suppressed"),
    "dismissed": (4, "Resolved"),
}
_SEVERITIES = {"ransomware": (5, "Critical"), "intrusion": (4, "High")}
_RULE, _MACHINE_LEARNING = 1, 4


def to_finding(
    case: Case, status: str, first_time: float, revision: int = 0, label: Label | None = None
) -> dict[str, Any]:
    """One revision of a finding. `label` is the one that covers it."""
    snapshot = case.snapshot
    activity = _CLOSE if status in ("dismissed", "suppressed") else _UPDATE if revision else _CREATE
    why, rules = reasons(case), rules_behind(case)
    process = _process(snapshot.who)
    child = process
    for ancestor in snapshot.ancestors:
        child["parent_process"] = child = _process(ancestor)
    host = snapshot.host
    return _without_blanks(
        {
            "class_uid": _CLASS_UID,
            "class_name": "Detection Finding",
            "category_uid": 2,
            "activity_id": activity,
            "activity_name": _ACTIVITIES[activity],
            "type_uid": _CLASS_UID * 100 + activity,
            "time": _milliseconds(snapshot.time),
            "severity_id": _SEVERITIES[case.detector][0],
            "severity": _SEVERITIES[case.detector][1],
            "status_id": _STATUSES[status][0],
            "status": _STATUSES[status][1],
            "status_detail": label and _label_in_words(label, case),
            "is_alert": activity != _CLOSE,
            "confidence_score": round(100 * case.score),
            "message": headline(case),
            "metadata": {
                "version": "1.8.0",
                "product": {"name": "Vedette", "vendor_name": "Vedette", "version": VERSION},
                "correlation_uid": snapshot.tree,
                "sequence": revision,
            },
            "finding_info": {
                "uid": case.id,
                "title": f"{case.detector.capitalize()}: {headline(case)}",
                "desc": "; ".join(why) or WHY[case.why],
                "types": [case.detector],
                "first_seen_time": _milliseconds(first_time),
                "last_seen_time": _milliseconds(snapshot.time),
                "attacks": [_attack(technique) for technique in techniques(case)],
                "analytic": {"type_id": _MACHINE_LEARNING, "name": case.slot, "uid": case.model, "version": case.model},
                "related_analytics": [{"type_id": _RULE, "uid": one.id, "name": one.title} for one in rules],
            },
            "device": {"type_id": 0, "hostname" if names_a_host(host) else "uid": host},
            "evidences": [{"process": process}],
            "unmapped": {
                "status": status,
                "raised_because": WHY[case.why],
                "reasons": why,
                "rules": rule_fields(case),
                "features": [
                    {"name": fact, "value": snapshot.facts.get(fact, 1), "push": push, "says": describe(case, fact)}
                    for fact, push in all_pushes(case)[:8]
                ],
                "times_seen": case.times_seen,
                "score": round(case.score, 6),
                "threshold": round(case.threshold, 6),
                "votes": [
                    {"policy": name, "vote": "alert" if lean > 0 else "allow", "lean": lean}
                    for name, lean in case.votes.items()
                ],
                "model_version": case.model,
                "sample": snapshot.sample and msgspec.structs.asdict(snapshot.sample),
                "label": label and label_fields(label),
                "reported_by": snapshot.reporter,
            },
        }
    )


def rule_fields(case: Case) -> list[dict[str, str]]:
    """The rules that a case's process matched. Their licence asks that a match names the author."""
    names = ("id", "title", "level", "author", "seen")
    return [{name: getattr(match, name) for name in names} for match in rules_behind(case)]


def label_fields(label: Label) -> dict[str, Any]:
    """A label as it is shown beside a case that it covers."""
    return {
        "id": label.answer,
        "verdict": label.verdict,
        "analyst": label.analyst,
        "time": _milliseconds(label.time),
        "given_on": label.task or label.case_id,
        "note": label.note,
    }


def _label_in_words(label: Label, case: Case) -> str:
    on_repeat = "" if label.case_id == case.id else f" on its repeat {label.case_id[:8]}"
    return f"Labelled {label.verdict} by {label.analyst}{on_repeat}" + (f": {label.note}" if label.note else "")


def _process(who: Identity) -> dict[str, Any]:
    return {
        "pid": who.pid,
        # OCSF wants a process to have an id. Ours stands in only where the sensor gave none at all.
        "uid": who.uid,
        "cpid": _as_uuid(who.id) if who.pid is None and not who.uid else None,
        "name": base_name(who.image),
        "cmd_line": who.command_line,
        "created_time": who.started and _milliseconds(who.started),
        "file": {"path": who.image, "name": base_name(who.image) or who.image, "type_id": 1} if who.image else None,
        "user": {"name": who.user} if who.user else None,
        "container": {"uid": who.container} if who.container else None,
    }


def _as_uuid(process_id: str) -> str:
    import uuid

    return str(uuid.uuid5(uuid.NAMESPACE_OID, process_id))


def _attack(technique: str) -> dict[str, Any]:
    parent, dot, _ = technique.partition(".")
    return {"technique": {"uid": parent}, "sub_technique": {"uid": technique} if dot else None}


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _without_blanks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_blanks(inner) for key, inner in value.items() if inner not in (None, "", [])}
    return [_without_blanks(inner) for inner in value] if isinstance(value, list) else value
