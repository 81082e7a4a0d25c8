"""A case as an OCSF 1.8 Detection Finding. What the sensor did not supply is left out."""

from typing import Any

import msgspec

from agent import VERSION
from agent.detection.case import WHY, Case
from agent.detection.evidence import Trace, decoded_script, hashes_of, traces_of
from agent.detection.explanation import all_pushes, describe, headline, history_reason, reasons
from agent.severity import Severity
from agent.store.cases import CaseRecord
from agent.store.findings import FindingRow
from agent.store.labels import Label
from feature_spec.event import base_name, names_a_host
from feature_spec.extractors.history import HISTORY, seen_in
from feature_spec.knowledge.attack import catalogue, parent_of, tactic_name, technique_name
from feature_spec.process import Identity, Logon, Origin
from feature_spec.sign import Sign

_CLASS_UID = 2004
_CREATE, _UPDATE, _CLOSE = 1, 2, 3
_ACTIVITIES = {_CREATE: "Create", _UPDATE: "Update", _CLOSE: "Close"}
# OCSF's "Resolved" means that a real threat was dealt with. What was found benign is "Suppressed".
_STATUSES = {
    "new": (1, "New"),
    "confirmed": (2, "In Progress"),
    "suppressed": (3, "Suppressed"),
    "dismissed": (3, "Suppressed"),
}
_RULE, _MACHINE_LEARNING = 1, 4
_OBSERVABLE_TYPES = {
    "hash": (8, "Hash"),
    "address": (2, "IP Address"),
    "domain": (1, "Hostname"),
    "source_address": (2, "IP Address"),
    "source_computer": (1, "Hostname"),
    "url": (6, "URL String"),
    "file": (45, "File Path"),
    "registry_key": (46, "Registry Key Path"),
}
_ALGORITHMS = {"md5": (1, "MD5"), "sha1": (2, "SHA-1"), "sha256": (3, "SHA-256")}
_UNKNOWN_SCRIPT, _POWERSHELL = 0, 2


def finding_of(case: Case, record: CaseRecord, row: FindingRow, label: Label | None) -> dict[str, Any]:
    """A stored case as it stands. `label` is the one that covers it."""
    case, snapshot = with_cause(case, label), case.snapshot
    revision, severity = max(record.revision, 0), Severity(row.severity)
    # A case that only a label had raised is closed when that label goes.
    status = record.status if record.is_finding else "dismissed"
    activity = _CLOSE if status in ("dismissed", "suppressed") else _UPDATE if revision else _CREATE
    why, rules, origin = reasons(case), case.imported_signs, snapshot.origin or Origin("")
    message = headline(case)
    return _without_blanks(
        {
            "class_uid": _CLASS_UID,
            "class_name": "Detection Finding",
            "category_uid": 2,
            "activity_id": activity,
            "activity_name": _ACTIVITIES[activity],
            "type_uid": _CLASS_UID * 100 + activity,
            "time": _milliseconds(record.changed),
            "severity_id": severity.value,
            "severity": str(severity).capitalize(),
            "status_id": _STATUSES[status][0],
            "status": _STATUSES[status][1],
            "status_detail": label and _label_in_words(label, case),
            "is_alert": activity != _CLOSE,
            "confidence_score": round(100 * case.score),
            "message": message,
            "metadata": {
                "version": "1.8.0",
                "product": {"name": "Vedette", "vendor_name": "Vedette", "version": VERSION},
                "correlation_uid": row.incident_id or snapshot.tree,
                "sequence": revision,
                "log_source": origin.source,
                "original_event_uid": str(origin.line or origin.record_id or ""),
            },
            "finding_info": {
                "uid": case.id,
                "title": f"{case.detector.capitalize()}: {message}",
                "desc": "; ".join(why) or WHY[case.why],
                "types": [case.detector],
                "first_seen_time": _milliseconds(record.first_time),
                "last_seen_time": _milliseconds(snapshot.time),
                "modified_time": _milliseconds(record.changed) if revision else None,
                "attacks": _attacks(case.signs),
                "analytic": {"type_id": _MACHINE_LEARNING, "name": case.slot, "uid": case.model, "version": case.model},
                "related_analytics": [{"type_id": _RULE, "uid": one.id, "name": one.title} for one in rules],
            },
            "device": {"type_id": 0, "hostname": snapshot.host}
            if names_a_host(snapshot.host)
            else {"type_id": 0, "uid": snapshot.host, "name": row.host_name},
            "evidences": [_evidence(case)],
            "observables": _observables(traces_of(snapshot)),
            "unmapped": {
                "status": status,
                "raised_because": WHY[case.why],
                "reasons": why,
                "rules": rule_fields(case),
                "history": history_fields(case),
                "logon": snapshot.logon and logon_fields(snapshot.logon),
                "features": [_feature(case, fact, push) for fact, push in all_pushes(case)[:8]],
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
                "process_tree": snapshot.tree,
                "origin": str(origin),
            },
        }
    )


def with_cause(case: Case, label: Label | None) -> Case:
    """The case, saying so if it is a label rather than its score that makes it a finding."""
    raised_by_label = case.level != "alert" and label is not None and label.verdict == "malicious"
    return msgspec.structs.replace(case, why="label") if raised_by_label else case


def _evidence(case: Case) -> dict[str, Any]:
    snapshot = case.snapshot
    child = process = _process(snapshot.who)
    for ancestor in snapshot.ancestors:
        child["parent_process"] = child = _process(ancestor)
    script = decoded_script(snapshot)
    kind = _POWERSHELL if snapshot.script or "<decoded>" in snapshot.who.command_line else _UNKNOWN_SCRIPT
    evidence = {
        "process": process,
        "script": {"type_id": kind, "script_content": {"value": script}} if script else None,
    }
    if logon := snapshot.logon:
        evidence["user"] = {"name": logon.account}
        evidence["src_endpoint"] = {"ip": logon.address, "name": logon.computer} if logon.source else None
    return evidence


def logon_fields(logon: Logon) -> dict[str, Any]:
    """Which account came from where, and how."""
    fields = {name: value for name, value in msgspec.structs.asdict(logon).items() if name != "origin"}
    return {"says": logon.text, **fields, "time": _milliseconds(logon.time)}


def _observables(traces: list[Trace]) -> list[dict[str, Any]]:
    distinct = dict.fromkeys((*_OBSERVABLE_TYPES[trace.kind], trace.value) for trace in traces)
    return [{"type_id": number, "type": name, "value": value} for number, name, value in distinct]


def _feature(case: Case, fact: str, push: float) -> dict[str, Any]:
    name = "history" if fact == HISTORY else fact
    return {"name": name, "value": case.snapshot.facts.get(fact, 1), "push": push, "says": describe(case, fact)}


def history_fields(case: Case) -> dict[str, Any] | None:
    """What the site's history says of a case, in words and as counts."""
    says = history_reason(case)
    return {"says": says, **seen_in(case.snapshot.facts)._asdict()} if says else None


def rule_fields(case: Case) -> list[dict[str, Any]]:
    """The rules that a case's process matched. Their licence asks that a match names the author."""
    return [
        {"id": sign.id, "title": sign.title, "level": sign.level, "author": sign.author, "seen": sign.example}
        for sign in case.imported_signs
    ]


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
        "file": _file(who) if who.image else None,
        "user": {"name": who.user} if who.user else None,
        "container": {"uid": who.container} if who.container else None,
    }


def _file(who: Identity) -> dict[str, Any]:
    known = ((*_ALGORITHMS[name], value) for name, value in hashes_of(who).items() if name in _ALGORITHMS)
    hashes = [{"algorithm_id": number, "algorithm": name, "value": value} for number, name, value in known]
    return {"path": who.image, "name": base_name(who.image) or who.image, "type_id": 1, "hashes": hashes}


def _as_uuid(process_id: str) -> str:
    import uuid

    return str(uuid.uuid5(uuid.NAMESPACE_OID, process_id))


def _attacks(signs: list[Sign]) -> list[dict[str, Any]]:
    tactics = {sign.technique: sign.attack_tactic for sign in reversed(signs) if sign.technique}
    return [
        {
            "version": catalogue().version,
            "tactic": {"uid": catalogue().tactics.get(tactic), "name": tactic_name(tactic)},
            "technique": {"uid": parent_of(technique), "name": technique_name(technique)},
            "sub_technique": {"uid": technique} if "." in technique else None,
        }
        for technique, tactic in sorted(tactics.items())
    ]


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _without_blanks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_blanks(inner) for key, inner in value.items() if inner not in (None, "", [])}
    return [_without_blanks(inner) for inner in value] if isinstance(value, list) else value
