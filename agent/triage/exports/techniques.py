"""Incidents' techniques as a layer for the ATT&CK Navigator."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from agent.detection.explanation import short_program
from agent.presentation import counted, hosts_in_words, timestamp
from agent.store.database import Database
from agent.triage.exports.evidence import evidence_of
from agent.triage.incidents.summary import IncidentSummary
from feature_spec.knowledge.attack import catalogue, parent_of, technique_name

_ACTS_IN_A_COMMENT = 10


def navigator_layer(database: Database, incidents: Sequence[IncidentSummary]) -> dict[str, Any]:
    """A technique's score is the number of its findings, and its comment says what they did and where."""
    seen: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for incident in incidents:
        for row, case in evidence_of(database, incident.id):
            for sign in (sign for sign in case.signs if sign.technique):
                # With no tactic, the Navigator finds those of a technique that our catalogue lacks.
                tactic = sign.attack_tactic if technique_name(sign.technique) else ""
                seen[sign.technique, tactic].setdefault(case.id, f"{row.host_name}: {short_program(case)} {sign.says}")
    cells = {key: _cell(*key) | {"score": len(acts), "comment": _comment(acts)} for key, acts in seen.items()}
    for technique, tactic in seen:
        # A sub-technique is hidden unless its parent is unfolded.
        if (parent := parent_of(technique)) != technique:
            cells.setdefault((parent, tactic), _cell(parent, tactic))["showSubtechniques"] = True
    return {
        "name": f"Incident {incidents[0].id[:8]}" if len(incidents) == 1 else counted(len(incidents), "incident"),
        "description": _description(incidents) if incidents else "",
        "versions": {"attack": catalogue().version, "navigator": "5.2.0", "layer": "4.5"},
        "domain": "enterprise-attack",
        # The highest score first.
        "sorting": 3,
        "techniques": [cells[key] for key in sorted(cells)],
        "gradient": {"colors": ["#ffe766", "#ff6666"], "minValue": 1, "maxValue": max([2, *map(len, seen.values())])},
    }


def _cell(technique: str, tactic: str) -> dict[str, Any]:
    return {"techniqueID": technique} | ({"tactic": tactic.replace("_", "-")} if tactic else {})


def _comment(acts: dict[str, str]) -> str:
    distinct = list(dict.fromkeys(acts.values()))
    more = distinct[_ACTS_IN_A_COMMENT:]
    return "\n".join(distinct[:_ACTS_IN_A_COMMENT]) + (f"\nand {len(more):,} more" if more else "")


def _description(incidents: Sequence[IncidentSummary]) -> str:
    hosts = hosts_in_words(list(dict.fromkeys(host for one in incidents for host in one.hosts)))
    first, last = min(one.first_time for one in incidents), max(one.last_time for one in incidents)
    return f"Found by Vedette on {hosts}, {timestamp(first)} to {timestamp(last)} UTC. A score is a number of findings."
